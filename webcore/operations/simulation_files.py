"""The result files of a simulation: a report, a Rhino model and tables."""

import math
from collections.abc import Collection
from pathlib import Path

import numpy as np

from webcore.io.rhino.result_lines import build_result_lines
from webcore.io.rhino.writer import write_3dm
from webcore.io.tables.writer import write_table
from webcore.mechanics.loading.results import LoadResult
from webcore.mechanics.strain_test import state_at
from webcore.operations.load_inputs import render_inputs
from webcore.operations.load_report import (
    STRUT_COLUMNS,
    render_anchor_schedule,
    render_case_table,
    render_section_table,
    render_strut_table,
    render_verdict,
)
from webcore.operations.load_tables import build_anchor_columns, build_force_columns
from webcore.operations.schemas.simulation import LoadSummary, SimulationDetails
from webcore.operations.simulation import SimulationResult
from webcore.parameters.base import Vector
from webcore.progress import Progress
from webcore.reports.failure_animation import render_failure_section
from webcore.reports.load_figures import plot_load_test
from webcore.reports.page import (
    render_figure,
    render_heading,
    render_list,
    render_page,
    render_paragraph,
    render_table,
)
from webcore.reports.simulation_figures import plot_strain_test
from webcore.storage import Output
from webcore.units import get_si_factor

RESULT_FILES = (
    "report.html",
    "result.3dm",
    "summary.json",
    "threads.csv",
    "reactions.csv",
    "weak_points.csv",
    "curves.csv",
    "breaks.csv",
    "forces.csv",
    "anchors.csv",
)


def check_result_output(directory: Path, inputs: Collection[Path] = (), overwrite: bool = False) -> Output:
    """Return the output for `build_result_files`. Call it before simulating, to fail early."""
    return Output(directory, "simulation", inputs=inputs, overwrite=overwrite).check(RESULT_FILES)


def build_result_files(
    simulation_result: SimulationResult, name: str, progress: Progress, animation: bool = False
) -> dict[str, bytes]:
    """With `animation`, the report of a strain test also plays its progressive failure."""
    web, result, summary = simulation_result.web, simulation_result.result, simulation_result.summary
    progress("Writing results", 0, 0)
    details = simulation_result.compute_details(progress)
    metrics = {"test": summary.test, **dict(summary.format_rows())}
    rows, load_sections, load_tables = summary.format_rows(), [], {}
    if isinstance(result, LoadResult):
        assert isinstance(summary, LoadSummary)
        load_sections = [
            *render_inputs(web, result),
            *render_case_table(summary, result),
            *render_section_table(web, result),
        ]
        load_tables = {
            "forces.csv": write_table(build_force_columns(result)),
            "anchors.csv": write_table(build_anchor_columns(web, result)),
        }
        figures, lines = plot_load_test(web, result), build_result_lines(web, result, metrics=metrics)
    else:
        axis = details.worst_snapshot
        state = state_at(web, result, axis, result.axes[axis].tear.travel_at_peak, progress)
        metrics["axis shown"] = result.axes[axis].name
        figures, lines = (
            plot_strain_test(web, result, progress),
            build_result_lines(web, result, axis=axis, state=state, metrics=metrics),
        )
    report = render_page(
        name,
        render_paragraph(f"Simulated: {summary.test} test, {summary.describe_conditions()}."),
        *(render_verdict(summary) if isinstance(summary, LoadSummary) else ()),
        render_list(summary.notes),
        render_table(("Metric", "Value"), rows),
        *load_sections,
        *(
            render_failure_section(web, result, progress)
            if animation and not isinstance(result, LoadResult)
            else ()
        ),
        *(
            block
            for title, figure in figures.items()
            for block in (render_heading(title), render_figure(figure))
        ),
        *(render_anchor_schedule(web, result) if isinstance(result, LoadResult) else ()),
        *render_strut_table(details.struts),
    )
    return {
        "report.html": report.encode(),
        "result.3dm": write_3dm(lines),
        "summary.json": summary.model_dump_json(indent=1).encode(),
        **_serialize_tables(simulation_result, details),
        **load_tables,
    }


def _serialize_tables(simulation_result: SimulationResult, details: SimulationDetails) -> dict[str, bytes]:
    web, snapshots = simulation_result.web, details.snapshots
    group_column, control_column = (
        ("case", "deflection_m") if simulation_result.summary.test == "load" else ("axis", "strain")
    )
    scale, position_columns = get_si_factor(web.unit), [f"{axis}_{web.unit}" for axis in "xyz"]
    load_columns = [f"load_{column}" for column in position_columns] if group_column == "case" else []

    def scale_load_position(position: Vector | None) -> list[float]:
        return [value / scale for value in position or (np.nan,) * len(load_columns)]

    tables = {
        "threads.csv": [
            (
                thread,
                *end_nodes,
                tension,
                utilization,
                snapshots[case_index].name,
                *scale_load_position(position),
            )
            for thread, (end_nodes, tension, utilization, case_index, position) in enumerate(
                zip(
                    web.threads.tolist(),
                    details.tension,
                    details.utilisation,
                    details.worst_case,
                    details.load_position,
                    strict=True,
                )
            )
        ],
        "reactions.csv": [
            (
                snapshot.name,
                reaction.node,
                *np.divide(reaction.position, scale),
                *reaction.force,
                math.hypot(*reaction.force),
                *scale_load_position(reaction.load_position),
            )
            for snapshot in snapshots
            for reaction in snapshot.reactions
        ],
        "weak_points.csv": [
            (snapshot.name, point.node, *np.divide(point.position, scale), point.stress)
            for snapshot in snapshots
            for point in snapshot.weak_points
        ],
        "curves.csv": [
            (curve.name, *point)
            for curve in details.curves
            for point in zip(curve.travel, curve.force, strict=True)
        ],
        "breaks.csv": [
            (curve.name, *break_event)
            for curve in details.curves
            for break_event in zip(curve.broken_threads, curve.break_travel, strict=True)
        ],
    }
    headers: dict[str, tuple[str, ...]] = {
        "threads.csv": (
            "thread",
            "source",
            "target",
            "tension_N",
            "utilisation",
            f"worst_{group_column}",
            *load_columns,
        ),
        "reactions.csv": (
            group_column,
            "node",
            *position_columns,
            "fx_N",
            "fy_N",
            "fz_N",
            "force_N",
            *load_columns,
        ),
        "weak_points.csv": (group_column, "node", *position_columns, "stress_Pa"),
        "curves.csv": (group_column, control_column, "force_N"),
        "breaks.csv": (group_column, "thread", control_column),
    }
    if details.struts:
        headers["struts.csv"] = tuple(header for header, _ in STRUT_COLUMNS.values())
        tables["struts.csv"] = [
            tuple(getattr(strut, field) for field in STRUT_COLUMNS) for strut in details.struts
        ]
    return {
        name: write_table(
            {header: np.array([row[column] for row in rows]) for column, header in enumerate(headers[name])}
        )
        for name, rows in tables.items()
    }
