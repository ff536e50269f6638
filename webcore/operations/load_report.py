"""The report sections that are specific to the load test."""

from operator import itemgetter
from typing import Any

import numpy as np

from webcore.arrays import Floats
from webcore.mechanics.loading.results import LoadResult
from webcore.operations.load_tables import build_anchor_columns, build_section_columns, list_case_names
from webcore.operations.schemas.simulation import (
    FAILED_VERDICTS,
    LoadSummary,
    StrutCheck,
    format_safety_factor,
)
from webcore.reports.load_figures import list_worst_reactions
from webcore.reports.page import (
    Html,
    render_alert,
    render_heading,
    render_limited_table,
    render_paragraph,
    render_table,
)
from webcore.units import get_si_factor
from webcore.web import Web

MAX_STRUT_ROWS = 50
REACTION_HEADERS = ("Fx (N)", "Fy (N)", "Fz (N)", "Reaction (N)")
STRUT_COLUMNS = {
    "thread": ("thread", "Thread"),
    "min_force": ("min_force_N", "Least force (N)"),
    "max_force": ("max_force_N", "Greatest force (N)"),
    "moment": ("moment_Nm", "Bending moment (N m)"),
    "buckling_length": ("buckling_length_m", "Buckling length (m)"),
    "buckling_load": ("buckling_load_N", "Euler load (N)"),
    "compression_capacity": ("compression_capacity_N", "Capacity in compression (N)"),
    "utilisation": ("utilisation", "Utilisation"),
}
"""Each field of `StrutCheck`, with its header in the CSV file and in the report."""


def render_verdict(summary: LoadSummary) -> list[Html]:
    """Return an alert, unless the web is within its capacity."""
    if summary.verdict not in FAILED_VERDICTS:
        return []
    text = FAILED_VERDICTS[summary.verdict].capitalize()
    return [render_alert(f"{text}.")]


def render_strut_table(struts: list[StrutCheck]) -> list[Html]:
    if not struts:
        return []
    rows = sorted(struts, key=lambda strut: -strut.utilisation)[:MAX_STRUT_ROWS]
    truncation_note = f"The {len(rows)} most utilised of {len(struts):,}. " if len(rows) < len(struts) else ""
    return [
        render_heading("Struts"),
        render_paragraph(
            f"{truncation_note}Compression is negative. The Euler load is that of a perfectly straight bar."
        ),
        render_table(
            (header for _, header in STRUT_COLUMNS.values()),
            ([getattr(strut, field) for field in STRUT_COLUMNS] for strut in rows),
        ),
    ]


def render_case_table(summary: LoadSummary, result: LoadResult) -> list[Html]:
    names, governing = list_case_names(result), summary.cases[summary.governing_case]
    headers = ("Load case", "Applied load (N)", "Sag (m)", "Greatest tension (N)", "Greatest reaction (N)")
    rows = [
        (
            name,
            metrics.applied_load,
            metrics.sag,
            metrics.greatest_tension,
            metrics.greatest_reaction,
            metrics.slack_thread_count,
            float(case.utilisation.max()),
            format_safety_factor(metrics),
        )
        for name, metrics, case in zip(names, summary.cases, result.cases, strict=True)
    ]
    return [
        render_heading("Load cases"),
        render_paragraph(
            f"Governing case: {names[summary.governing_case]}. Its safety factor is "
            f"{format_safety_factor(governing)}, and thread {governing.governing_thread} is most utilised."
        ),
        render_table((*headers, "Slack threads", "Utilisation", "Safety factor"), rows),
    ]


def render_section_table(web: Web, result: LoadResult) -> list[Html]:
    columns = build_section_columns(web, result)
    rows = sorted(zip(*columns.values(), strict=True), key=lambda row: -row[-1])
    return [
        render_heading("Sections"),
        render_paragraph("Over all cases. Compression is negative. forces.csv has each thread in each case."),
        *render_limited_table(columns, rows),
    ]


def render_anchor_schedule(web: Web, result: LoadResult) -> list[Html]:
    columns, reactions = build_anchor_columns(web, result), list_worst_reactions(web, result)
    nodes, *values, case_names = columns.values()
    decimals = round(-np.log10(1e-4 * min(max(web.box.size), 1) / get_si_factor(web.unit)))
    coordinates = np.transpose(values[:3]).round(decimals) + 0.0
    positions = [[f"{value:.12g}" for value in row] for row in coordinates]
    forces = _round_noise(np.transpose(values[3:]))
    has_moving_load = any(reaction.load_position for reaction in reactions)
    rows: list[tuple[Any, ...]] = [
        (node, *position, *force, name, *[reaction.load_position] * has_moving_load)
        for node, position, force, name, reaction in zip(
            nodes, positions, forces, case_names, reactions, strict=True
        )
    ]
    rows.sort(key=itemgetter(7), reverse=True)
    headers = ("Anchor's node", *(f"{axis} ({web.unit})" for axis in "xyz"), *REACTION_HEADERS, "Load case")
    blocks = [
        render_heading("Anchor schedule"),
        render_paragraph(
            "The force of each support on the web, largest first: a negative Fz holds the web down. "
            "Each anchor is at its own worst loading, so these forces need not act together."
        ),
        *render_limited_table(
            (*headers, *["With the moving load at"] * has_moving_load),
            rows,
        ),
    ]
    if len(result.cases) == 1:
        return blocks
    case_rows = [
        (node, name, *force, float(np.linalg.norm(force)))
        for name, case in zip(list_case_names(result), result.cases, strict=True)
        for node, force in zip(nodes, _round_noise(case.envelope.reactions[nodes]), strict=True)
    ]
    return [
        *blocks,
        render_heading("Reactions in each case"),
        *render_limited_table(
            ("Anchor's node", "Load case", *REACTION_HEADERS), sorted(case_rows, key=lambda row: row[0])
        ),
    ]


def _round_noise(values: Floats) -> Floats:
    """Replace values under 1e-5 of the largest in their row with 0."""
    return np.where(np.abs(values) > 1e-5 * np.abs(values).max(axis=1, keepdims=True), values, 0.0)
