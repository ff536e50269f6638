"""`webcore simulate`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from webcore.cli.console import (
    CPU_COUNT,
    DeviceOption,
    JsonFlag,
    OverwriteFlag,
    WorkerCount,
    print_note,
    show_progress,
)
from webcore.cli.read_arguments import DEFAULT_READ_ARGUMENTS, ReadArguments, WebPaths, read_input_webs
from webcore.cli.simulation_arguments import DEFAULT_SIMULATION_ARGUMENTS, SimulationArguments
from webcore.errors import InputError

if TYPE_CHECKING:
    from webcore.operations.schemas.simulation import Summary

MIN_LABEL_WIDTH, MAX_LABEL_WIDTH = 18, 30


def simulate(
    webs: WebPaths,
    /,
    *,
    out: Annotated[
        Path | None, Parameter(help="A directory for one web's report, Rhino file and tables.")
    ] = None,
    threads: WorkerCount = CPU_COUNT,
    device: DeviceOption = "auto",
    simulation_arguments: SimulationArguments = DEFAULT_SIMULATION_ARGUMENTS,
    read_arguments: ReadArguments = DEFAULT_READ_ARGUMENTS,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Test webs in the simulator."""
    from webcore.operations.simulation import simulate_many

    simulation = simulation_arguments.to_simulation()
    if out is not None and len(webs) > 1:
        raise InputError("--out takes the results of one web. Run each web by itself.", "out")
    import_results = read_input_webs(webs, read_arguments)
    simulation = simulation_arguments.apply_layer_options(simulation, import_results)
    output = None
    if out is not None:
        from webcore.operations.simulation_files import check_result_output

        inputs = [*import_results[0].paths, *filter(None, [simulation_arguments.cases_file])]
        output = check_result_output(out, inputs, overwrite)
    with show_progress() as progress:
        results = simulate_many(
            [import_result.web for import_result in import_results],
            simulation,
            progress,
            threads,
            device=device,
        )
    for import_result, result in zip(import_results, results, strict=True):
        for note in result.summary.notes:
            print_note(f"{import_result.name}: {note}")
        record = {"name": import_result.name, **result.summary.model_dump()}
        print(json.dumps(record) if as_json else "\n".join(_format_lines(import_result.name, result.summary)))
    if output is not None:
        from webcore.operations.simulation_files import build_result_files

        with show_progress() as progress:
            files = build_result_files(results[0], import_results[0].name, progress)
        output.write(files)
        print_note(f"Wrote {', '.join(files)} in {out}")


def _format_lines(name: str, summary: Summary) -> Iterator[str]:
    yield f"{name}: simulated in {summary.seconds:.3g} s{' on the GPU' if summary.device == 'cuda' else ''}"
    yield f"  {summary.test} test, {summary.describe_conditions()}"
    rows = summary.format_rows()
    width = max(MIN_LABEL_WIDTH, *(len(label) + 1 for label, _ in rows if len(label) < MAX_LABEL_WIDTH))
    yield from (f"  {label:<{width}} {value}" for label, value in rows)
