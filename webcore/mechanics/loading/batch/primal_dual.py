"""A primal-dual Newton method with one factor for each lane, for webs in which many threads go slack.

The law of a sagging bar is tension - slack = straight tension, with slack * tension^2 = sag tension^3.
Tension and slack are iterated beside the displacements and kept positive, as in an interior-point method.
Full steps then converge in about ten iterations, also from a distant start.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from webcore.mechanics.backends.cpu.simd import LANE_COUNT, load_vec16, store_vec16
from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline
from webcore.mechanics.loading.batch.assembly import (
    add_bar_force,
    add_part_force,
    build_stiffness,
    compute_whole_mask,
    count_parts,
    get_curve,
    get_difference,
    get_part_difference,
    measure_chord,
    measure_part,
    reset_residual,
)
from webcore.mechanics.loading.batch.bar import measure_strain
from webcore.mechanics.loading.batch.condensation import (
    add_series_stiffnesses,
    condense_residual,
    solve_offsets,
)
from webcore.mechanics.loading.batch.minimization import take_step
from webcore.mechanics.loading.batch.model import ACTIVE, CHANGE, IMBALANCE, STEP, Bars, Lanes
from webcore.mechanics.loading.model import System
from webcore.mechanics.loading.sweep import Samples
from webcore.mechanics.solvers.blocks import Vector, compute_dot, compute_square, scale_vector, store_matrix
from webcore.mechanics.solvers.cholesky import factorize_rows, solve_factorized

MAX_ITERATION_COUNT = 30
STRICT_FACTOR, STRICT_ITERATION_COUNT = 0.2, 16
"""A small imbalance can leave a rope slack that should be taut, so the tolerance is tighter at first.
Rounding may keep a stiff web from reaching that."""
MAX_CHANGE = 0.02
"""Of a tension, in the last step."""
START_TENSION = 0.3
"""Every bar's first tension, and its first slack unless it is compressed."""
MIN_RATIO = 0.15
"""A step leaves at least this fraction of a bar's tension and slack."""
MIN_TENSION = 3e-4
"""In a bar's transverse stiffness, so that the matrix can be factorized in single precision."""
MIN_DUAL = 1e-9


class LinearBar(NamedTuple):
    """A bar's law, linearized about its chord and its duals. Each field is a scalar or a `vec16`."""

    length: Any
    force: Any
    slack: Any
    """The two duals after a step that keeps the length."""
    straight_stiffness: Any
    axial_stiffness: Any
    transverse_stiffness: Any


@jit_inline(fastmath=STRICT_MATH)
def _linearize_law(
    system: System,
    bars: Bars,
    thread: int,
    fraction: float,
    chord: Any,
    excess: Any,
    tension: Any,
    slack: Any,
) -> LinearBar:
    """For `fraction` of `thread`. The duals select the segment of its curve: by the strain, steps cycle."""
    knots, first_knot, end_knot = get_curve(system, bars, thread)
    area, rest_length = bars.area[thread], fraction * bars.rest_length[thread]
    length, strain = measure_strain(rest_length, compute_square(chord), excess)
    stress, modulus = knots[first_knot, 1] * strain, knots[first_knot, 1] + 0.0 * strain
    knot_stress, knot_modulus = 0.0, 0.0
    for knot in range(first_knot + 1, end_knot):
        knot_modulus += knots[knot - 1, 1]
        knot_stress += knot_modulus * (knots[knot, 0] - knots[knot - 1, 0])
        added = knots[knot, 1] * min(max(1e20 * (tension - slack - area * knot_stress), 0.0), 1.0)
        stress, modulus = stress + added * (strain - knots[knot, 0]), modulus + added
    straight, stiffness = area * stress, area / rest_length * modulus
    # The cube of a sag tension scales with `fraction` to the power 3 x `SAG_EXPONENT`.
    required_slack = fraction * fraction * bars.sag_tension[thread] ** 3 / (tension * tension)
    derivative = tension / (tension + slack + required_slack)
    force = tension + derivative * (straight - tension + required_slack)
    transverse = max(tension, MIN_TENSION) / length
    return LinearBar(length, force, force - straight, stiffness, stiffness * derivative, transverse)


@jit_inline(fastmath=STRICT_MATH)
def _linearize_bar(system: System, bars: Bars, lanes: Lanes, thread: int) -> tuple[LinearBar, Any]:
    chord, excess = measure_chord(system, bars, lanes, thread)
    tension, slack = load_vec16(lanes.duals.tension, thread), load_vec16(lanes.duals.slack, thread)
    return _linearize_law(system, bars, thread, 1.0, chord, excess, tension, slack), chord


@jit_inline(fastmath=STRICT_MATH)
def _linearize_part(
    system: System, bars: Bars, lanes: Lanes, samples: Samples, lane: int, side: int
) -> tuple[LinearBar, Vector]:
    thread, index = samples.threads[lanes.samples[lane]], (len(bars.excess) + side, lane)
    chord, excess, fraction = measure_part(system, bars, lanes, samples, lane, side)
    tension, slack = lanes.duals.tension[index], lanes.duals.slack[index]
    return _linearize_law(system, bars, thread, fraction, chord, excess, tension, slack), chord


