"""The guided search's initial design: the original with the minimal changes that the constraints require."""

from dataclasses import replace

import numpy as np

from webcore.arrays import Mask
from webcore.design.constraints import ROUNDING_TOLERANCE
from webcore.design.openings import CONSTRAINT_NAME, OpeningGuard
from webcore.design.operators.shape_update import find_design_violations, repair_positions
from webcore.design.operators.size_update import project_diameters
from webcore.design.operators.topology_update import remove_threads
from webcore.design.space import DesignSpace, DesignVariables
from webcore.design.violations import GeometricViolation, compute_geometric_violations
from webcore.errors import InputError
from webcore.generators.edits import find_inactive_threads

MAX_REPAIR_ITERATIONS = 60


def build_initial_design(space: DesignSpace) -> DesignVariables:
    """Raise an InputError that names any constraint which no search can satisfy."""
    _check_anchors(space)
    design = resolve_violations(space, enforce_max_degree(space, space.original_variables, space.locked))
    _check_budgets(space, design)
    design = project_diameters(space, design, design.target_log_diameter)
    for constraint in compute_geometric_violations(space.build_web(design), space.limits):
        if constraint in ("min_diameter", "max_diameter", "stock", "max_diameter_count"):
            raise _build_constraint_error(
                constraint, "the original's diameters violate it, and the search may not resize them"
            )
    return design


def add_opening_guard(space: DesignSpace, initial_design: DesignVariables) -> DesignSpace:
    """The default limit yields to explicit constraints that need a larger opening, such as `keep_clear`."""
    limits = space.limits
    if limits.max_opening_ratio == np.inf or limits.edits == {"resize"}:
        return space
    guard, web = (
        OpeningGuard.from_web(limits.original, limits.max_opening_ratio),
        space.build_web(initial_design),
    )
    if limits.constraints.max_opening_ratio and guard.compute_excess(web):
        raise _build_constraint_error(
            CONSTRAINT_NAME, f"the other constraints widen an opening {guard.compute_ratio(web):.2f} times"
        )
    return replace(space, opening_guard=guard.with_allowance_for(web))


def resolve_violations(space: DesignSpace, design: DesignVariables) -> DesignVariables:
    """Move nodes, or else remove threads, until no length, volume or clearance constraint is violated."""
    violations = find_design_violations(space, design, space.build_web(design))
    while violations:
        # A repair can replace one violation with another; report the initial one.
        constraint = violations[0].constraint
        if "move" in space.limits.edits:
            nodes, violations = repair_positions(space, design, design.nodes, MAX_REPAIR_ITERATIONS)
            if not violations:
                design = replace(design, nodes=nodes)
                break
        design = _remove_violating_threads(space, design, violations[0]._replace(constraint=constraint))
        violations = find_design_violations(space, design, space.build_web(design))
    return design


def _build_constraint_error(constraint: str, cause: str) -> InputError:
    return InputError(f"{constraint} cannot be met: {cause}.", constraint)


def _check_anchors(space: DesignSpace) -> None:
    limits = space.limits
    anchors = limits.original.nodes[limits.original.anchors & (limits.original.degree > 0)]
    if limits.stay_in and len(anchors) and limits.stay_in.is_outside(anchors).all():
        raise _build_constraint_error("stay_in", "every anchor lies outside the region. Check its units")


def enforce_max_degree(space: DesignSpace, design: DesignVariables, is_protected: Mask) -> DesignVariables:
    """Remove unprotected threads until no node exceeds `max_degree`, or raise an InputError."""
    limits, ground_structure = space.limits, space.ground_structure
    while True:
        degree = np.bincount(
            ground_structure.threads[design.present].ravel(), minlength=len(ground_structure.nodes)
        )
        violating_nodes = np.flatnonzero(degree > limits.max_degree)
        if not len(violating_nodes):
            return design
        incident_threads = np.flatnonzero(
            design.present & (ground_structure.threads == violating_nodes[0]).any(axis=1)
        )
        removal_order = incident_threads[
            np.argsort(-degree[ground_structure.threads[incident_threads]].sum(axis=1), kind="stable")
        ]
        for thread in removal_order[~is_protected[removal_order]] if "remove" in limits.edits else ():
            reduced_design = remove_threads(space, design, np.array([thread]))
            if reduced_design.present.sum() < design.present.sum():
                design = reduced_design
                break
        else:
            raise _build_constraint_error(
                "max_degree",
                f"node {violating_nodes[0]} has {len(incident_threads)} threads, and none may be removed",
            )


