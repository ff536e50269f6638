"""A search's constraints, with defaults resolved for one web."""

from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Self, get_args

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.design.extent import ExtentReference
from webcore.design.stock import PRINTED_MATERIALS, count_diameters, list_standard_diameters, merge_diameters
from webcore.design.tautness import is_taut_form
from webcore.errors import InputError
from webcore.geometry.proximity import ClosePairs, Segments, find_nearest_segment_points
from webcore.geometry.volumes import ConvexRegion
from webcore.mechanics.loading.loads import SNAP_DISTANCE
from webcore.parameters.base import Point
from webcore.parameters.constraints import Constraints, Volume
from webcore.parameters.export import PRINT_DIAMETER
from webcore.parameters.optimization import PAPER_METHODS, Edit, Optimization
from webcore.parameters.simulation import Simulation
from webcore.web import Web

PRINT_CLEARANCE = 0.4e-3
MAX_THINNING, MAX_THICKENING = 2, 4
MAX_LOAD_TEST_THINNING, MAX_LOAD_TEST_THICKENING = 10, 100
MAX_SHORTENING = 3
MIN_POINT_LOAD_RATIO, MIN_VOLUME_RATIO, MAX_DIAMETER_COUNT, MAX_OPENING_RATIO = 0.95, 0.9, 5, 1.1
"""The default guards of a web that is not of silk."""
ROUNDING_TOLERANCE = 1e-9
"""A value within this relative tolerance of its limit satisfies it."""


@dataclass(frozen=True, eq=False)
class ResolvedConstraints:
    """SI units. An inactive limit is 0 or infinite."""

    original: Web
    constraints: Constraints
    edits: frozenset[Edit]
    keeps_taut: bool
    """The original is form-found with every thread taut, and so must each design be taut."""
    max_mass: float
    max_length: float
    min_diameter: float
    max_diameter: float
    stock: Floats
    """The explicit stock, or else the standard sizes if `max_diameter_count` applies."""
    max_diameter_count: float
    min_point_load_ratio: float
    min_volume_ratio: float
    max_opening_ratio: float
    min_thread_length: float
    max_thread_length: float
    max_degree: float
    max_move: float
    max_added_share: float
    min_grip_ratio: float
    min_safety_factor: float
    clearance: float
    stay_in: ConvexRegion | None
    keep_clear: tuple[ConvexRegion, ...]
    locked_threads: Mask
    fixed_nodes: Mask

    @property
    def joint_length(self) -> float:
        """The nodes of a shorter thread form one joint, within which `clearance` does not apply."""
        min_diameter = self.min_diameter if "resize" in self.edits else float(self.original.diameter.min())
        return min_diameter + max(min_diameter, self.clearance)

    @cached_property
    def extent(self) -> ExtentReference:
        return ExtentReference.from_web(self.original)

    def find_close_pairs(self, web: Web, max_diameter: float) -> ClosePairs:
        """Return the thread pairs that would violate `clearance` if both had `max_diameter`."""
        margin = np.full(len(web.threads), (self.clearance + max_diameter) / 2)
        return Segments(web.nodes, web.threads, margin).find_close_pairs(self.joint_length)

    @classmethod
    def from_options(cls, web: Web, options: Optimization) -> Self:
        """The default mass and grip limits apply only to the guided search under a strain test."""
        constraints, is_guided = options.constraints, options.method not in PAPER_METHODS
        is_load_test = options.simulation.test == "load"
        has_default_limits = is_guided and not is_load_test
        keeps_taut = is_guided and is_taut_form(web)
        edits = frozenset(options.edits or (("resize",) if is_load_test or keeps_taut else get_args(Edit)))
        is_resizable, is_locked = is_guided and "resize" in edits, _find_locked_threads(web, constraints)
        min_diameter, max_diameter, stock = _resolve_diameter_range(
            web, constraints, is_resizable, is_load_test
        )
        max_diameter_count = _resolve_diameter_count(web, constraints, is_resizable, is_locked)
        if is_resizable and max_diameter_count < inf and not len(stock):
            stock = _build_standard_stock(web, constraints, min_diameter, max_diameter)
            min_diameter, max_diameter = float(stock[0]), float(stock[-1])
        median_length = float(np.median(web.rest_length))
        min_length = constraints.min_thread_length or (median_length / MAX_SHORTENING if is_guided else 0.0)
        max_length = constraints.max_thread_length or (_compute_max_rest_length(web) if is_guided else inf)
        if constraints.min_thread_length and min_length > max_length:
            raise InputError(
                f"min_thread_length is more than the greatest thread length, {max_length:.4g} m.",
                "min_thread_length",
            )
        return cls(
            original=web,
            constraints=constraints,
            edits=edits,
            keeps_taut=keeps_taut,
            max_mass=constraints.max_mass or (web.mass if has_default_limits else inf),
            max_length=constraints.max_length or inf,
            min_diameter=min_diameter,
            max_diameter=max_diameter,
            stock=stock,
            max_diameter_count=max_diameter_count,
            min_point_load_ratio=0.0
            if is_load_test
            else _resolve_guard(web, constraints.min_point_load_ratio, MIN_POINT_LOAD_RATIO),
            min_volume_ratio=_resolve_guard(web, constraints.min_volume_ratio, MIN_VOLUME_RATIO),
            max_opening_ratio=_resolve_opening_ratio(web, options),
            min_thread_length=min(min_length, max_length / MAX_SHORTENING)
            if not constraints.min_thread_length
            else min_length,
            max_thread_length=max_length,
            max_degree=constraints.max_degree or (max(int(web.degree.max()), 4) if is_guided else inf),
            max_move=float(np.median(web.chord)) if constraints.max_move is None else constraints.max_move,
            max_added_share=constraints.max_added_share,
            min_grip_ratio=constraints.min_grip_ratio if has_default_limits else 0.0,
            min_safety_factor=options.get_min_safety_factor(),
            clearance=constraints.clearance or (PRINT_CLEARANCE if constraints.preset == "print" else 0.0),
            stay_in=_build_region(constraints.stay_in, "stay_in") if constraints.stay_in else None,
            keep_clear=tuple(_build_region(volume, "keep_clear") for volume in constraints.keep_clear),
            locked_threads=is_locked,
            fixed_nodes=_find_fixed_nodes(web, options, is_locked),
        )