@jit_inline(fastmath=STRICT_MATH)
def _build_tangent(bar: LinearBar, chord: Any, weight: Any) -> tuple[Any, Any]:
    """The force density and the stiffness matrix, times `weight`."""
    per_length = 1.0 / bar.length
    axial_density = max(bar.axial_stiffness - bar.transverse_stiffness, 0.0) * per_length * per_length
    stiffness = build_stiffness(chord, weight * bar.transverse_stiffness, weight * axial_density)
    return weight * bar.force * per_length, stiffness


@jit_inline(fastmath=STRICT_MATH)
def _advance_duals(bar: LinearBar, chord: Any, step: Any, tension: Any, slack: Any) -> tuple[Any, Any]:
    """The tension and slack after `step` is added to `chord`. The tension includes the transverse force."""
    elongation = compute_dot(step, chord) / bar.length
    axial = max(bar.force + bar.axial_stiffness * elongation, 0.0)
    transverse_square = max(compute_square(step) - elongation * elongation, 0.0) * bar.transverse_stiffness
    force = math.sqrt(axial * axial + transverse_square * bar.transverse_stiffness)
    new_slack = bar.slack + (bar.axial_stiffness - bar.straight_stiffness) * elongation
    return max(force, MIN_RATIO * tension + MIN_DUAL), max(new_slack, MIN_RATIO * slack + MIN_DUAL)


@jit_inline(fastmath=STRICT_MATH)
def _start_duals(system: System, bars: Bars, lanes: Lanes) -> None:
    for index in range(len(lanes.duals.tension)):
        store_vec16(lanes.duals.tension, index, START_TENSION)
        store_vec16(lanes.duals.slack, index, START_TENSION)
    for thread in range(len(bars.excess)):
        bar = _linearize_bar(system, bars, lanes, thread)[0]
        store_vec16(lanes.duals.slack, thread, START_TENSION + max(bar.slack - bar.force, 0.0))


@jit_inline(fastmath=STRICT_MATH)
def _assemble_system(system: System, bars: Bars, lanes: Lanes, samples: Samples, force: Vector) -> None:
    """Replace the residual by the right-hand side of the next step, and set the stiffnesses."""
    reset_residual(system, bars, lanes, samples, force)
    for thread in range(len(bars.excess)):
        if system.threads.active[thread]:
            bar, chord = _linearize_bar(system, bars, lanes, thread)
            density, stiffness = _build_tangent(bar, chord, compute_whole_mask(lanes, thread))
            add_bar_force(system, lanes, thread, density, chord)
            store_matrix(lanes.duals.stiffness, thread, stiffness)
    for lane in range(LANE_COUNT):
        for side in range(count_parts(lanes, lane)):
            part, part_chord = _linearize_part(system, bars, lanes, samples, lane, side)
            part_density, part_stiffness = _build_tangent(part, part_chord, 1.0)
            add_part_force(system, lanes, samples, lane, side, scale_vector(part_density, part_chord))
            store_matrix(lanes.part_stiffness, 2 * lane + side, part_stiffness)
    add_series_stiffnesses(lanes, lanes.duals.stiffness)


@jit_inline(fastmath=STRICT_MATH)
def _update_duals(system: System, bars: Bars, lanes: Lanes, samples: Samples) -> None:
    tensions, slacks = lanes.duals.tension, lanes.duals.slack
    for thread in range(len(bars.excess)):
        if system.threads.active[thread]:
            bar, chord = _linearize_bar(system, bars, lanes, thread)
            step = get_difference(system, lanes.direction, thread)
            tension, slack = _advance_duals(
                bar, chord, step, load_vec16(tensions, thread), load_vec16(slacks, thread)
            )
            store_vec16(tensions, thread, tension)
            store_vec16(slacks, thread, slack)
    for lane in range(LANE_COUNT):
        for side in range(count_parts(lanes, lane)):
            part, part_chord = _linearize_part(system, bars, lanes, samples, lane, side)
            part_step = get_part_difference(system, lanes.direction, samples, lanes, lane, side)
            index = len(bars.excess) + side, lane
            tensions[index], slacks[index] = _advance_duals(
                part, part_chord, part_step, tensions[index], slacks[index]
            )


@jit_inline(fastmath=STRICT_MATH)
def solve_primal_dual(system: System, bars: Bars, lanes: Lanes, samples: Samples, force: Vector) -> int:
    """Solve the ACTIVE lanes, and return the iteration count. A lane that does not converge stays ACTIVE."""
    scalars, duals = lanes.scalars, lanes.duals
    _start_duals(system, bars, lanes)
    for iteration in range(MAX_ITERATION_COUNT):
        _assemble_system(system, bars, lanes, samples, force)
        factorize_rows(duals.factor, system.adjacency, duals.stiffness, np.int64(0), np.int64(1 << 62))
        condense_residual(system, lanes, samples, lanes.direction)
        solve_factorized(duals.factor, lanes.direction)
        solve_offsets(system, lanes, samples, lanes.direction)
        _update_duals(system, bars, lanes, samples)
        store_vec16(scalars, STEP, load_vec16(scalars, ACTIVE))
        take_step(system, bars, lanes, samples, force)
        active_count = 0
        tolerance = bars.tolerance * (STRICT_FACTOR if iteration < STRICT_ITERATION_COUNT else 1.0)
        for lane in range(LANE_COUNT):
            if scalars[CHANGE, lane] <= MAX_CHANGE**2 and scalars[IMBALANCE, lane] <= tolerance**2:
                scalars[ACTIVE, lane] = 0
            active_count += scalars[ACTIVE, lane] > 0
        if not active_count:
            return iteration + 1
    return MAX_ITERATION_COUNT
