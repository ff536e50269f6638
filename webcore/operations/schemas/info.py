"""The result model that describes a web."""

from webcore.clean.drawing import ChangeKind
from webcore.parameters.base import Model, Vector
from webcore.web.web import AnchorRule, Assumption


class PositionList(Model):
    count: int
    positions: list[Vector]
    """The first 1,000."""


class Change(PositionList):
    kind: ChangeKind
    text: str


class NearMiss(Model):
    position: Vector
    other: Vector
    gap: float


class Piece(Model):
    nodes: int
    threads: int
    anchors: int
    length: float
    position: Vector
    """One of its nodes."""
    segments: list[tuple[Vector, Vector]]
    """A sample of its threads, for display. Empty for the largest component."""


class WebInfo(Model):
    """Lengths and positions are in `units`."""

    name: str
    nodes: int
    threads: int
    struts: int = 0
    """How many of the threads are struts."""
    anchors: int
    length: float
    """Total rest length."""
    units: str | None
    """The file's unit. None if it states none."""
    anchor_rule: AnchorRule
    size: Vector
    """Of the box."""
    axes: str
    """The tested axes: two for a flat web."""
    materials: list[str]
    diameter: tuple[float, float] | None
    """Minimum and maximum. None if neither it nor the file's unit is stated."""
    assumed: list[Assumption]
    """The properties that took their default."""
    changes: list[Change]
    piece_count: int
    pieces: list[Piece]
    """The connected components that have threads, longest first, up to 1,000."""
    unconnected_points: PositionList
    """Nodes with no thread. They are kept, and carry nothing."""
    loose_ends: PositionList
    """Ends of threads that are not anchors."""
    held_ends: PositionList
    """Loose ends that the rule 'ends' anchored."""
    stray_anchor_points: PositionList
    """Points in the file that touch no thread, and so mark nothing."""
    near_miss_count: int
    near_misses: list[NearMiss]
    """The closest 1,000."""
    notes: list[str]

    def format_overview(self) -> list[str]:
        unit = self.units or "units"
        anchor_source = {"marked": " (marked)", "none": ""}.get(
            self.anchor_rule, f" (by the rule '{self.anchor_rule}')"
        )
        default_labels = dict.fromkeys(self.assumed, " (the default)")
        struts = f" (struts {self.struts:,})" if self.struts else ""
        sides = " x ".join(f"{side:.6g}" for side in self.size[: len(self.axes)])
        lines = [
            f"nodes {self.nodes:,}, threads {self.threads:,}{struts}, "
            f"anchors {self.anchors:,}{anchor_source}",
            f"length {self.length:.6g} {unit}" + ("" if self.units else " (no unit is stated: give --units)"),
            f"box {sides} {unit}, {'flat, ' * (len(self.axes) == 2)}along {self.axes}",
            f"material {', '.join(self.materials)}{default_labels.get('material', '')}",
        ]
        if self.diameter:
            sizes = " to ".join(dict.fromkeys(f"{size:.4g}" for size in self.diameter))
            lines.append(f"diameter {sizes} {unit}{default_labels.get('diameter', '')}")
        return lines


def format_position(position: Vector) -> str:
    """Round to six decimals, or to twelve if every coordinate is under 0.01."""
    decimals = 6 if max(map(abs, position)) >= 0.01 else 12
    return f"({', '.join(f'{round(value, decimals) + 0.0:.13g}' for value in position)})"
