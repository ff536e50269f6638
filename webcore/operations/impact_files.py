"""The result files of an impact: an animated report, a Rhino model and tables."""

from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path

import numpy as np

from webcore.io.rhino.impact_lines import build_impact_lines
from webcore.io.rhino.writer import write_3dm
from webcore.io.tables.writer import write_table
from webcore.operations.impact import ImpactResult
from webcore.operations.schemas.impact import OUTCOME_TEXTS
from webcore.progress import Progress, ignore_progress
from webcore.reports.impact_figures import plot_impact
from webcore.reports.page import (
    render_alert,
    render_figure,
    render_heading,
    render_list,
    render_page,
    render_paragraph,
    render_table,
)
from webcore.storage import Output
from webcore.units import get_si_factor

IMPACT_FILES = ("report.html", "result.3dm", "summary.json", "threads.csv", "reactions.csv", "history.csv")
HISTORY_UNITS = {"time": "s", "deflection": "m", "force": "N"}


def check_impact_output(directory: Path, inputs: Collection[Path] = (), overwrite: bool = False) -> Output:
    """Return the output for `build_impact_files`. Call it before simulating, to fail early."""
    return Output(directory, "impact", inputs=inputs, overwrite=overwrite).check(IMPACT_FILES)


def build_impact_files(
    impact_result: ImpactResult, name: str, progress: Progress = ignore_progress
) -> dict[str, bytes]:
    web, response, summary = impact_result.web, impact_result.result, impact_result.summary
    progress("Writing results", 0, 0)
    figures = plot_impact(web, response, summary.impactor_diameter)
    report = render_page(
        name,
        render_paragraph(f"Simulated: impact, {summary.describe_conditions()}."),
        *([] if summary.caught else [render_alert(f"{OUTCOME_TEXTS[summary.outcome].capitalize()}.")]),
        render_list(summary.notes),
        render_table(("Metric", "Value"), summary.format_rows()),
        *(
            block
            for title, figure in figures.items()
            for block in (render_heading(title), render_figure(figure))
        ),
    )
    metrics = {"source": "simulation", "test": "impact", **dict(summary.format_rows())}
    return {
        "report.html": report.encode(),
        "result.3dm": write_3dm(
            build_impact_lines(web, response, summary.impactor_diameter, metrics), progress
        ),
        "summary.json": summary.model_dump_json(indent=1).encode(),
        **_serialize_tables(impact_result),
    }


def _serialize_tables(impact_result: ImpactResult) -> dict[str, bytes]:
    web, response = impact_result.web, impact_result.result
    anchors, break_time = np.flatnonzero(web.anchors & (web.degree > 0)), response.worst.break_time
    positions, reactions = web.nodes[anchors] / get_si_factor(web.unit), response.reactions[anchors]
    tables = {
        "threads.csv": {
            "thread": np.arange(len(web.threads)),
            "source": web.threads[:, 0],
            "target": web.threads[:, 1],
            "tension_N": response.tension,
            "utilisation": response.utilization,
            "break_time_s": np.where(np.isfinite(break_time), break_time, np.nan),
        },
        "reactions.csv": {
            "node": anchors,
            **{f"{axis}_{web.unit}": column for axis, column in zip("xyz", positions.T, strict=True)},
            **{f"f{axis}_N": column for axis, column in zip("xyz", reactions.T, strict=True)},
            "force_N": np.linalg.norm(reactions, axis=1),
        },
        "history.csv": {
            f"{name}_{HISTORY_UNITS.get(name, 'J')}": column
            for name, column in asdict(response.worst.history).items()
        },
    }
    return {name: write_table(columns) for name, columns in tables.items()}