def is_silk(web: Web) -> bool:
    names = {web.materials[index].name.lower() for index in np.unique(web.material)}
    return all(name in ("dragline", "viscid") or "silk" in name for name in names)


def compute_rope_indices(web: Web, constraints: Constraints) -> Ints:
    """Return the index of each thread's rope: the group that is resized and removed together."""
    if not constraints.whole_ropes:
        return np.arange(len(web.threads))
    rope_keys = np.column_stack([web.curve, web.material, web.diameter])
    return np.unique(rope_keys, axis=0, return_inverse=True)[1].ravel()


def find_nearest_thread(web: Web, point: Point) -> tuple[int, Floats]:
    """The index of the thread nearest to `point`, and its nearest point."""
    starts, ends = web.nodes[web.threads.T]
    nearest = find_nearest_segment_points(starts, ends, np.array(point))
    thread = int(np.linalg.norm(nearest - point, axis=1).argmin())
    return thread, nearest[thread]


def find_point_load_nodes(web: Web, simulation: Simulation) -> Mask:
    """The nodes that cannot move without moving a point load: its node, or both ends of its thread."""
    is_loaded = np.zeros(len(web.nodes), dtype=bool)
    for case in simulation.cases:
        for load in case.points:
            thread, point = find_nearest_thread(web, load.at)
            nodes = web.threads[thread]
            is_near = np.linalg.norm(web.nodes[nodes] - point, axis=1) <= SNAP_DISTANCE * max(web.box.size)
            is_loaded[nodes[is_near] if is_near.any() else nodes] = True
    return is_loaded


def _build_region(volume: Volume, field: str) -> ConvexRegion:
    return ConvexRegion.from_points(volume.points, volume.radius, field)


def _compute_max_rest_length(web: Web) -> float:
    """The rest length of a prestressed thread approaches its chord as its diameter grows."""
    return float(np.where(web.has_prestress_force, web.chord, web.rest_length).max())


def _resolve_guard(web: Web, explicit_limit: float | None, default_limit: float) -> float:
    if explicit_limit is not None:
        return explicit_limit
    return 0.0 if is_silk(web) else default_limit


