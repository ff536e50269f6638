"""The page that shows a web as it was read."""

import numpy as np

from webcore.errors import InputError
from webcore.operations.reading import ImportResult
from webcore.operations.schemas.info import WebInfo, format_position
from webcore.parameters.simulation import Simulation, StrainTestName
from webcore.progress import Progress, ignore_progress
from webcore.units import get_si_factor

MAX_THREADS_SHOWN = 500_000
_MAX_TABLE_ROWS = 50


def render_view_page(
    imported: ImportResult, test: StrainTestName | None = None, progress: Progress = ignore_progress
) -> str:
    """With a `test`, the page starts with the failure animation, and ends with the simulated results."""
    from webcore.reports import page
    from webcore.reports.view import plot_diagnostics

    web, info = imported.web, imported.info
    if len(web.threads) > MAX_THREADS_SHOWN:
        raise InputError(f"The web has {len(web.threads):,} threads; a page can show {MAX_THREADS_SHOWN:,}.")
    unit_scale = get_si_factor(info.units or web.unit)
    positions_by_kind = {
        **{str(kind): points for kind, points in imported.build_result.changes.items()},
        "near_misses": np.reshape([near_miss.position for near_miss in info.near_misses], (-1, 3))
        * unit_scale,
        "loose_ends": web.nodes[(web.degree == 1) & ~web.anchors],
        "unconnected_points": web.nodes[web.degree == 0],
        "stray_anchor_points": imported.build_result.unmatched_markers,
    }
    blocks = [
        page.render_heading("The web as read"),
        page.render_paragraph(" ".join(f"{line[0].upper()}{line[1:]}." for line in info.format_overview())),
        page.render_figure(plot_diagnostics(web, positions_by_kind), height=680),
        page.render_heading("What cleaning changed, and what to check"),
        page.render_list(info.notes if info.changes else ["Cleaning changed nothing.", *info.notes]),
    ]
    for title, (headers, rows) in _build_tables(info).items():
        if rows:
            truncation_note = f" (the first {_MAX_TABLE_ROWS})" if len(rows) > _MAX_TABLE_ROWS else ""
            blocks += [
                page.render_heading(title + truncation_note),
                page.render_table(headers, rows[:_MAX_TABLE_ROWS]),
            ]
    if test:
        from webcore.mechanics.strain_test import run_strain_test
        from webcore.reports.failure_animation import render_failure_section
        from webcore.reports.simulation_figures import plot_strain_test

        result = run_strain_test(web, Simulation(test=test), progress)
        blocks = render_failure_section(web, result, progress) + blocks
        for title, figure in plot_strain_test(web, result, progress).items():
            blocks += [page.render_heading(title), page.render_figure(figure)]
    return page.render_page(info.name, *blocks)


def _build_tables(info: WebInfo) -> dict[str, tuple[list[str], list[list[object]]]]:
    unit = info.units or "units"
    near_miss_rows: list[list[object]] = [
        [format_position(near_miss.position), near_miss.gap] for near_miss in info.near_misses
    ]
    component_rows: list[list[object]] = [
        [format_position(component.position), component.threads, component.anchors, component.length]
        for component in info.pieces
    ]
    return {
        "Near misses": ([f"Position ({unit})", f"Gap ({unit})"], near_miss_rows),
        "Pieces": (
            [f"Position ({unit})", "Threads", "Anchors", f"Length ({unit})"],
            component_rows if len(component_rows) > 1 else [],
        ),
    }
