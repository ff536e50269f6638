"""Small drawings, in millimetres times a scale."""

from tests.ghpython.driver import build_curve


def build_grid(rope_count=3, side_length=400.0, scale=1.0):
    """Whole ropes that cross, with loose ends all round."""
    offsets = [scale * side_length * (rope + 1) / (rope_count + 1) for rope in range(rope_count)]
    along_x = [build_curve((0, offset, 0), (scale * side_length, offset, 0)) for offset in offsets]
    return along_x + [build_curve((offset, 0, 0), (offset, scale * side_length, 0)) for offset in offsets]


def build_hanging_v():
    """Two threads of 500 mm that hang 300 mm below their anchors."""
    return [build_curve((-400, 0, 0), (0, 0, -300)), build_curve((0, 0, -300), (400, 0, 0))]
