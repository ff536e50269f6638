"""Node updates subject to the geometric constraints."""

from dataclasses import replace

import numpy as np

from webcore.arrays import Floats
from webcore.design.constraints import ROUNDING_TOLERANCE, ResolvedConstraints
from webcore.design.openings import CONSTRAINT_NAME
from webcore.design.space import DesignSpace, DesignVariables
from webcore.design.violations import GeometricViolation, find_geometric_violations
from webcore.generators import edits
from webcore.web import Web

REPAIR_ITERATIONS = 3
EXPANSION_ITERATIONS, EXPANSION_MARGIN = 8, 0.01


def move_nodes(space: DesignSpace, design: DesignVariables, target: Floats) -> DesignVariables:
    """Move nodes to `target`. The nodes of a thread that would violate a constraint do not move."""
    web = space.build_web(design)
    if space.limits.min_volume_ratio:
        target = _restore_volume(space.limits, web, target)
    nodes, violations = repair_positions(space, design, target, REPAIR_ITERATIONS)
    while violations:
        end_nodes = web.threads[np.concatenate([violation.threads for violation in violations])]
        if (nodes[end_nodes] == design.nodes[end_nodes]).all():
            break
        nodes[end_nodes] = design.nodes[end_nodes]
        violations = find_design_violations(space, design, web.with_nodes_at(nodes))
    if any(violation.constraint == CONSTRAINT_NAME for violation in violations):
        return design
    if min_ratio := space.limits.min_volume_ratio:
        ratio = space.limits.extent.compute_ratio(web.with_nodes_at(nodes))
        if ratio < min_ratio and ratio < space.limits.extent.compute_ratio(web):
            return design
    return replace(design, nodes=nodes)


def repair_positions(
    space: DesignSpace, design: DesignVariables, target: Floats, max_iterations: int
) -> tuple[Floats, list[GeometricViolation]]:
    """Apply up to `max_iterations` corrections to `target`. Return the nodes and the remaining violations."""
    web = space.build_web(design)
    for _ in range(max_iterations + 1):
        nodes = _clip_to_move_limits(space.limits, target)
        violations = find_design_violations(space, design, web.with_nodes_at(nodes))
        if not violations:
            break
        end_nodes = web.threads[np.concatenate([violation.threads for violation in violations])]
        correction_sum = np.zeros_like(nodes)
        np.add.at(
            correction_sum, end_nodes, np.concatenate([violation.correction for violation in violations])
        )
        target = (
            nodes + correction_sum / np.bincount(end_nodes.ravel(), minlength=len(nodes)).clip(min=1)[:, None]
        )
    return nodes, violations


def find_design_violations(space: DesignSpace, design: DesignVariables, web: Web) -> list[GeometricViolation]:
    """Check clearance at the minimum diameters; `project_diameters` then limits growth to the gaps."""
    min_length = space.min_length
    if space.limits.constraints.preset == "print":
        # A strut that the point-load guard enlarges must remain longer than it is thick.
        is_whole_rope = np.bincount(space.rope_index)[space.rope_index] == 1
        is_enlarged = is_whole_rope & (design.min_diameter > space.min_diameter)
        min_length = np.maximum(min_length, design.min_diameter * is_enlarged)
    violations = find_geometric_violations(
        web, space.limits, min_length[design.present], design.min_diameter[design.present]
    )
    return violations + (space.opening_guard.find_violations(web) if space.opening_guard else [])


def widens_opening(space: DesignSpace, design: DesignVariables) -> bool:
    """Whether `design` violates `max_opening_ratio`."""
    return bool(space.opening_guard and space.opening_guard.compute_excess(space.build_web(design)))


def _restore_volume(limits: ResolvedConstraints, web: Web, target: Floats) -> Floats:
    """Expand the free nodes about their centroid until they fill `min_volume_ratio` of the original."""
    is_free = (web.degree > 0) & ~web.anchors
    for _ in range(EXPANSION_ITERATIONS):
        target = _clip_to_move_limits(limits, target)
        deficit = limits.min_volume_ratio - limits.extent.compute_ratio(web.with_nodes_at(target))
        if deficit <= -EXPANSION_MARGIN / 2 or not is_free.any():
            break
        strain = (deficit + EXPANSION_MARGIN) / len(web.box.axes)
        target = target + strain * (target - target[is_free].mean(axis=0))
    return target


def _clip_to_move_limits(limits: ResolvedConstraints, target: Floats) -> Floats:
    offsets = (target - limits.original.nodes) * ~limits.fixed_nodes[:, None]
    max_distance = limits.max_move * (1 - ROUNDING_TOLERANCE)
    offsets *= (max_distance / np.linalg.norm(offsets, axis=1).clip(min=max(max_distance, 1e-300)))[:, None]
    return np.array(edits.displace_nodes(limits.original, offsets).nodes)
