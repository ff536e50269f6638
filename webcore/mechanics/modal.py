"""Small vibrations about the static equilibrium under prestress and self-weight."""

from dataclasses import dataclass, replace

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.errors import InputError
from webcore.mechanics.lanczos import find_lowest_eigenpairs
from webcore.mechanics.linearization import LinearModel, build_elements
from webcore.mechanics.load_test import run_load_test
from webcore.mechanics.loading.connectivity import find_attached_threads
from webcore.mechanics.loading.warmup import compile_load_solver
from webcore.mechanics.loose_ends import hang_loose_ends
from webcore.mechanics.results import State
from webcore.mechanics.subdivision import subdivide_threads
from webcore.mechanics.warmup import compile_once
from webcore.parameters.modal import ModalAnalysis
from webcore.parameters.simulation import Simulation
from webcore.progress import Progress, ignore_progress
from webcore.units import GRAVITY
from webcore.web import Web

MAX_PHASE = 0.45
"""Radians of the highest mode's transverse wave in one segment."""
MAX_ANGLE = 0.1
"""Radians through which self-weight should turn one segment."""
MAX_WEIGHT_RATIO = 1 / 3
"""Of a segment's weight to its peak tension."""
MAX_SAG_SEGMENT_COUNT = 24
MAX_GROWTH = 4
"""A coarse model overestimates its frequencies, so one pass multiplies a segment count by at most this."""
MAX_REFINEMENT_COUNT = 4
MAX_SEGMENT_COUNT = 400_000
MIN_END_TENSION = 1e-3
"""Of a thread's peak tension, so that a loose end, which has none, does not seem to turn."""
MIN_TENSION = 1e-9
"""Of the breaking force: less is rounding error."""
MAX_SLACK_MASS = 0.5


@dataclass(frozen=True, eq=False)
class Modes:
    """Mode shapes on the web's nodes, followed by the nodes that subdivision added."""

    frequencies: Floats
    """(mode_count,), Hz, ascending."""
    shapes: Floats
    """(mode_count, node_count, 3), scaled to a largest displacement of 1."""
    effective_mass: Floats
    """(mode_count, 3), kg: the mass that each mode moves when the anchors shake along x, y or z."""
    positions: Floats
    """(node_count, 3), m, in equilibrium."""
    segments: Ints
    """(segment_count, 2): the node indices of each taut segment."""
    segment_threads: Ints
    """(segment_count,): its thread in the web."""
    slack_threads: Mask
    """(thread_count,): threads that add no stiffness, because they are slack or no anchor holds them."""


def compile_modal_solver(progress: Progress) -> None:
    """Compile the kernels, or load them from Numba's cache, before anything is timed."""

    def run_example() -> None:
        rope = Web.build([[0, 0, 0], [1, 0, 0]], [[0, 1]], diameter=0.01, anchors=[0, 1], rest_length=[0.99])
        find_modes(rope.with_material("nylon"), ModalAnalysis(count=1))

    compile_load_solver(progress, has_moving_load=False)
    compile_once("modal solver", progress, run_example)


