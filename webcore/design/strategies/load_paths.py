"""A start for the strength ascent under the stretch test: a few straight paths that hold most of the mass.

A path carries its full force only as it breaks, at a strain that depends on its direction. So the strongest
design has oblique paths that break together in every axis. An ascent seldom finds them, because the anchors
fix a path's direction.

An efficiency is a strength over that of the same mass if all of it were one rope along the tested axis.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.design.evaluation import CancellationCheck
from webcore.design.initial_design import enforce_max_degree
from webcore.design.operators.shape_update import find_design_violations, move_nodes
from webcore.design.operators.size_update import project_diameters
from webcore.design.space import DesignSpace, DesignVariables
from webcore.design.strategies.path_routing import find_paths
from webcore.errors import InputError

MAX_ANCHOR_COUNT, ROUTED_PAIR_COUNT = 400, 2000
"""That many of the most efficient anchor pairs are routed, and as many that the grip test would load."""
LEADER_COUNT, REFINEMENT_COUNT, REFINEMENT_STEP = 400, 200, 0.02
PATH_MASS_FRACTION = 0.86
"""The other threads hold the rest, once they are at the least diameter and some are removed."""
SHORTFALL_PENALTY = 2.0
ADDED_PENALTIES = (0.0, 0.3, 1.0)
"""Of a path's added fraction, when paths are ranked by efficiency."""
MOVE_STEP_COUNT, SETTLING_STEP_COUNT = 8, 4


class _Bundle(NamedTuple):
    """Paths without a common node."""

    efficiency: float
    paths: Ints
    tortuosity: Floats
    """Each path's length over its chord."""
    peak_stretch: Floats
    """Per axis, 1 + the strain at the peak."""


class _BundleSearch:
    def __init__(
        self,
        space: DesignSpace,
        design: DesignVariables,
        min_grip_strength: float,
        check_cancelled: CancellationCheck,
    ) -> None:
        limits, web = space.limits, space.build_web(design)
        self.web, self.material = web, web.materials[web.material[0]]
        self.breaking_stretch = 1 + self.material.breaking_strain
        self.max_added_fraction = limits.max_added_share / PATH_MASS_FRACTION
        volume = limits.max_mass / self.material.density
        self.min_grip_efficiency = min_grip_strength * web.box.measure / (self.material.strength * volume)

        anchors = np.random.default_rng(0).permutation(np.flatnonzero(web.anchors & (web.degree > 0)))
        anchors = anchors[:MAX_ANCHOR_COUNT]
        pairs = anchors[np.column_stack(np.triu_indices(len(anchors), 1))]
        size = np.array(web.box.size[: len(web.box.axes)])
        vectors = np.diff(web.box.to_local(web.nodes)[pairs], axis=1)[:, 0, : len(size)]
        span = np.linalg.norm(vectors, axis=1).clip(min=1e-300)
        squared_cosines = (vectors / span[:, None]) ** 2
        is_at_face = np.column_stack([web.box.is_near_face(web.nodes, axis) for axis in range(len(size))])
        is_gripped = is_at_face[pairs].all(axis=1) & (np.abs(vectors) > size / 2)
        order = np.argsort(
            -(squared_cosines * self._compute_breaking_stretch(squared_cosines)).sum(axis=1), kind="stable"
        )
        order = order[span[order] > size.min() / 3]
        selected = np.union1d(
            order[:ROUTED_PAIR_COUNT], order[is_gripped[order].any(axis=1)][:ROUTED_PAIR_COUNT]
        )
        paths = find_paths(space, design, web, pairs[selected], check_cancelled)
        self.paths, routed = list(paths.values()), selected[list(paths)]
        self.squared_cosines, self.is_gripped = squared_cosines[routed], is_gripped[routed]
        self.capacity = np.pi / 4 * limits.max_diameter**2 * span[routed] / volume
        self.added_fraction = np.array([path.added_fraction for path in self.paths])
        self.node_sets = [frozenset(path.nodes.tolist()) for path in self.paths]

    def find_best_bundle(self) -> _Bundle:
        """Try the breaking strains of single paths as the peaks, and refine the best at random."""
        leaders = np.argsort(self.added_fraction, kind="stable")[:LEADER_COUNT]
        best = self._select_best([*self._compute_breaking_stretch(self.squared_cosines[leaders])])
        rng = np.random.default_rng(0)
        for _ in range(REFINEMENT_COUNT):
            factor = np.exp(rng.normal(0, REFINEMENT_STEP, len(best.peak_stretch)))
            best = max(
                best, self._select_best([best.peak_stretch * factor]), key=lambda bundle: bundle.efficiency
            )
        return best

    def _compute_breaking_stretch(self, squared_cosines: Floats) -> Floats:
        stretch = np.sqrt(1 + (self.breaking_stretch**2 - 1) / squared_cosines.clip(min=1e-12))
        return np.asarray(stretch.clip(max=1 + self.web.strain_limit))

    def _select_best(self, peak_stretches: list[Floats]) -> _Bundle:
        bundles = (
            self._build_bundle(stretch, penalty) for stretch in peak_stretches for penalty in ADDED_PENALTIES
        )
        return max(bundles, key=lambda bundle: bundle.efficiency)

    def _build_bundle(self, peak_stretch: Floats, added_penalty: float) -> _Bundle:
        """Select paths greedily: first for the grip limit, then for the stretch test."""
        peak_stretch = peak_stretch.clip(max=1 + self.web.strain_limit)
        chord_stretch = np.sqrt(1 + self.squared_cosines * (peak_stretch**2 - 1))
        # A path that would break before a peak is made longer than its chord.
        tortuosity = (chord_stretch.max(axis=1, keepdims=True) / self.breaking_stretch).clip(min=1)
        strain = (chord_stretch / tortuosity - 1).clip(max=self.material.breaking_strain)
        forces = self.material.compute_stress(strain) / self.material.strength
        forces *= self.squared_cosines * peak_stretch / (chord_stretch * tortuosity)
        efficiency, grip_efficiency = forces.mean(axis=1), (forces * self.is_gripped).mean(axis=1)
        order = np.argsort(added_penalty * self.added_fraction - efficiency, kind="stable")
        shares, used_nodes = dict[int, float](), set[int]()
        remaining_mass, grip_shortfall = PATH_MASS_FRACTION, self.min_grip_efficiency
        for is_for_grip in (True, False):
            for path in (order[grip_efficiency[order] > 0] if is_for_grip else order).tolist():
                if remaining_mass <= 0 or (is_for_grip and grip_shortfall <= 0):
                    break
                if used_nodes.isdisjoint(self.node_sets[path]):
                    used_nodes |= self.node_sets[path]
                    shares[path] = min(self.capacity[path], remaining_mass)
                    remaining_mass -= shares[path]
                    grip_shortfall -= shares[path] * grip_efficiency[path]
        paths, mass = np.array(list(shares)), np.array(list(shares.values()))
        added_excess = mass @ (self.added_fraction[paths] - self.max_added_fraction)
        penalty = SHORTFALL_PENALTY * (max(grip_shortfall, 0) + max(added_excess, 0))
        return _Bundle(float(mass @ efficiency[paths] - penalty), paths, tortuosity[paths, 0], peak_stretch)


