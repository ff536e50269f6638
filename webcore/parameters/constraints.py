"""Constraints of a design search."""

from typing import Annotated, Literal

from pydantic import Field

from webcore.parameters.base import Acceleration, Force, Length, Mass, Model, Point

PositiveLength = Annotated[Length, Field(gt=0)]
Index = Annotated[int, Field(ge=0, lt=2**31)]


class Volume(Model):
    """Two opposite corners of a box, the convex hull of more points, or a ball around one point."""

    points: Annotated[tuple[Point, ...], Field(min_length=1, max_length=10_000)]
    """Coplanar points are an outline, extruded infinitely along its normal."""
    radius: Annotated[Length, Field(ge=0)] = 0.0
    """The ball's radius, or a margin around the other shapes."""


class Constraints(Model):
    preset: Literal["print"] | None = None
    """print: the grip test, struts of at least 0.8 mm, and 0.4 mm between them."""
    max_mass: Annotated[Mass, Field(gt=0)] | None = None
    """Mass budget, such as 12kg. Default: the original's; none under the load test or the paper's methods."""
    max_length: PositiveLength | None = None
    """Budget for the total length of thread."""
    min_diameter: PositiveLength | None = None
    """Default: half the original's thinnest thread."""
    max_diameter: PositiveLength | None = None
    """Default: four times the original's thickest thread."""
    stock: Annotated[tuple[PositiveLength, ...], Field(max_length=200)] = ()
    """The only diameters to use, such as 4mm 6mm 8mm."""
    min_thread_length: PositiveLength | None = None
    """Default: a third of the median length, or the thread's own length if that is shorter."""
    max_thread_length: PositiveLength | None = None
    """Default: the original's longest."""
    max_degree: Annotated[int, Field(ge=2, le=100)] | None = None
    """Maximum thread count at a node. Default: the original's maximum, and at least 4."""
    max_move: Annotated[Length, Field(ge=0)] | None = None
    """Maximum displacement of a free node. Default: the median thread length."""
    max_added_share: Annotated[float, Field(ge=0, le=1)] = 0.2
    """Maximum fraction of a design's mass in added threads."""
    max_removed_share: Annotated[float, Field(ge=0, lt=1)] = 0.35
    """Maximum fraction of the original's thread length that is removed."""
    min_grip_ratio: Annotated[float, Field(ge=0)] = 1.0
    """Minimum grip-test strength, as a multiple of the original's. 0 disables this constraint."""
    min_point_load_ratio: Annotated[float, Field(ge=0, le=100)] | None = None
    """Minimum capacity under a point load at its worst position, as a multiple of the original's.
    Default: 0.95, or 0 for silk, which disables it. Under the load test, the stated loads replace it."""
    min_volume_ratio: Annotated[float, Field(ge=0, le=1)] | None = None
    """Minimum filled volume, or area if flat, as a fraction of the original's. Default: 0.9; 0 for silk."""
    max_diameter_count: Annotated[int, Field(ge=0, le=200)] | None = None
    """Maximum number of diameters, from stock or else standard sizes. 0 allows any diameters.
    Default: 5; 0 for silk."""
    max_opening_ratio: Annotated[float, Field(ge=0, le=100)] | None = None
    """Maximum size of each opening, as a multiple of its size in the original: at least 1, or 0 for any size.
    Default: 1.1; 0 for silk."""
    whole_ropes: bool = True
    """A rope drawn as one curve keeps one diameter, and is removed whole or not at all."""
    locked_threads: tuple[Index, ...] = ()
    """Indices of threads that keep their diameter and their end nodes."""
    locked_nodes: tuple[Index, ...] = ()
    """Indices of nodes that do not move."""
    locked_threads_at: tuple[Point, ...] = ()
    """Points: the thread nearest to each is locked."""
    locked_nodes_at: tuple[Point, ...] = ()
    """Points: the node nearest to each is locked."""
    stay_in: Volume | None = None
    """A region that every thread stays in, besides the box."""
    keep_clear: Annotated[tuple[Volume, ...], Field(max_length=200)] = ()
    """Volumes that no thread may cross."""
    clearance: PositiveLength | None = None
    """Minimum distance between threads that share no node."""
    min_safety_factor: Annotated[float, Field(gt=0)] | None = None
    """Load test: in every load case, after the joint efficiency. Default: 5 with a moving load, else 2."""
    max_sag: PositiveLength | None = None
    """Load test: in every load case."""
    max_reaction: Annotated[Force, Field(gt=0)] | None = None
    """Load test: on any one anchor, in every load case."""
    drop_mass: Annotated[Mass, Field(gt=0)] | None = None
    """Load test: the mass, such as 100kg, of a drop that every design must also catch."""
    drop_height: Annotated[Length, Field(ge=0)] | None = None
    """The height of its free fall, such as 2m."""
    drop_at: Point | None = None
    """Where it falls. Default: the worst of a spread of points."""
    impactor_diameter: Annotated[Length, Field(ge=0)] | None = None
    """The diameter of the dropped sphere, or 0 for a point mass that stays on a thread. Default: 0.5m."""
    min_drop_safety_factor: Annotated[float, Field(ge=1)] | None = None
    """At the drop's peak tensions, after the joint efficiency. Default: 2."""
    max_drop_clearance: PositiveLength | None = None
    """The free space below the net as drawn, within which the drop must be stopped."""
    max_deceleration: Annotated[Acceleration, Field(gt=0)] | None = None
    """Of the dropped mass, such as 15g."""