def find_modes(web: Web, options: ModalAnalysis, progress: Progress = ignore_progress) -> Modes:
    """Subdivide the threads until they resolve their own sag, and the highest requested mode."""
    thread_count = len(web.threads)
    counts, state = np.ones(thread_count, np.int64), _solve_statics(web, options, progress)
    taut = _find_taut_threads(web, state)
    _require_tension(web, taut, options)
    weight = GRAVITY * web.thread_mass * options.self_weight
    is_divisible = taut & ~web.is_strut
    tension = np.where(is_divisible, state.tension, np.inf)
    required = np.ceil(np.minimum(weight / tension / MAX_ANGLE, MAX_SAG_SEGMENT_COUNT)).astype(np.int64)
    if 0 < is_divisible.sum() < 4 * options.count:
        required = np.maximum(required, -(-4 * options.count // is_divisible.sum()) * is_divisible)
    # The tension falls linearly with height along a thread, which slows a transverse wave.
    min_tension = np.maximum(tension - weight * _compute_slope_sines(web, state), tension / 10)
    transit_times = np.sqrt(web.thread_mass * web.rest_length * (1 + state.strain.clip(min=0)) / min_tension)
    while True:
        counts = np.maximum(counts, required)
        model, source, model_state = _subdivide_web(web, state, counts, is_divisible, options, progress)
        modes = _solve_modes(model, source, model_state, taut, options, progress)
        if modes is None:
            if not is_divisible.any():
                raise InputError(f"The struts have fewer than {options.count} modes.", "count")
            required = counts * (1 + is_divisible)
            continue
        phases = 2 * np.pi * modes.frequencies[-1] * transit_times
        if (phases <= 1.1 * MAX_PHASE * counts).all():
            return modes
        required = np.minimum(np.ceil(phases / MAX_PHASE), MAX_GROWTH * counts).astype(np.int64)


def _subdivide_web(
    web: Web, state: State, counts: Ints, is_divisible: Mask, options: ModalAnalysis, progress: Progress
) -> tuple[Web, Ints, State]:
    """Split threads into `counts` segments, and then again where their tension is low, as in a deep sag.

    Return that web, each segment's thread, and its equilibrium.
    """
    source = np.arange(len(counts))
    for _ in range(1 + MAX_REFINEMENT_COUNT):
        if counts.sum() > MAX_SEGMENT_COUNT:
            raise InputError(
                f"{options.count} modes need {counts.sum():,} segments; the limit is {MAX_SEGMENT_COUNT:,}. "
                "Request fewer modes.",
                "count",
            )
        if counts.max() > 1:
            web, parents = subdivide_threads(web, counts)
            source, state = source[parents], _solve_statics(web, options, progress)
        counts = np.where(is_divisible[source] & options.self_weight, _count_sag_segments(web, state), 1)
        if counts.max() == 1:
            break
    return web, source, state


def _count_sag_segments(web: Web, state: State) -> Ints:
    """Return how many segments resolve each thread's changes in direction and tension under its weight."""
    weight, tension = GRAVITY * web.thread_mass, np.maximum(state.tension, MIN_TENSION * web.breaking_force)
    sines = _compute_slope_sines(web, state)
    lower_tension = np.maximum(tension - weight * sines, MIN_END_TENSION * tension)
    # The weight and the two end forces form a triangle.
    angles = 2 * np.arcsin(np.minimum(weight / 2 * np.sqrt((1 - sines**2) / (tension * lower_tension)), 1))
    counts = np.maximum(angles / MAX_ANGLE, weight / tension / MAX_WEIGHT_RATIO)
    # A tension of 0 is below the solver's tolerance, so shorter segments would not resolve it.
    return np.asarray(np.rint(counts * (state.tension > 0)).clip(1, MAX_GROWTH), np.int64)


def _compute_slope_sines(web: Web, state: State) -> Floats:
    """Return the difference in height between each thread's ends, over its stretched length."""
    heights = np.abs(np.diff(state.positions[web.threads, 2])[:, 0])
    return np.asarray(np.minimum(heights / (web.rest_length * (1 + state.strain.clip(min=0))), 1))


def _solve_statics(web: Web, options: ModalAnalysis, progress: Progress) -> State:
    simulation = Simulation(test="load", self_weight=options.self_weight, joint_efficiency=1)
    result = run_load_test(web, simulation, progress)
    if result.changes:
        raise InputError(f"The web has no modes in its drawn shape. {result.changes[0].description}")
    if result.safety_factor < 1:
        raise InputError(f"Thread {result.utilisation.argmax()} breaks at rest, so the web has no modes.")
    state = result.cases[0].state
    if options.self_weight:
        return hang_loose_ends(web, state)
    strain = (web.chord / web.rest_length - 1) / web.get_material_property("breaking_strain")
    has_prestress = (np.where(web.is_strut, np.abs(strain), strain) > MIN_TENSION).any()
    # Without prestress, every force is a residue of the solver's slack force.
    return state if has_prestress else replace(state, tension=np.zeros_like(state.tension))


def _find_taut_threads(web: Web, state: State) -> Mask:
    return find_attached_threads(web, web.is_strut | (state.tension > MIN_TENSION * web.breaking_force))


def _require_tension(web: Web, taut: Mask, options: ModalAnalysis) -> None:
    attached = find_attached_threads(web, np.ones_like(taut))
    slack_fraction = web.thread_mass[attached & ~taut].sum() / web.thread_mass[attached].sum()
    if slack_fraction > MAX_SLACK_MASS:
        raise InputError(
            f"The web is slack: {slack_fraction:.0%} of its mass is in threads without tension, "
            f"which have no natural frequency. {_describe_remedy(options)}"
        )


def _describe_remedy(options: ModalAnalysis) -> str:
    return "Give the threads a pretension" + ("." if options.self_weight else ", or include self-weight.")


def _solve_modes(
    model: Web, source: Ints, state: State, taut: Mask, options: ModalAnalysis, progress: Progress
) -> Modes | None:
    """None if `model` has too few nodes for the requested count."""
    elements = build_elements(model, state, taut[source], options.self_weight)
    free = (
        np.bincount(elements.connectivity[elements.is_taut].ravel(), minlength=len(model.nodes)) > 0
    ) & ~model.anchors
    if 3 * free.sum() < options.count:
        return None
    linear_model = LinearModel(elements, free, model.anchors, progress)
    if model.has_struts and not linear_model.is_regular:
        raise InputError(
            "The web is slack: a strut can turn with no restoring force, so it has no natural frequency. "
            + _describe_remedy(options)
        )
    eigenvalues, vectors = find_lowest_eigenpairs(linear_model, options.count, progress)
    free_shapes = np.ascontiguousarray(vectors.T).reshape(options.count, -1, 3)
    shapes = np.zeros((options.count, len(free), 3))
    amplitudes = np.sqrt(np.einsum("mnk,mnk->mn", free_shapes, free_shapes).max(axis=1))
    shapes[:, linear_model.nodes] = free_shapes / amplitudes[:, None, None]
    return Modes(
        frequencies=np.sqrt(eigenvalues) / (2 * np.pi),
        shapes=shapes,
        effective_mass=(linear_model.node_mass @ free_shapes) ** 2,
        positions=state.positions,
        segments=elements.connectivity[elements.is_taut],
        segment_threads=source[elements.threads[elements.is_taut]],
        slack_threads=~taut,
    )
