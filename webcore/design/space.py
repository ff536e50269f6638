"""The design space of the guided search."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.design.constraints import ROUNDING_TOLERANCE, ResolvedConstraints, compute_rope_indices
from webcore.design.openings import CONSTRAINT_NAME, OpeningGuard
from webcore.design.violations import compute_geometric_violations
from webcore.generators import edits
from webcore.web import Web

CANDIDATE_NEIGHBOR_COUNT = 24
"""A candidate thread links a node to one of this many nearest neighbors."""


@dataclass(frozen=True, eq=False)
class DesignVariables:
    """One design. Thread arrays are indexed by ground-structure thread."""

    nodes: Floats
    present: Mask
    target_log_diameter: Floats
    """The log of the diameter before it is rounded to a stock size."""
    diameter: Floats
    min_diameter: Floats
    """`DesignSpace.min_diameter`, or more where the point-load guard requires it."""


@dataclass(frozen=True, eq=False)
class DesignSpace:
    limits: ResolvedConstraints
    ground_structure: Web
    """The original's threads, then every thread that may be added."""
    opening_guard: OpeningGuard | None = None
    """None if openings are unlimited, or if only diameters change."""

    @classmethod
    def from_constraints(cls, limits: ResolvedConstraints) -> Self:
        web = limits.original
        if "add" not in limits.edits or limits.max_added_share == 0:
            return cls(limits, web)
        return cls(
            limits,
            edits.add_straight_threads(
                web, edits.find_candidate_threads(web, CANDIDATE_NEIGHBOR_COUNT, limits.max_thread_length)
            ),
        )

    @cached_property
    def is_added(self) -> Mask:
        return np.arange(len(self.ground_structure.threads)) >= len(self.limits.original.threads)

    @cached_property
    def rope_index(self) -> Ints:
        original_ropes = compute_rope_indices(self.limits.original, self.limits.constraints)
        return np.append(original_ropes, original_ropes.max() + 1 + np.arange(self.is_added.sum()))

    @cached_property
    def locked(self) -> Mask:
        return np.append(self.limits.locked_threads, np.zeros(self.is_added.sum(), dtype=bool))

    @cached_property
    def keeps_diameter(self) -> Mask:
        return self.locked | ("resize" not in self.limits.edits)

    @cached_property
    def min_diameter(self) -> Floats:
        return np.where(self.keeps_diameter, self.ground_structure.diameter, self.limits.min_diameter)

    @cached_property
    def min_length(self) -> Floats:
        """The default minimum length does not apply to original threads that are already shorter."""
        default_length = np.full(len(self.ground_structure.threads), self.limits.min_thread_length)
        if self.limits.constraints.min_thread_length:
            return default_length
        return np.where(
            self.is_added, default_length, np.minimum(default_length, self.ground_structure.rest_length)
        )

    @cached_property
    def original_variables(self) -> DesignVariables:
        return DesignVariables(
            self.ground_structure.nodes,
            ~self.is_added,
            np.log(self.ground_structure.diameter),
            self.ground_structure.diameter,
            self.min_diameter,
        )

    def build_web(self, design: DesignVariables) -> Web:
        """Build the web of the present threads, in ground-structure order. Node indices do not change."""
        original, present = self.limits.original, design.present
        if np.array_equal(present, ~self.is_added) and np.array_equal(design.nodes, original.nodes):
            return original.with_diameter(design.diameter[present])
        retained_web = original.with_only_threads(present[~self.is_added]).with_nodes_at(design.nodes)
        web = edits.add_straight_threads(
            retained_web, self.ground_structure.threads[present & self.is_added], 1.0
        )
        return web.with_diameter(design.diameter[present])

    def compute_violations(self, design: DesignVariables) -> dict[str, float]:
        """Return the relative violation of each violated constraint that needs no simulation."""
        web, guard = self.build_web(design), self.opening_guard
        violations = compute_geometric_violations(web, self.limits, int(design.present[self.is_added].sum()))
        if guard and (excess := guard.compute_excess(web)):
            violations[CONSTRAINT_NAME] = excess
        return violations

    def sum_by_rope(self, values: Floats, present: Mask) -> Floats:
        """For each present thread, the sum of `values` over its rope."""
        rope = self.rope_index[present]
        return np.asarray(np.bincount(rope, values)[rope], dtype=np.float64)

    def max_by_rope(self, values: Floats, present: Mask) -> Floats:
        """For each present thread, the maximum of `values` over its rope."""
        rope = self.rope_index[present]
        maxima = np.full(rope.max() + 1, -np.inf)
        np.maximum.at(maxima, rope, values)
        return maxima[rope]

    def round_up_diameters(self, diameter: Floats) -> Floats:
        """Return the least allowed diameter of each thread that is at least `diameter`, or the greatest."""
        diameter = diameter.clip(self.limits.min_diameter, self.limits.max_diameter)
        if len(stock := self.limits.stock):
            diameter = stock[np.searchsorted(stock, diameter * (1 - ROUNDING_TOLERANCE))]
        return np.where(self.keeps_diameter, self.min_diameter, diameter)


class DesignSpaceStrategy:
    """Base class of the strategies whose variables are `DesignVariables`."""

    def __init__(self, space: DesignSpace) -> None:
        self.space = space

    def decode_variables(self, variables: dict[str, Any]) -> DesignVariables:
        return DesignVariables(**{field.name: variables[field.name] for field in fields(DesignVariables)})

    def build_web(self, variables: dict[str, Any]) -> Web:
        return self.space.build_web(self.decode_variables(variables))

    def describe_changes(self, variables: dict[str, Any]) -> dict[str, Any]:
        present, is_added = variables["present"], self.space.is_added
        guard = self.space.opening_guard
        return {
            "opening_ratio": guard.compute_ratio(self.build_web(variables)) if guard else None,
            "added_threads": int((present & is_added).sum()),
            "removed_threads": int((~present & ~is_added).sum()),
        }
