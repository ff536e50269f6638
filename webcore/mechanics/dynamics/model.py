"""The arrays on which the explicit integrator works. Units are SI.

Threads are subdivided and laid end to end in chains, so that segment `i` joins points `i` and `i + 1` and
the main loops have no indirect access. A junction has a point in every chain that passes it: the first is its
primary point, and the others are duplicates that move identically. A spacer, which is a segment that is
always slack, precedes and follows each chain.
"""

from typing import NamedTuple

import numpy as np

from webcore.arrays import Float32Array, Floats, IndexArray, Ints, Mask

SPACER_LENGTH = 1e30
"""The rest length of a spacer, and of a broken thread's segments."""

STATE = np.dtype(
    [
        ("time_step", np.float64),
        ("velocity_retention", np.float64),  # per step; under 1 only while settling
        ("has_air_drag", np.bool_),
        ("is_linear", np.bool_),  # every stress-strain curve is a straight line
        ("impactor_mass", np.float64),
        ("damping_ratio", np.float64),
        ("min_secant_deflection", np.float64),
        ("attachment", np.int64),  # the point that carries a point mass; -1 for a sphere
        ("time", np.float64),
        ("step_count", np.int64),
        ("broken_count", np.int64),
        ("contact_force", np.float64),  # the mean over the last block of steps
        ("peak_force", np.float64),  # since the caller last reset it
        ("peak_deflection", np.float64),  # in contact
        ("released_energy", np.float64),
        ("drag_energy", np.float64),
        ("damping_energy", np.float64),
        ("numerical_energy", np.float64),  # of inelastic contact and artificial viscosity
    ],
    align=True,
)

POSITION, VELOCITY, DIRECTION, LAST_CONTACT_POSITION = range(4)
"""The rows of `System.impactor`."""


class Segments(NamedTuple):
    """Each array has one entry fewer than there are points."""

    rest_length: Floats
    stiffness: Floats
    """N/m: the largest tangent stiffness before the thread breaks."""
    max_elongation: Floats
    """m: the thread breaks here."""
    breaking_force: Floats
    inverse_breaking_elongation: Floats
    table_offset: IndexArray
    """The scales and the material's first row in `System.constitutive_table`."""
    thread: Ints
    """-1 for a spacer."""
    drag: Floats
    """N s/m, normal to the segment."""
    elongation: Floats
    peak_elongation: Floats
    viscous_force: Floats
    length: Floats
    force_density: Floats
    """Tension over length."""


class Points(NamedTuple):
    positions: Floats
    velocities: Floats
    forces: Floats
    """(3, point_count). Velocities lag half a step behind positions."""
    inverse_mass: Floats
    """Of the whole junction; 0 for an anchor."""
    mass: Floats
    weight: Floats
    """Of the whole junction on its primary point; 0 on a duplicate."""
    contact_distance: Floats
    """From the sphere's center; 0 where there is no contact."""
    next_duplicate: Ints
    """A linked list from each primary point; -1 ends it."""
    is_supported: Mask
    """Whether intact threads join the point to an anchor."""


class System(NamedTuple):
    segments: Segments
    points: Points
    duplicates: IndexArray
    """(duplicate_count, 2): each duplicate and its primary point."""
    anchors: IndexArray
    """Their primary points."""
    peak_reactions: Floats
    """(anchor_count, 3): the largest force on each anchor."""
    break_time: Floats
    """(thread_count,): infinite for an intact thread."""
    constitutive_table: Float32Array
    impactor: Floats
    """(4, 3). Positions are relative to its center at first contact."""
    candidates: IndexArray
    """Scratch space for the points near the sphere."""
    states: np.ndarray
    """One record of `STATE`."""
