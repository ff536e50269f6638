"""The load test's schedules, as columns for its CSV files and report."""

from typing import Any

import numpy as np

from webcore.mechanics.loading.results import LoadResult
from webcore.units import get_si_factor
from webcore.web import Web

type Columns = dict[str, Any]


def list_case_names(result: LoadResult) -> list[str]:
    return [case.name or f"case {number}" for number, case in enumerate(result.cases, 1)]


def build_force_columns(result: LoadResult) -> Columns:
    """A row for each case and thread."""
    cases, thread_count = result.cases, len(result.utilisation)
    return {
        "case": [name for name in list_case_names(result) for _ in range(thread_count)],
        "thread": np.tile(np.arange(thread_count), len(cases)),
        "min_force_N": np.concatenate([case.min_force for case in cases]),
        "max_force_N": np.concatenate([case.max_force for case in cases]),
        "utilisation": np.concatenate([case.utilisation for case in cases]),
        "slack": np.concatenate([case.is_slack for case in cases]),
    }


def build_anchor_columns(web: Web, result: LoadResult) -> Columns:
    """A row for each anchor, with its largest reaction over all cases."""
    anchors, names = np.flatnonzero(web.anchors & (web.degree > 0)), list_case_names(result)
    reactions = np.array([case.envelope.reactions[anchors] for case in result.cases])
    case_indices = np.linalg.norm(reactions, axis=2).argmax(axis=0)
    forces, positions = reactions[case_indices, np.arange(len(anchors))], web.nodes[anchors]
    return {
        "node": anchors,
        **dict(
            zip((f"{axis}_{web.unit}" for axis in "xyz"), positions.T / get_si_factor(web.unit), strict=True)
        ),
        **dict(zip(("fx_N", "fy_N", "fz_N"), forces.T, strict=True)),
        "force_N": np.linalg.norm(forces, axis=1),
        "case": [names[index] for index in case_indices],
    }


def build_section_columns(web: Web, result: LoadResult) -> Columns:
    """A row for each set of threads with equal material, section and joint efficiency, over all cases."""
    efficiency = result.thread_joint_efficiency
    keys = np.column_stack([web.is_strut, web.material, web.diameter, web.wall_thickness, efficiency])
    _, first_threads, section = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    order = np.argsort(section, kind="stable")
    starts = np.searchsorted(section[order], np.arange(len(first_threads)))

    def reduce_sections(function: np.ufunc, case_values: list[Any]) -> Any:
        return function.reduceat(function.reduce(case_values)[order], starts)

    return {
        "Section": [_describe_section(web, thread) for thread in first_threads],
        "Threads": np.bincount(section),
        "Breaking force (N)": web.breaking_force[first_threads],
        "Joint efficiency": efficiency[first_threads],
        "Least force (N)": reduce_sections(np.minimum, [case.min_force for case in result.cases]),
        "Greatest force (N)": reduce_sections(np.maximum, [case.max_force for case in result.cases]),
        "Utilisation": reduce_sections(np.maximum, [result.utilisation]),
    }


def _describe_section(web: Web, thread: int) -> str:
    wall = f" x {web.wall_thickness[thread] * 1e3:.4g}" if web.wall_thickness[thread] else ""
    kind = " strut" if web.is_strut[thread] else ""
    return f"{web.materials[web.material[thread]].name}{kind}, {web.diameter[thread] * 1e3:.4g}{wall} mm"
