"""The variables Va to Vd of the paper's two synthesis methods."""

from typing import Annotated

from pydantic import Field

from webcore.parameters.base import Model

Count = Annotated[int, Field(ge=1, le=10)]


class LinkOptions(Model):
    nearest: Annotated[int, Field(ge=1, le=100)] = 6
    """Vc: number of nearest nodes that a new thread may connect to."""
    connectivity: Annotated[int, Field(ge=1, le=12)] = 4
    """Vd: maximum degree of a newly connected node."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """The same seed gives the same web."""


class NodeAddition(LinkOptions):
    new_nodes: Annotated[int, Field(ge=1, le=100_000)] = 37
    """Va: number of nodes to add."""
    extension: Annotated[float, Field(ge=0, le=2)] = 0.37
    """Vb: extension of the region for new nodes beyond the box, as a fraction of the box's length."""


class CubeComposition(LinkOptions):
    reach: Annotated[float, Field(gt=0, le=0.5)] = 0.15
    """Va: maximum distance of a selected loose end from a seam, as a fraction of the cube's length."""
    share: Annotated[float, Field(gt=0, le=1)] = 0.8
    """Vb: the fraction of those loose ends that get new threads."""
    stack: tuple[Count, Count, Count] = (2, 2, 2)
    """Cubes along each axis. A flat web uses the first two."""