def _resolve_opening_ratio(web: Web, options: Optimization) -> float:
    """Node addition retains every thread, so it cannot widen an opening."""
    ratio = options.constraints.max_opening_ratio
    if ratio and ratio < 1:
        raise InputError(
            f"max_opening_ratio is {ratio:g}. It must be at least 1, or 0 for any size.", "max_opening_ratio"
        )
    if ratio and options.method == "cube-composition":
        raise InputError(
            "cube-composition builds a new web, so max_opening_ratio has nothing to compare.",
            "max_opening_ratio",
        )
    return _resolve_guard(web, ratio, MAX_OPENING_RATIO) or inf


def _resolve_diameter_count(web: Web, constraints: Constraints, is_resizable: bool, is_locked: Mask) -> float:
    """The default allows for the diameters that the search cannot change."""
    default_count = max(MAX_DIAMETER_COUNT, count_diameters(web.diameter[is_locked])) if is_resizable else 0
    return _resolve_guard(web, constraints.max_diameter_count, default_count) or inf


def _build_standard_stock(
    web: Web, constraints: Constraints, min_diameter: float, max_diameter: float
) -> Floats:
    """Add the explicit bounds, and the original's diameters if they are few, since those are available."""
    is_printed = constraints.preset == "print" or web.materials[web.material[0]].name in PRINTED_MATERIALS
    available = np.array([size for size in (constraints.min_diameter, constraints.max_diameter) if size])
    if count_diameters(web.diameter) <= MAX_DIAMETER_COUNT:
        available = merge_diameters(web.diameter, available)
    stock = _clip_stock(
        merge_diameters(available, list_standard_diameters(is_printed)), min_diameter, max_diameter
    )
    return stock if len(stock) else np.array([min_diameter])


def _clip_stock(stock: Floats, min_diameter: float, max_diameter: float) -> Floats:
    return stock[
        (stock >= min_diameter * (1 - ROUNDING_TOLERANCE))
        & (stock <= max_diameter * (1 + ROUNDING_TOLERANCE))
    ]


def _resolve_diameter_range(
    web: Web, constraints: Constraints, is_resizable: bool, is_load_test: bool
) -> tuple[float, float, Floats]:
    min_diameter = constraints.min_diameter or (PRINT_DIAMETER if constraints.preset == "print" else 0.0)
    max_diameter = constraints.max_diameter or inf
    if min_diameter > max_diameter:
        raise InputError(
            f"The least diameter, {min_diameter:g} m, is more than max_diameter.", "min_diameter"
        )
    stock = _clip_stock(np.unique(constraints.stock), min_diameter, max_diameter)
    if len(stock):
        return float(stock[0]), float(stock[-1]), stock
    if constraints.stock:
        raise InputError("No stock size lies between the least and the greatest diameter.", "stock")
    if is_resizable:
        thinning, thickening = (
            (MAX_LOAD_TEST_THINNING, MAX_LOAD_TEST_THICKENING)
            if is_load_test
            else (MAX_THINNING, MAX_THICKENING)
        )
        min_diameter = min_diameter or min(float(web.diameter.min()), max_diameter) / thinning
        max_diameter = constraints.max_diameter or max(float(web.diameter.max()), min_diameter) * thickening
    return min_diameter, max_diameter, stock


def _find_locked_threads(web: Web, constraints: Constraints) -> Mask:
    is_locked = _build_lock_mask(constraints.locked_threads, len(web.threads), "thread")
    for point in constraints.locked_threads_at:
        is_locked[find_nearest_thread(web, point)[0]] = True
    rope = compute_rope_indices(web, constraints)
    return np.isin(rope, rope[is_locked])


def _find_fixed_nodes(web: Web, options: Optimization, locked_threads: Mask) -> Mask:
    constraints = options.constraints
    is_fixed = _build_lock_mask(constraints.locked_nodes, len(web.nodes), "node") | web.anchors
    is_fixed[web.threads[locked_threads]] = True
    for point in constraints.locked_nodes_at:
        is_fixed[np.where(web.degree > 0, np.linalg.norm(web.nodes - point, axis=1), inf).argmin()] = True
    return is_fixed | find_point_load_nodes(web, options.simulation)


def _build_lock_mask(indices: tuple[int, ...], count: int, kind: str) -> Mask:
    if indices and max(indices) >= count:
        raise InputError(
            f"There is no {kind} {max(indices)} to lock: the {kind}s are 0 to {count - 1}.", f"locked_{kind}s"
        )
    return np.isin(np.arange(count), indices)
