"""`webcore demo`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from webcore.cli.console import CPU_COUNT, JsonFlag, OverwriteFlag, WorkerCount, print_note, show_progress
from webcore.cli.optimize import print_optimization_result
from webcore.parameters.generation import Generation
from webcore.parameters.optimization import Optimization

EXAMPLE = {"family": "tangle", "threads": 600, "seed": 0}


def demo(
    *,
    out: Annotated[Path, Parameter(help="The directory for the designs.")] = Path("webcore-demo"),
    time: Annotated[str, Parameter(help="The search's time budget.")] = "45s",
    threads: WorkerCount = CPU_COUNT,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Optimize a bundled example: make a silk tangle stronger and tougher at the same mass."""
    from webcore.operations.generation import generate
    from webcore.operations.optimization import optimize

    options, web = Optimization.model_validate({"time": time}), generate(Generation.model_validate(EXAMPLE))
    print_note(f"The example is a generated tangle of {len(web.threads)} silk threads.")
    with show_progress() as progress:
        result = optimize(
            web, options, out, progress, threads, name="the example tangle", overwrite=overwrite
        )
    print_optimization_result(result, out, as_json)
