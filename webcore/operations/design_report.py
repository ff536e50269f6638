"""A search's report, and the table of every design that the paper's methods evaluated."""

import re
from collections.abc import Mapping, Sequence

import plotly.graph_objects as go

from webcore.design.checkpoint import read_history
from webcore.design.finalists import Finalist
from webcore.design.strategies.paper import parse_history
from webcore.io.tables.writer import write_table
from webcore.operations.design_tables import format_comparison_rows, format_metric_rows
from webcore.operations.schemas.designs import OptimizationResult
from webcore.paper import design_figures
from webcore.parameters.optimization import PAPER_METHODS
from webcore.reports.design_explorer import ExplorerEntry, render_explorer
from webcore.reports.page import (
    Html,
    render_figure,
    render_heading,
    render_lines,
    render_list,
    render_page,
    render_paragraph,
    render_table,
)
from webcore.runs import Run
from webcore.web import Web


def render_design_report(
    title: str, result: OptimizationResult, finalists: Mapping[str, Finalist], run: Run
) -> str:
    """`finalists` includes the original."""
    designs = (result.base, *result.designs)
    entries = [
        ExplorerEntry(design.name, design.role, finalists[design.name].verified, design.added_threads)
        for design in designs
    ]
    headers, *rows = format_metric_rows(result)
    blocks = [render_paragraph(result.describe_conditions()), render_list(result.notes)]
    if result.designs:
        blocks += render_explorer(entries, result.objectives, result.units)
    blocks += [
        render_heading("Simulated metrics"),
        render_table(headers, [map(_render_metric_cell, row) for row in rows]),
        render_paragraph(f"{result.describe_verification()} In brackets is the ratio to the original."),
    ]
    headers, *rows = format_comparison_rows(result)
    blocks += [
        render_heading("In other tests"),
        render_table(headers, rows),
        render_paragraph(result.describe_comparison()),
    ]
    webs = {name: finalist.verified.web for name, finalist in finalists.items()}
    for name, figure in plot_search_history(result, run, webs, [webs[result.base.name]]).items():
        blocks += [render_heading(name), render_figure(figure)]
    return render_page(title, *blocks)


def plot_search_history(
    result: OptimizationResult, run: Run, webs: Mapping[str, Web], originals: Sequence[Web]
) -> dict[str, go.Figure]:
    if result.method not in PAPER_METHODS or not result.designs:
        return {}
    front = [
        design_figures.SelectedDesign(
            design.name,
            webs[design.name],
            design.added_threads,
            design.model_dump(include=set(result.units)),
        )
        for design in (result.base, *result.designs)
    ]
    history = parse_history(result.method, read_history(run))
    return design_figures.plot_design_figures(history, front, originals, result.objectives, result.units)


def build_history_table(result: OptimizationResult, run: Run) -> bytes:
    history = parse_history(result.method, read_history(run))
    units = {name: f"_{unit}" for name, unit in result.units.items() if unit != "1"}
    metric_columns = {f"{name}{units.get(name, '')}": column for name, column in history.metrics.items()}
    source = ["predicted" if is_predicted else "simulated" for is_predicted in history.is_predicted]
    return write_table({**history.variables, "seed": history.seeds, **metric_columns, "source": source})


def _render_metric_cell(cell: str) -> Html:
    """Break `cell` before its parenthesized ratio and after each comma."""
    return render_lines(re.split(r" (?=\()|(?<=,) ", cell))
