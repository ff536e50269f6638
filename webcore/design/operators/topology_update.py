"""Thread removal and insertion that preserve connectivity."""

from collections import Counter
from dataclasses import replace
from math import inf

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from webcore.arrays import Ints
from webcore.design.operators.shape_update import find_design_violations
from webcore.design.space import DesignSpace, DesignVariables


def remove_threads(
    space: DesignSpace, design: DesignVariables, candidates: Ints, max_count: float = inf
) -> DesignVariables:
    """Remove the ropes of `candidates` (ground-structure indices) in order, subject to the constraints.

    No component splits, every anchor retains one thread, and every free node retains two. Removal ends
    after `max_count` candidates, not counting those that `max_opening_ratio` retains.
    """
    ground_structure, present = space.ground_structure, design.present.copy()
    degree = np.bincount(ground_structure.threads[present].ravel(), minlength=len(ground_structure.nodes))
    min_degree = np.where(ground_structure.anchors, 1, 2)
    original_length = ground_structure.rest_length * ~space.is_added
    removable_length = (
        space.limits.constraints.max_removed_share * original_length.sum() - original_length[~present].sum()
    )
    removed_ropes = []
    ropes = space.rope_index[candidates[~space.locked[candidates]]]
    for rope, candidate_count in Counter(ropes.tolist()).items():
        if max_count <= 0:
            break
        max_count -= candidate_count
        threads = np.flatnonzero((space.rope_index == rope) & present)
        end_nodes, degree_loss = np.unique(ground_structure.threads[threads], return_counts=True)
        length = original_length[threads].sum()
        if (degree[end_nodes] - degree_loss >= min_degree[end_nodes]).all() and length <= max(
            removable_length, 0
        ):
            present[threads] = False
            if (guard := space.opening_guard) and not guard.allows_removal(
                design.nodes, ground_structure.threads[present], ground_structure.anchors, end_nodes
            ):
                present[threads] = True
                max_count += candidate_count
                continue
            degree[end_nodes] -= degree_loss
            removable_length -= length
            removed_ropes.append(threads)
    if not removed_ropes:
        return design

    component = ground_structure.with_only_threads(present).label_connected_components()
    components = DisjointSet(range(component.max() + 1))
    for threads in reversed(removed_ropes):
        merges = [components.merge(*pair) for pair in component[ground_structure.threads[threads]].tolist()]
        present[threads] = any(merges)
    return replace(design, present=present)


def add_threads(
    space: DesignSpace, design: DesignVariables, candidates: Ints, max_count: int
) -> DesignVariables:
    """Add up to `max_count` of the absent `candidates` in order, at the minimum diameter."""
    limits, ground_structure = space.limits, space.ground_structure.with_nodes_at(design.nodes)
    present, web = design.present.copy(), space.build_web(design)
    degree = np.array(web.degree)
    min_thread_mass = ground_structure.thread_mass * (design.min_diameter / ground_structure.diameter) ** 2
    length_budget = limits.max_length - web.length
    mass_budget = min(
        limits.max_added_share * web.mass / 2 - min_thread_mass[present & space.is_added].sum(),
        limits.max_mass - min_thread_mass[present].sum(),
    )
    length = ground_structure.rest_length[candidates]
    candidates = candidates[(length >= space.min_length[candidates]) & (length <= limits.max_thread_length)]
    # A single thread of a multi-thread rope cannot be restored.
    candidates = candidates[np.bincount(space.rope_index)[space.rope_index[candidates]] == 1]
    # Add at most one thread per node: each gain estimate assumes that the others are absent.
    is_available = (degree > 0) & (degree < limits.max_degree)
    for thread in candidates[is_available[ground_structure.threads[candidates]].all(axis=1)].tolist():
        end_nodes = ground_structure.threads[thread]
        if (
            max_count == 0
            or ground_structure.rest_length[thread] > length_budget
            or min_thread_mass[thread] > mass_budget
        ):
            break
        if is_available[end_nodes].all():
            present[thread], is_available[end_nodes] = True, False
            length_budget -= ground_structure.rest_length[thread]
            mass_budget -= min_thread_mass[thread]
            max_count -= 1

    extended_design = replace(design, present=present)
    indices = np.flatnonzero(present)
    for violation in find_design_violations(space, extended_design, space.build_web(extended_design)):
        present = present.copy()
        present[indices[violation.threads]] = design.present[indices[violation.threads]]
    is_new = present & ~design.present
    return replace(
        design,
        present=present,
        target_log_diameter=np.where(is_new, np.log(design.min_diameter), design.target_log_diameter),
        diameter=np.where(is_new, design.min_diameter, design.diameter),
    )
