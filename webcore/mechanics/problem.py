"""What a back end receives and returns for one failure path."""

from collections.abc import Sequence
from typing import NamedTuple

from webcore.arrays import Floats
from webcore.mechanics.model import ModelMapping
from webcore.mechanics.step_control import StepControl


class FailureProblem(NamedTuple):
    mapping: ModelMapping
    displacement_rate: Floats
    """(node_count, 3), m per unit control parameter, in the web's numbering."""
    stops: Sequence[float]
    """Increasing control parameters at which the path has a point. It ends at the last."""
    control: StepControl


class PathRecord(NamedTuple):
    """A failure path in the model's units and the web's numbering."""

    events: Floats
    """(event_count, 3): the control parameter, the generalized force, and the broken thread or -1."""
    max_strain: Floats
    """(thread_count,), normalized."""
    peak_strain: Floats
    """(thread_count,), normalized, at the peak force."""
    released_energy: float
    is_complete: bool
    """False if no thread could carry load any more before the last stop."""
