"""The sizes that Grasshopper gives to objects on its canvas."""

from collections.abc import Sequence
from typing import NamedTuple, Self

ROW_HEIGHT = 20
CHARACTER_WIDTH = 6
ICON_COLUMN_WIDTH = 30
BORDER_WIDTH = 2


class Bounds(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def center(self) -> tuple[float, float]:
        return self.left + self.width / 2, self.top + self.height / 2

    @classmethod
    def from_members(cls, members: Sequence[Bounds], margin: float = 0) -> Self:
        left, top = min(box.left for box in members) - margin, min(box.top for box in members) - margin
        right, bottom = max(box.right for box in members), max(box.bottom for box in members)
        return cls(left, top, right + margin - left, bottom + margin - top)


class Frame(NamedTuple):
    """A component: inputs, an icon at the pivot, and outputs."""

    bounds: Bounds
    pivot: tuple[float, float]
    inputs: list[Bounds]
    outputs: list[Bounds]

    @classmethod
    def from_ports(cls, inputs: Sequence[str], outputs: Sequence[str], left: float, top: float) -> Self:
        height = ROW_HEIGHT * max(len(inputs), len(outputs), 2)

        def layout_column(names: Sequence[str], start: float) -> list[Bounds]:
            width, row_height = (
                CHARACTER_WIDTH * max(map(len, names), default=0) + 6,
                height / max(len(names), 1),
            )
            return [
                Bounds(start, top + BORDER_WIDTH + row * row_height, width, row_height)
                for row in range(len(names))
            ]

        input_rows = layout_column(inputs, left + BORDER_WIDTH)
        output_rows = layout_column(outputs, input_rows[0].right + ICON_COLUMN_WIDTH)
        right = output_rows[0].right if output_rows else input_rows[0].right + ICON_COLUMN_WIDTH
        bounds = Bounds(left, top, right + BORDER_WIDTH - left, height + 2 * BORDER_WIDTH)
        return cls(
            bounds, (input_rows[0].right + ICON_COLUMN_WIDTH / 2, bounds.center[1]), input_rows, output_rows
        )