def _remove_violating_threads(
    space: DesignSpace, design: DesignVariables, violation: GeometricViolation
) -> DesignVariables:
    limits, ground_structure = space.limits, space.ground_structure
    threads = np.unique(np.flatnonzero(design.present)[violation.threads])
    cause = f"{len(threads)} of the original's threads violate it, such as thread {threads[0]}"
    if violation.constraint == CONSTRAINT_NAME:
        raise _build_constraint_error(violation.constraint, cause)
    if "remove" not in limits.edits:
        raise _build_constraint_error(violation.constraint, f"{cause}, and remove is not among the edits")
    present = design.present & ~np.isin(space.rope_index, space.rope_index[threads])
    if present.any():
        present = _remove_detached_threads(space, present)
    if (space.locked & ~present).any():
        raise _build_constraint_error(violation.constraint, f"{cause}, and a locked thread would have to go")
    removed_fraction = ground_structure.rest_length[~present & ~space.is_added].sum() / limits.original.length
    if removed_fraction > limits.constraints.max_removed_share:
        raise _build_constraint_error(
            violation.constraint,
            f"{cause}. That removes {removed_fraction:.0%} of the length, more than max_removed_share",
        )
    return replace(design, present=present)


def _remove_detached_threads(space: DesignSpace, present: Mask) -> Mask:
    """Remove threads that became inactive, or disconnected from the largest part of their component."""
    original, indices = space.limits.original, np.flatnonzero(present)
    web = space.ground_structure.with_only_threads(present)
    was_inactive = np.isin(indices, np.flatnonzero(find_inactive_threads(original)))
    is_retained = ~find_inactive_threads(web) | was_inactive | ~original.anchors.any()
    component, original_component = (
        web.label_connected_components()[web.threads[:, 0]],
        original.label_connected_components()[web.threads[:, 0]],
    )
    component_length = np.bincount(component, web.rest_length * is_retained)[component]
    largest_component = np.zeros(original_component.max() + 1, dtype=np.int64)
    order = np.argsort(component_length, kind="stable")
    largest_component[original_component[order]] = component[order]
    return np.isin(
        np.arange(len(present)), indices[is_retained & (component == largest_component[original_component])]
    )


def _check_budgets(space: DesignSpace, design: DesignVariables) -> None:
    limits = space.limits
    lightest_web = space.build_web(replace(design, diameter=space.min_diameter))
    min_length_fraction = 1.0
    if "remove" in limits.edits:
        min_length_fraction = (
            (1 - limits.constraints.max_removed_share) * limits.original.length / lightest_web.length
        )
    if lightest_web.mass * min_length_fraction > limits.max_mass * (1 + ROUNDING_TOLERANCE):
        raise _build_constraint_error(
            "max_mass",
            f"at the minimum diameter of {lightest_web.diameter.min() * 1e3:.3g} mm the web weighs "
            f"{lightest_web.mass:.3g} kg, and the budget is {limits.max_mass:.3g} kg. "
            "Raise the budget, or state the original's real diameter",
        )
    if lightest_web.length * min_length_fraction > limits.max_length * (1 + ROUNDING_TOLERANCE):
        raise _build_constraint_error(
            "max_length",
            f"the web keeps at least {lightest_web.length * min_length_fraction:.4g} m of thread. "
            "Allow the edit remove, or raise max_removed_share",
        )
