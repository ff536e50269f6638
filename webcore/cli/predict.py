"""`webcore predict`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

from cyclopts import Parameter

from webcore.cli.console import CPU_COUNT, JsonFlag, WorkerCount, print_note, show_progress
from webcore.cli.read_arguments import DEFAULT_READ_ARGUMENTS, ReadArguments, WebPaths, read_input_webs
from webcore.parameters.prediction import Prediction
from webcore.parameters.training import NetworkName

if TYPE_CHECKING:
    from webcore.operations.prediction import PredictionResult

MAX_LISTED_THREADS = 10


def predict(
    webs: WebPaths,
    /,
    *,
    model: Annotated[
        str, Parameter(help="default, gcn, pna, perceiver, or a directory that `webcore train` wrote.")
    ] = "default",
    hand_over: Annotated[
        bool, Parameter(help="Simulate a web that is outside the default model's limits, or else stop.")
    ] = True,
    per_thread: Annotated[
        bool,
        Parameter(negative=(), help="Also give each thread's probability of being among the first to break."),
    ] = False,
    threads: WorkerCount = CPU_COUNT,
    read_arguments: ReadArguments = DEFAULT_READ_ARGUMENTS,
    as_json: JsonFlag = False,
) -> None:
    """Estimate strength and toughness in milliseconds."""
    from webcore.operations import prediction

    is_pretrained = model.lower() in ("default", *get_args(NetworkName))
    options = Prediction(
        model=model.lower() if is_pretrained else "default", hand_over=hand_over, per_thread=per_thread
    )
    import_results = read_input_webs(webs, read_arguments)
    with show_progress() as progress:
        results = prediction.predict(
            [import_result.web for import_result in import_results],
            options,
            progress,
            threads,
            None if is_pretrained else Path(model),
        )
    for import_result, result in zip(import_results, results, strict=True):
        for note in result.notes:
            print_note(f"{import_result.name}: {note}")
        print(
            json.dumps({"name": import_result.name, **result.model_dump()})
            if as_json
            else "\n".join(_format_lines(import_result.name, result))
        )


def _format_lines(name: str, result: PredictionResult) -> Iterator[str]:
    source_text = "simulated" if result.source == "simulation" else f"predicted by the {result.model} model"
    yield f"{name}: {source_text} in {result.seconds:.3g} s"
    yield (
        f"  {result.test} test, {result.describe_conditions()}"
        if result.test
        else f"  {result.describe_conditions()}"
    )
    metrics = {"strength": result.strength, "toughness": result.toughness, "ductility": result.ductility}
    for quantity, value in (metrics | result.properties | {"mass": result.mass}).items():
        if value is None:
            continue
        line = f"  {quantity:<10} {value:.4g} {result.units.get(quantity, '')}".removesuffix(" 1").rstrip()
        if quantity in result.intervals:
            line += "  (90 % interval {:.4g} to {:.4g})".format(*result.intervals[quantity])
        if quantity in metrics and result.axes:
            line += "  " + ", ".join(
                f"{axis} {getattr(axis_metrics, quantity):.3g}" for axis, axis_metrics in result.axes.items()
            )
        yield line
    if probabilities := result.first_to_break:
        ranked_threads = sorted(range(len(probabilities)), key=lambda thread: -probabilities[thread])[
            :MAX_LISTED_THREADS
        ]
        yield "  first to break: " + ", ".join(
            f"thread {thread} ({probabilities[thread]:.0%})" for thread in ranked_threads
        )
