"""Central-difference time integration, with tension-only segments, breaking, air drag and contact."""

import math
from typing import Any

import numpy as np

from webcore.arrays import Floats, IndexArray
from webcore.mechanics.backends.jit import jit_inline, jit_kernel
from webcore.mechanics.dynamics.model import (
    DIRECTION,
    LAST_CONTACT_POSITION,
    POSITION,
    SPACER_LENGTH,
    VELOCITY,
    Points,
    Segments,
    System,
)
from webcore.mechanics.elements import compute_energy_ratio, compute_force_ratio
from webcore.mechanics.solvers.blocks import (
    Vector,
    accumulate_vector,
    add_scaled,
    compute_dot,
    compute_norm,
    load_vector,
    scale_vector,
    store_vector,
    subtract_vectors,
)
from webcore.units import GRAVITY

BLOCK_STEP_COUNT = 8
"""The contact force is averaged over a block, since each point that is hit adds an impulse in one step."""
CYCLE_STEP_COUNT = 4 * BLOCK_STEP_COUNT
"""Air drag and the contact search run once per cycle."""
VISCOSITY = 0.1
"""Artificial viscosity, as a relaxation time in steps. It damps waves of the segments' own length."""
MIN_LENGTH = 1e-150


@jit_inline()
def _load_column(array: Floats, point: int) -> Vector:
    return array[0, point], array[1, point], array[2, point]


@jit_inline()
def _store_column(array: Floats, point: int, vector: Vector) -> None:
    array[0, point], array[1, point], array[2, point] = vector


@jit_inline()
def _compute_difference(array: Floats, segment: int) -> Vector:
    return subtract_vectors(_load_column(array, segment + 1), _load_column(array, segment))


@jit_inline()
def _compute_segment_energy(system: System, segment: int, elongation: float) -> float:
    segments = system.segments
    scale = segments.inverse_breaking_elongation[segment]
    ratio = compute_energy_ratio(
        system.constitutive_table, segments.table_offset[segment], elongation * scale
    )
    return float(ratio * segments.breaking_force[segment] / scale)


@jit_inline()
def _update_tensions(system: System, state: Any) -> bool:
    """Set each segment's force density. Return whether any has reached its `max_elongation`."""
    segments, positions = system.segments, system.points.positions
    tension = segments.force_density
    for segment in range(len(tension)):
        chord = _compute_difference(positions, segment)
        segments.length[segment] = math.sqrt(compute_dot(chord, chord) + MIN_LENGTH * MIN_LENGTH)
    is_linear = state.is_linear
    if not is_linear:
        for segment in range(len(tension)):
            elongation = segments.length[segment] - segments.rest_length[segment]
            tension[segment] = segments.breaking_force[segment] * compute_force_ratio(
                system.constitutive_table,
                segments.table_offset[segment],
                elongation * segments.inverse_breaking_elongation[segment],
            )
    work, excess = 0.0, 0
    for segment in range(len(tension)):
        length, stiffness = segments.length[segment], segments.stiffness[segment]
        elongation = length - segments.rest_length[segment]
        increment = elongation - segments.elongation[segment]
        elastic = stiffness * max(elongation, 0.0) if is_linear else tension[segment]
        viscous = max(min(VISCOSITY * stiffness * increment, elastic), -elastic)
        work += (viscous + segments.viscous_force[segment]) * increment
        segments.elongation[segment], segments.viscous_force[segment] = elongation, viscous
        segments.peak_elongation[segment] = max(segments.peak_elongation[segment], elongation)
        tension[segment] = (elastic + viscous) / length
        excess |= elongation >= segments.max_elongation[segment]
    state.numerical_energy += work / 2
    return excess != 0


@jit_inline()
def _break_threads(system: System, state: Any) -> None:
    """Remove every segment of each thread that has reached its `max_elongation`."""
    segments = system.segments
    for segment in range(len(segments.thread)):
        if segments.elongation[segment] >= segments.max_elongation[segment]:
            system.break_time[segments.thread[segment]] = state.time
    for segment in range(len(segments.thread)):
        if (
            segments.rest_length[segment] < SPACER_LENGTH
            and system.break_time[segments.thread[segment]] < np.inf
        ):
            state.released_energy += _compute_segment_energy(system, segment, segments.elongation[segment])
            state.broken_count += segments.thread[segment] != segments.thread[segment - 1]
            segments.rest_length[segment], segments.elongation[segment] = SPACER_LENGTH, -SPACER_LENGTH
            segments.force_density[segment] = segments.viscous_force[segment] = 0.0


@jit_inline()
def _sum_duplicates(duplicates: IndexArray, forces: Floats) -> None:
    for row in range(len(duplicates)):
        duplicate, primary = duplicates[row, 0], duplicates[row, 1]
        total = add_scaled(_load_column(forces, primary), 1.0, _load_column(forces, duplicate))
        _store_column(forces, primary, total)
    for row in range(len(duplicates)):
        _store_column(forces, duplicates[row, 0], _load_column(forces, duplicates[row, 1]))


