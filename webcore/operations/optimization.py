"""The design search, from a web to a directory of verified designs."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from webcore import __version__
from webcore.devices import Device
from webcore.errors import Cancelled, InputError
from webcore.operations.design_results import RUNS_DIRECTORY, read_designs, read_front
from webcore.operations.schemas.designs import OptimizationResult, SearchStatus
from webcore.parameters.optimization import Optimization
from webcore.progress import Progress, ignore_progress
from webcore.runs import Run, compute_run_name, open_run
from webcore.web import Web, WebDocument, require_no_struts

if TYPE_CHECKING:
    import plotly.graph_objects as go

RUN_KIND = "search"


def check_optimization(web: Web, options: Optimization) -> None:
    """Raise InputError for a constraint that is infeasible, if that is known without simulating."""
    from webcore.design import feasibility
    from webcore.operations.surrogate import check_model_name

    require_no_struts(web, "The design search")
    check_model_name(options.model)
    feasibility.check_feasibility(web, options.with_resolved_simulation())


def optimize(
    web: Web,
    options: Optimization,
    out: Path | str,
    progress: Progress = ignore_progress,
    worker_count: int | None = None,
    *,
    name: str = "the web",
    model_path: Path | str | None = None,
    inputs: Iterable[Path | str] = (),
    overwrite: bool = False,
    device: Device = "auto",
) -> OptimizationResult:
    """Search, re-test the finalists, and write them to the directory `out`. Repeating the call resumes.

    If cancelled, it writes and returns the current front. `model_path` is a trained model that overrides
    `options.model`, and `inputs` are files that must not be replaced. `overwrite` also replaces files in
    `out` that the user wrote or edited. `device` runs the re-tests, and the generations of the paper's
    methods.
    """
    from webcore.design.search import Search
    from webcore.design.warmup import compile_search
    from webcore.learning.registry import list_model_files
    from webcore.operations.design_output import DesignWriter, check_design_output
    from webcore.operations.surrogate import select_surrogate

    output_directory = Path(out)
    model_path = None if model_path is None else Path(model_path)
    check_optimization(web, options)
    model_paths = [] if model_path is None else list_model_files(model_path)
    output = check_design_output(output_directory, options, [*map(Path, inputs), *model_paths], overwrite)
    options = options.with_resolved_simulation()
    compile_search(options, progress)
    ranking = select_surrogate(web, options, model_path, progress)
    with open_run(
        output_directory / RUNS_DIRECTORY, RUN_KIND, _build_run_inputs(web, options, ranking.identity)
    ) as run:
        search = Search(
            web, options, run, ranking.surrogate, worker_count or os.cpu_count() or 1, progress, device=device
        )
        writer = DesignWriter(output, search, ranking, f"Designs for {name}")
        status: SearchStatus = "finished"
        try:
            writer.write_current_front()
            search.run_generations(writer.write_current_front)
            finalists = search.verify_front()
            progress("Writing the designs", 0, 0)
        except Cancelled, KeyboardInterrupt:
            status, finalists = "cancelled", search.get_current_front(with_curves=True)
        return writer.write_result(finalists, status)


def plot_paper_figures(output_directory: Path, originals: Sequence[Web]) -> dict[str, go.Figure]:
    """Plot the paper's design figures for a finished search by one of its methods, with `originals`."""
    from webcore.operations.design_report import plot_search_history

    result = read_front(output_directory)
    if result is None:
        raise InputError(f"{output_directory} holds no search.")
    return plot_search_history(
        result,
        Run(output_directory / RUNS_DIRECTORY / result.run),
        read_designs(output_directory),
        originals,
    )


def _build_run_inputs(web: Web, options: Optimization, ranked_by: str) -> dict[str, Any]:
    """Return the inputs that identify a run. The budget is excluded, so that a larger one resumes it."""
    return {
        "webcore": __version__,
        "web": compute_run_name("web", WebDocument.from_web(web).model_dump(mode="json")),
        "options": options.model_dump(mode="json", exclude={"time", "evaluations", "designs"}),
        "ranked_by": ranked_by,
    }
