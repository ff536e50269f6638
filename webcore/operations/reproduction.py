"""Reproduces the paper's experiments: creates the data sets, runs `webcore.paper` and writes the report."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from webcore.errors import Cancelled
from webcore.learning.compatibility import check_network_support
from webcore.learning.data.dataset import Sample, read_dataset
from webcore.learning.scores import Scores
from webcore.operations.dataset import create_dataset
from webcore.paper.plan import PROTOCOLS, ReproductionPlan, WebSet
from webcore.parameters.base import Model
from webcore.parameters.dataset import Dataset
from webcore.parameters.reproduction import Reproduction
from webcore.parameters.training import NetworkName, Protocol, Training
from webcore.progress import Progress, ignore_progress
from webcore.runs import compute_run_name
from webcore.storage import Output

if TYPE_CHECKING:
    import plotly.graph_objects as go

REPORT_FILE = "report.html"


class ExperimentResult(Model):
    protocol: Protocol
    model: NetworkName
    webs: WebSet
    property: str
    epochs: int
    changes: dict[str, str | float | int | bool]
    """How a study's run differs from the main comparison's."""
    test: Scores
    baseline: Scores
    """From total thread length alone."""


class ReproductionResult(Model):
    labels: str = "simulated by Webcore; the paper's data is not public"
    webs: int
    threads: tuple[int, int]
    epochs: int
    """Of the main comparison."""
    outcomes: list[ExperimentResult]
    seconds_training: float


def reproduce(
    options: Reproduction,
    output_directory: Path,
    progress: Progress = ignore_progress,
    *,
    overwrite: bool = False,
) -> ReproductionResult:
    """Write `report.html` to `output_directory`. The same call resumes from the last checkpoint."""
    from webcore.operations.design_output import check_design_output

    check_network_support("pna", field=None)
    plan = ReproductionPlan(options)
    output = Output(output_directory, "reproduction", overwrite=overwrite).check([REPORT_FILE])
    for directory in output_directory.glob("design/search-*") if options.resolved_preset.designs else ():
        check_design_output(directory, plan.build_search_options(), overwrite=overwrite)
    samples = {
        protocol: _create_samples(plan.build_dataset_options(protocol), output_directory, progress)
        for protocol in PROTOCOLS
    }
    simulated_slices = _create_samples(
        plan.build_dataset_options("paper").model_copy(update={"slice_labels": "simulated"}),
        output_directory,
        progress,
    )

    progress("Loading PyTorch", 0, 0)
    from webcore.paper.experiments import run_experiments, score_interpolated_labels
    from webcore.paper.report import ReproductionData, render_reproduction_page

    fits = run_experiments(plan, samples, output_directory / "runs", progress)
    interpolation = score_interpolated_labels(samples["paper"], simulated_slices)
    designs = _run_design_search(plan, samples["clean"], output_directory, progress, overwrite)
    progress("Writing the report", 0, 0)
    output.write(
        {
            REPORT_FILE: render_reproduction_page(
                ReproductionData(plan, samples, fits, interpolation, designs)
            ).encode()
        }
    )
    common_fields = {"model", "protocol", "epochs", "seed", "preset"}
    return ReproductionResult(
        webs=options.resolved_preset.webs,
        threads=options.resolved_preset.threads,
        epochs=options.resolved_preset.epochs,
        outcomes=[
            ExperimentResult(
                protocol=experiment.training.protocol,
                model=experiment.training.model,
                webs=experiment.webs,
                property=experiment.property,
                epochs=experiment.training.epochs,
                changes=experiment.training.model_dump(
                    exclude_defaults=True, include=set(Training.model_fields) - common_fields
                ),
                test=fit.model.card.test,
                baseline=fit.model.card.baseline_test,
            )
            for experiment, fit in fits.items()
        ],
        seconds_training=sum(epoch.seconds for fit in fits.values() for epoch in fit.history.epochs),
    )


def _create_samples(options: Dataset, output_directory: Path, progress: Progress) -> list[Sample]:
    directory = output_directory / "data" / compute_run_name("webs", options.model_dump(mode="json"))
    create_dataset(options, directory, progress)
    return read_dataset(directory, progress).samples


def _run_design_search(
    plan: ReproductionPlan,
    samples: Sequence[Sample],
    output_directory: Path,
    progress: Progress,
    overwrite: bool,
) -> dict[str, go.Figure]:
    if not plan.options.resolved_preset.designs:
        return {}
    from webcore.operations.optimization import optimize, plot_paper_figures

    search = plan.build_search_options()
    inputs = {"web": samples[0].fingerprint, "search": search.model_dump(mode="json")}
    directory = output_directory / "design" / compute_run_name("search", inputs)
    if optimize(samples[0].web, search, directory, progress, overwrite=overwrite).status == "cancelled":
        raise Cancelled("Stopped.")
    return plot_paper_figures(directory, [sample.web for sample in samples])