@jit_inline()
def _assemble_forces(system: System) -> None:
    points, density = system.points, system.segments.force_density
    for left in range(len(density) - 1):
        force = (0.0, 0.0, -points.weight[left + 1])
        force = add_scaled(force, density[left + 1], _compute_difference(points.positions, left + 1))
        force = add_scaled(force, -density[left], _compute_difference(points.positions, left))
        _store_column(points.forces, left + 1, force)
    _sum_duplicates(system.duplicates, points.forces)
    for row in range(len(system.anchors)):
        reaction, peak = (
            _load_column(points.forces, system.anchors[row]),
            load_vector(system.peak_reactions, row),
        )
        if compute_dot(reaction, reaction) > compute_dot(peak, peak):
            store_vector(system.peak_reactions, row, reaction)


@jit_inline()
def _advance_points(points: Points, time_step: float, retention: float) -> None:
    for axis in range(3):
        x, v, force = points.positions[axis], points.velocities[axis], points.forces[axis]
        for point in range(len(x)):
            velocity = retention * v[point] + time_step * points.inverse_mass[point] * force[point]
            v[point] = velocity
            x[point] += time_step * velocity


@jit_inline()
def _apply_air_drag(system: System, state: Any) -> None:
    """Apply a whole cycle's impulse at once. A force that lagged the velocity would excite short waves."""
    segments, points = system.segments, system.points
    duration, forces, velocities = CYCLE_STEP_COUNT * state.time_step, points.forces, points.velocities
    previous = (0.0, 0.0, 0.0)
    for left in range(len(segments.length)):
        chord = _compute_difference(points.positions, left)
        velocity = scale_vector(
            0.5, add_scaled(_load_column(velocities, left), 1.0, _load_column(velocities, left + 1))
        )
        along = compute_dot(velocity, chord) / (compute_dot(chord, chord) + MIN_LENGTH * MIN_LENGTH)
        normal = add_scaled(velocity, -along, chord)
        current = scale_vector(-0.5 * duration * segments.drag[left], normal)
        _store_column(forces, left, add_scaled(previous, 1.0, current))
        previous = current
    _sum_duplicates(system.duplicates, forces)
    work = 0.0
    for axis in range(3):
        v, impulse = velocities[axis], forces[axis]
        for point in range(len(v)):
            change = impulse[point] * points.inverse_mass[point]
            work += points.mass[point] * change * (v[point] + change / 2)
            v[point] += change
    state.drag_energy -= work


@jit_inline()
def _find_candidates(system: System, state: Any) -> int:
    """List the points that may touch the sphere within a cycle, and return their count."""
    points, count = system.points, 0
    center, velocity = load_vector(system.impactor, POSITION), load_vector(system.impactor, VELOCITY)
    duration, speed = 1.5 * CYCLE_STEP_COUNT * state.time_step, compute_norm(velocity)
    for point in range(len(points.mass)):
        if points.contact_distance[point] > 0:
            offset = subtract_vectors(_load_column(points.positions, point), center)
            u, v, w = _load_column(points.velocities, point)
            radius = 1.1 * points.contact_distance[point] + duration * (speed + abs(u) + abs(v) + abs(w))
            if compute_dot(offset, offset) < radius * radius:
                system.candidates[count] = point
                count += 1
    return count


@jit_inline()
def _close_gap(system: System, state: Any, point: int, gap: Vector) -> Vector:
    """Move `point` by `gap` relative to the impactor, with an impulse between them. Return the impactor's."""
    points, impactor, time_step = system.points, system.impactor, state.time_step
    inverse_mass, inverse_impactor_mass = points.inverse_mass[point], 1 / state.impactor_mass
    impulse = scale_vector(1 / (time_step * (inverse_mass + inverse_impactor_mass)), gap)
    velocity = _load_column(points.velocities, point)
    # The impulse works at the mean of the relative velocities before and after the whole step.
    relative = subtract_vectors(velocity, load_vector(impactor, VELOCITY))
    relative = add_scaled(relative, -0.5 * time_step * inverse_mass, _load_column(points.forces, point))
    relative = add_scaled(relative, -0.5 * time_step * GRAVITY, (0.0, 0.0, 1.0))
    state.numerical_energy -= compute_dot(impulse, add_scaled(relative, 0.5 / time_step, gap))
    velocity = add_scaled(velocity, inverse_mass, impulse)
    position = add_scaled(_load_column(points.positions, point), time_step * inverse_mass, impulse)
    while point >= 0:
        _store_column(points.velocities, point, velocity)
        _store_column(points.positions, point, position)
        point = points.next_duplicate[point]
    return scale_vector(-1.0, impulse)


