"""What a file states about form finding, which a `Web` does not hold."""

from collections.abc import Sequence
from dataclasses import dataclass

from webcore.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class StatedTargets:
    """One value for each curve of the file."""

    source_curve: Ints
    """(thread_count,): the index of each thread in the other arrays."""
    prestrain: Floats
    """Along the drawn arc. A web holds only the strain of the chord, which is less for a curved thread."""
    force_density: Floats
    """N/m, or 0."""
    layer: Sequence[str | None]
