"""Converts a back end's record of a failure path to SI units."""

import numpy as np

from webcore.arrays import Float32Array, Floats, Ints
from webcore.mechanics.backends.jit import STRICT_MATH, jit_kernel
from webcore.mechanics.constitutive import ROWS_PER_MATERIAL
from webcore.mechanics.elements import compute_force_ratio
from webcore.mechanics.problem import FailureProblem, PathRecord
from webcore.mechanics.results import FailurePath

ROUNDING_THRESHOLD = 1e-9
"""Forces below this fraction of the peak force are set to zero."""
NOISE_STRAIN = 1e-4
"""If no thread reaches this normalized strain, the web carried no load."""


def build_failure_path(problem: FailureProblem, record: PathRecord, reference_length: float) -> FailurePath:
    """The force is dW/d(control parameter) over `reference_length`. The result reuses `record`'s arrays."""
    mapping = problem.mapping
    events = record.events if len(record.events) else np.array([(0.0, 0, -1), (problem.stops[-1], 0, -1)])
    energy_scale = mapping.force_scale * mapping.length_scale
    control_parameter, force, broken_threads, break_parameter, work = _convert_record(
        events,
        record.max_strain,
        record.peak_strain,
        record.is_complete,
        energy_scale / reference_length,
        mapping.constitutive_table,
        mapping.web.material,
        mapping.breaking_force,
        mapping.breaking_strain,
    )
    return FailurePath(
        travel=control_parameter,
        force=force,
        broken_threads=broken_threads,
        break_travel=break_parameter,
        energy=work * reference_length,
        released=record.released_energy * energy_scale,
        peak_tension=record.peak_strain,
        greatest_strain=record.max_strain,
    )


@jit_kernel(allocates=True, fastmath=STRICT_MATH)
def _convert_record(
    events: Floats,
    max_strain: Floats,
    peak_strain: Floats,
    is_complete: bool,
    force_scale: float,
    table: Float32Array,
    material: Ints,
    breaking_force: Floats,
    breaking_strain: Floats,
) -> tuple[Floats, Floats, Ints, Floats, float]:
    """Return the control parameter, the force, the broken threads, their control parameters and the area
    under the curve. In place, `max_strain` becomes a strain and `peak_strain` a tension.
    """
    is_unloaded = True
    for thread in range(len(material)):
        is_unloaded &= max_strain[thread] < NOISE_STRAIN
        max_strain[thread] = min(max_strain[thread], 1.0) * breaking_strain[thread]
        force_ratio = compute_force_ratio(table, material[thread] * ROWS_PER_MATERIAL, peak_strain[thread])
        peak_strain[thread] = min(force_ratio, 1.0) * breaking_force[thread]
    count, break_count, peak_force, area = len(events), 0, 0.0, 0.0
    for event in range(count):
        peak_force = max(peak_force, events[event, 1])
    control_parameter, force = np.empty(count), np.empty(count)
    broken_threads, break_parameter = np.empty(count, np.int64), np.empty(count)
    for event in range(count):
        is_zero = is_unloaded if is_complete else event == count - 1
        is_zero |= events[event, 1] < ROUNDING_THRESHOLD * peak_force
        control_parameter[event] = events[event, 0]
        force[event] = 0.0 if is_zero else events[event, 1] * force_scale
        if event:
            area += (events[event, 0] - events[event - 1, 0]) * (force[event] + force[event - 1]) / 2
        if events[event, 2] >= 0:
            broken_threads[break_count], break_parameter[break_count] = events[event, 2], events[event, 0]
            break_count += 1
    return control_parameter, force, broken_threads[:break_count], break_parameter[:break_count], area
