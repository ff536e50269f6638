"""`webcore evaluate`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from webcore.cli.console import FLATTENED, JsonFlag, OverwriteFlag, print_note, show_progress
from webcore.parameters.training import Evaluation

DEFAULT_OPTIONS = Evaluation.model_construct()


def evaluate(
    dataset: Path,
    /,
    *,
    model: str = "pna",
    out: Path | None = None,
    options: Annotated[Evaluation, FLATTENED, Parameter(consume_multiple=True)] = DEFAULT_OPTIONS,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Score a model on the webs of a data set that it has not seen.

    Parameters
    ----------
    dataset
        A directory that `webcore dataset` wrote.
    model
        gcn, pna, perceiver, or a directory that `webcore train` wrote.
    out
        An .html file for the plots of predicted against true.
    """
    from webcore.operations import training

    with show_progress() as progress:
        result = training.evaluate(model, dataset, options, out, progress, overwrite=overwrite)
    if as_json:
        print(result.model_dump_json(ensure_ascii=True))
    for name, property_result in result.properties.items():
        if not as_json:
            print(
                f"{name}, {property_result.scores.webs} webs, {' and '.join(result.labels)} labels: "
                f"{property_result.scores}"
            )
            print(f"  from thread length alone: {property_result.baseline}")
        if property_result.left_out:
            print_note(
                f"{name}: left out {property_result.left_out} webs that the model was trained or chosen on."
            )
        if property_result.unlike:
            print_note(
                f"{name}: {property_result.unlike} of the scored webs are unlike the model's training data."
            )
    if out is not None:
        print_note(f"Wrote {out}")