def allows_path_design(space: DesignSpace) -> bool:
    """The estimates assume one material, and the opening guard would prevent the moves."""
    limits = space.limits
    is_uniform = len(np.unique(limits.original.material)) == 1
    return is_uniform and {"resize", "move"} <= limits.edits and not space.opening_guard


def build_path_design(
    space: DesignSpace, design: DesignVariables, min_grip_strength: float, check_cancelled: CancellationCheck
) -> DesignVariables | None:
    """Return `design` with the best paths straightened and enlarged, or None if there are none."""
    search = _BundleSearch(space, design, min_grip_strength, check_cancelled)
    if not search.paths:
        return None
    bundle = search.find_best_bundle()
    paths = [search.paths[index] for index in bundle.paths]
    threads = np.concatenate([path.threads for path in paths])
    is_on_path = np.isin(space.rope_index, space.rope_index[threads])
    try:
        design = enforce_max_degree(space, replace(design, present=design.present | is_on_path), is_on_path)
    except InputError:
        return None
    nodes = np.concatenate([path.nodes for path in paths])
    targets = np.vstack(
        [
            _bend_path(path.positions, design.nodes[path.nodes], tortuosity)
            for path, tortuosity in zip(paths, bundle.tortuosity, strict=True)
        ]
    )
    for remaining_steps in range(MOVE_STEP_COUNT, -SETTLING_STEP_COUNT, -1):
        target = design.nodes.copy()
        target[nodes] += (targets - target[nodes]) / max(remaining_steps, 1)
        design = move_nodes(space, design, target)
    if find_design_violations(space, design, space.build_web(design)):
        return None
    log_diameter = np.log(np.where(is_on_path, space.limits.max_diameter, design.min_diameter))
    return project_diameters(space, design, log_diameter, space.limits.max_mass)


def _bend_path(straight: Floats, drawn: Floats, tortuosity: float) -> Floats:
    """Move the `straight` positions towards the `drawn` ones until the path has `tortuosity`."""
    positions = straight + np.linspace(0, 1, 100)[:, None, None] * (drawn - straight)
    length = np.linalg.norm(np.diff(positions, axis=1), axis=2).sum(axis=1)
    return np.asarray(positions[np.searchsorted(length, tortuosity * length[0]).clip(max=len(length) - 1)])
