"""The report and the files that record a found form."""

import numpy as np

from webcore.operations.export import export_web
from webcore.operations.form_finding import FormResult
from webcore.parameters.export import Export
from webcore.progress import Progress
from webcore.reports.page import (
    render_figure,
    render_heading,
    render_list,
    render_page,
    render_paragraph,
    render_table,
)
from webcore.reports.simulation_figures import MUTED_COLOR
from webcore.reports.web_figure import build_line_trace, plot_web

MAX_ROPE_ROWS = 200
ROPE_HEADERS = ("Curve", "Name", "Target (N)", "Mean tension (N)", "Minimum (N)", "Maximum (N)")


def build_form_files(result: FormResult, name: str, progress: Progress) -> dict[str, bytes]:
    """The report, the summary, the form as a Rhino model, and its cut list."""
    return {
        "report.html": render_form_report(result, name).encode(),
        "summary.json": result.summary.model_dump_json(indent=1).encode(),
        **export_web(result.web, Export(format="3dm"), progress, "form.3dm", layers=result.layers).files,
        **export_web(result.web, Export(format="cutlist"), progress).files,
    }


def render_form_report(result: FormResult, name: str) -> str:
    web, sketch, summary = result.web, result.sketch, result.summary
    figure = plot_web(web, values=result.tension, label="Tension (N)", name="Form")
    figure.data[0].update(line_width=4)
    figure.add_trace(build_line_trace(sketch.nodes[sketch.threads], "Sketch", MUTED_COLOR, web.unit, 1))
    rows = _list_rope_rows(result)
    return render_page(
        name,
        render_paragraph(f"Simulated: form finding, {summary.describe_conditions()}."),
        render_table(("Figure", "Value"), summary.format_rows()),
        render_list(summary.notes),
        render_heading("Form and prestress"),
        render_figure(figure),
        render_heading("Ropes" if len(rows) < MAX_ROPE_ROWS else f"The first {MAX_ROPE_ROWS} ropes"),
        render_table(ROPE_HEADERS, rows),
    )


def _list_rope_rows(result: FormResult) -> list[tuple[object, ...]]:
    web, target = result.web, result.form.target
    rows: list[tuple[object, ...]] = []
    for curve in np.unique(web.curve[target > 0])[:MAX_ROPE_ROWS].tolist():
        threads = np.flatnonzero((web.curve == curve) & (target > 0))
        tension, name = result.tension[threads], web.curve_names[curve] if web.curve_names else ""
        means = np.average([target[threads], tension], axis=1, weights=web.chord[threads]).tolist()
        rows.append((curve, name, *means, float(tension.min()), float(tension.max())))
    return rows