@jit_inline()
def _resolve_contact(system: System, state: Any, candidate_count: int) -> Vector:
    """Project penetrating points on the sphere, one at a time. Return the impulse on the impactor."""
    points, impactor, total = system.points, system.impactor, (0.0, 0.0, 0.0)
    is_attached = state.attachment >= 0
    for row in range(1 if is_attached else candidate_count):
        point = state.attachment if is_attached else np.int64(system.candidates[row])
        offset = subtract_vectors(_load_column(points.positions, point), load_vector(impactor, POSITION))
        squared_distance, contact_distance = compute_dot(offset, offset), points.contact_distance[point]
        if is_attached or squared_distance < contact_distance * contact_distance:
            scale = contact_distance / math.sqrt(squared_distance + MIN_LENGTH * MIN_LENGTH) - 1
            impulse = _close_gap(system, state, point, scale_vector(scale, offset))
            accumulate_vector(impactor, VELOCITY, 1 / state.impactor_mass, impulse)
            accumulate_vector(impactor, POSITION, state.time_step / state.impactor_mass, impulse)
            total = add_scaled(total, 1.0, impulse)
    return total


@jit_inline()
def _end_block(impactor: Floats, state: Any, impulse: Vector) -> None:
    """Apply the damper, which is scaled by the web's secant stiffness, and record the peaks."""
    duration, mass = BLOCK_STEP_COUNT * state.time_step, state.impactor_mass
    position, velocity = load_vector(impactor, POSITION), load_vector(impactor, VELOCITY)
    deflection = compute_dot(position, load_vector(impactor, DIRECTION))
    state.contact_force = compute_norm(impulse) / duration
    if state.contact_force > 0:
        secant = state.contact_force / max(compute_norm(position), state.min_secant_deflection)
        loss = -math.expm1(-2 * state.damping_ratio * math.sqrt(secant / mass) * duration)
        state.damping_energy += mass * compute_dot(velocity, velocity) * loss * (1 - loss / 2)
        accumulate_vector(impactor, VELOCITY, -loss, velocity)
        state.contact_force = compute_norm(add_scaled(impulse, -loss * mass, velocity)) / duration
        state.peak_force = max(state.peak_force, state.contact_force)
        state.peak_deflection = max(state.peak_deflection, deflection)
        store_vector(impactor, LAST_CONTACT_POSITION, position)


@jit_kernel()
def advance_cycles(system: System, cycle_count: int) -> None:
    """Advance by `cycle_count` cycles, or to the end of the first cycle in which a thread breaks."""
    state, impactor = system.states[0], system.impactor
    time_step, retention, broken_count = state.time_step, state.velocity_retention, state.broken_count
    for _ in range(cycle_count):
        if state.has_air_drag:
            _apply_air_drag(system, state)
        candidate_count = _find_candidates(system, state) if state.attachment < 0 else 0
        for _ in range(CYCLE_STEP_COUNT // BLOCK_STEP_COUNT):
            impulse = (0.0, 0.0, 0.0)
            for _ in range(BLOCK_STEP_COUNT):
                if _update_tensions(system, state):
                    _break_threads(system, state)
                _assemble_forces(system)
                _advance_points(system.points, time_step, retention)
                velocity = add_scaled(
                    (0.0, 0.0, -time_step * GRAVITY), retention, load_vector(impactor, VELOCITY)
                )
                store_vector(impactor, VELOCITY, velocity)
                accumulate_vector(impactor, POSITION, time_step, velocity)
                impulse = add_scaled(impulse, 1.0, _resolve_contact(system, state, candidate_count))
                state.time += time_step
            _end_block(impactor, state, impulse)
        state.step_count += CYCLE_STEP_COUNT
        if state.broken_count > broken_count:
            return


@jit_inline()
def _measure_segments(system: System, segments: Segments, lag: float) -> tuple[float, float]:
    positions, velocities = system.points.positions, system.points.velocities
    energy = utilization = 0.0
    for left in range(len(segments.length)):
        chord, rate = _compute_difference(positions, left), _compute_difference(velocities, left)
        elongation = compute_norm(add_scaled(chord, -lag, rate)) - segments.rest_length[left]
        energy += _compute_segment_energy(system, left, elongation)
        utilization = max(
            utilization, segments.peak_elongation[left] * segments.inverse_breaking_elongation[left]
        )
    return energy, utilization


@jit_kernel()
def measure_system(system: System) -> tuple[float, float, float, float, float]:
    """Return the web's kinetic, strain and potential energy at the time of its velocities, the largest
    normalized strain so far, and the farthest supported point along the impactor's direction."""
    points, lag = system.points, system.states[0].time_step / 2
    direction, kinetic, potential, depth = load_vector(system.impactor, DIRECTION), 0.0, 0.0, -np.inf
    for point in range(len(points.mass)):
        position, velocity = _load_column(points.positions, point), _load_column(points.velocities, point)
        kinetic += points.mass[point] * compute_dot(velocity, velocity) / 2
        potential += points.weight[point] * (position[2] - lag * velocity[2])
        if points.is_supported[point]:
            depth = max(depth, compute_dot(position, direction))
    strain_energy, normalized_strain = _measure_segments(system, system.segments, lag)
    return kinetic, strain_energy, potential, normalized_strain, depth
