"""`webcore train`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from webcore.cli.console import FLATTENED, DeviceOption, JsonFlag, OverwriteFlag, print_note, show_progress
from webcore.parameters.training import Training

DEFAULT_OPTIONS = Training.model_construct()


def train(
    dataset: Path,
    /,
    *,
    out: Path,
    start_from: str | None = None,
    device: DeviceOption = "auto",
    options: Annotated[Training, FLATTENED, Parameter(consume_multiple=True)] = DEFAULT_OPTIONS,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Train one of the paper's networks on a data set, or fine-tune a model.

    Parameters
    ----------
    dataset
        A directory that `webcore dataset` wrote.
    out
        The directory for the model, its plots and its checkpoints. The same command resumes from it.
    start_from
        A model to fine-tune: gcn, pna, perceiver or a path.
    """
    from webcore.operations import training

    with show_progress() as progress:
        result = training.train(
            dataset, options, out, progress, start_from, overwrite=overwrite, device=device
        )
    if as_json:
        print(result.model_dump_json(ensure_ascii=True))
    else:
        counts = ", ".join(f"{count} {split_name}" for split_name, count in result.webs.items())
        print(f"{result.model}, {result.weights:,} weights; {' and '.join(result.labels)} labels")
        print(f"Webs: {counts} (split: {result.split})")
        for name, property_result in result.properties.items():
            print(f"{name}, on the test webs: {property_result.test} (epoch {property_result.kept_epoch})")
            print(f"  from thread length alone: {property_result.baseline}")
            if property_result.before_tuning:
                print(f"  before fine-tuning: {property_result.before_tuning}")
    if result.split == "random":
        print_note("The paper's protocol leaks test data into training, so these scores are optimistic.")
    print_note(f"Wrote the model to {out}, and its plots to {out / training.REPORT_FILE}")
