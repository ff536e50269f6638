"""The 24 by 24 icons, drawn from strokes."""

import struct
import zlib
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

ICON_SIZE = 24
INK, BLUE, RED, GREEN, AMBER, WHITE = "262b33", "1f6fd0", "d9342b", "23934d", "f0a01e", "ffffff"


class Stroke(NamedTuple):
    """Polylines as `x,y x,y; x,y ...`. A single point is a dot."""

    color: str
    width: float
    paths: str


def _draw_web(color: str = INK) -> Stroke:
    spokes = "12,2 12,22; 3,7 21,17; 3,17 21,7"
    return Stroke(color, 1.2, f"{spokes}; 12,5 18,8.5 18,15.5 12,19 6,15.5 6,8.5 12,5")


def _draw_badge(color: str, mark: str) -> list[Stroke]:
    return [Stroke(WHITE, 13, "17.5,17.5"), Stroke(color, 11.5, "17.5,17.5"), Stroke(WHITE, 1.6, mark)]


_AXES = Stroke(INK, 1.4, "3,2 3,21 22,21")
_TRAY = Stroke(INK, 2, "3,15 3,21 21,21 21,15")

ICONS: dict[str, list[Stroke]] = {
    "server": [
        Stroke(INK, 5.5, "5,5 19,5; 5,12 19,12; 5,19 19,19"),
        Stroke(WHITE, 1, "11,5 19,5; 11,12 19,12; 11,19 19,19"),
        Stroke("4be07f", 3, "6,5; 6,12; 6,19"),
    ],
    "material": [
        Stroke(INK, 7, "4.5,19.5 19.5,4.5"),
        Stroke("9cc4f2", 5, "4.5,19.5 19.5,4.5"),
        Stroke(INK, 1, "4,16 11,17; 8,12 15,13; 12,8 19,9; 16,4 21,5"),
    ],
    "web": [_draw_web(), Stroke(BLUE, 4, "12,2.2; 12,21.8; 3,7; 21,17; 3,17; 21,7")],
    "import_web": [_TRAY, Stroke(BLUE, 2.6, "12,3 12,16; 7,11 12,16 17,11")],
    "generate": [
        _draw_web(),
        *_draw_badge(BLUE, "17.5,14 17.5,21; 14.5,15.7 20.5,19.3; 14.5,19.3 20.5,15.7"),
    ],
    "deconstruct": [
        Stroke(INK, 1.8, "10,7 5.5,15; 14,7 18.5,15; 8,19.5 16,19.5"),
        Stroke(BLUE, 4.6, "12,3.2; 3.2,19.5; 20.8,19.5"),
    ],
    "installation": [
        Stroke(
            BLUE, 1.1, "8,4.5 10,10 4.5,14; 10,10 15,13 19.5,9; 15,13 12,19.5; 10,10 16,4.5; 15,13 19.5,16"
        ),
        Stroke(INK, 1.5, "2,2 8,4.5 16,4.5 22,2 19.5,9 19.5,16 22,22 12,19.5 2,22 4.5,14 2,2"),
        Stroke(BLUE, 3.6, "2.5,2.5; 21.5,2.5; 21.5,21.5; 2.5,21.5"),
    ],
    "find_form": [
        Stroke(BLUE, 1.1, "9.5,6 9.5,18; 14.5,6 14.5,18; 6,9.5 18,9.5; 6,14.5 18,14.5"),
        Stroke(INK, 1.7, "2,2 8,5.5 16,5.5 22,2 18.5,8 18.5,16 22,22 16,18.5 8,18.5 2,22 5.5,16 5.5,8 2,2"),
        Stroke(RED, 3.6, "2.5,2.5; 21.5,2.5; 21.5,21.5; 2.5,21.5"),
    ],
    "check": [_draw_web(), *_draw_badge(GREEN, "14.6,17.7 16.8,20 20.5,15.3")],
    "test": [
        Stroke(INK, 1.2, "8,4 16,12 8,20; 16,4 8,12 16,20"),
        Stroke(INK, 1.8, "8,3 8,21; 16,3 16,21"),
        Stroke(RED, 1.8, "6,12 1.2,12; 4,9 1.2,12 4,15; 18,12 22.8,12; 20,9 22.8,12 20,15"),
    ],
    "predict": [
        _draw_web(),
        Stroke(WHITE, 6, "18,3 11,13 18,12 12,22"),
        Stroke(AMBER, 3, "18,3 11,13 18,12 12,21.5"),
    ],
    "simulate": [_AXES, Stroke(RED, 2, "4,20 8,17 11,10 13,4 14,12 17,9 18,16 21,15")],
    "modes": [
        Stroke(INK, 1.0, "2,12 5,17 7,18 9,17 15,7 17,6 19,7 22,12"),
        Stroke(BLUE, 2, "2,12 5,7 7,6 9,7 15,17 17,18 19,17 22,12"),
        Stroke(RED, 4, "2.5,12; 21.5,12"),
    ],
    "inspect_state": [
        Stroke(BLUE, 1.6, "4,6 10,10 5,15"),
        Stroke(RED, 1.8, "10,10 17,8"),
        Stroke(
            INK, 1.6, "10,2 14,3.1 16.9,6 18,10 16.9,14 14,16.9 10,18 6,16.9 3.1,14 2,10 3.1,6 6,3.1 10,2"
        ),
        Stroke(INK, 3.2, "16.5,16.5 21.5,21.5"),
    ],
    "impact": [
        Stroke(INK, 1.6, "2,11 8,19.5 12,21 16,19.5 22,11"),
        Stroke(RED, 9, "12,15"),
        Stroke(BLUE, 1.4, "9,3 9,8; 12,1.5 12,8; 15,3 15,8"),
    ],
    "add_nodes": [_draw_web(), *_draw_badge(GREEN, "17.5,14.3 17.5,20.7; 14.3,17.5 20.7,17.5")],
    "compose_cubes": [
        Stroke(
            INK,
            1.4,
            "2.5,2.5 9.5,2.5 9.5,9.5 2.5,9.5 2.5,2.5; 14.5,14.5 21.5,14.5 21.5,21.5 14.5,21.5 14.5,14.5",
        ),
        Stroke(
            BLUE,
            1.4,
            "14.5,2.5 21.5,2.5 21.5,9.5 14.5,9.5 14.5,2.5; 2.5,14.5 9.5,14.5 9.5,21.5 2.5,21.5 2.5,14.5",
        ),
        Stroke(GREEN, 1.8, "8,6 16,6; 8,18 16,18; 6,8 6,16; 18,8 18,16"),
    ],
    "constraints": [
        Stroke(INK, 2.2, "7.5,11 7.5,6 9.5,3 14.5,3 16.5,6 16.5,11"),
        Stroke(AMBER, 6, "7,13.5 17,13.5 17,19 7,19 7,13.5; 8,16 16,16"),
        Stroke(INK, 2.4, "12,14.5 12,18"),
    ],
    "optimize": [
        _AXES,
        Stroke("8a93a0", 2.6, "7,12; 11,16; 7,17.5"),
        Stroke(GREEN, 4, "7,4; 13,6; 17.5,10.5; 20,16.5"),
    ],
    "propose": [
        Stroke("8a93a0", 1.2, "4,4 12,9 20,4; 4,14 12,9 20,14"),
        Stroke(BLUE, 3, "4,4 12,9 20,14"),
        Stroke(INK, 1.4, "3,20 21,20"),
        Stroke(GREEN, 6, "14,20"),
    ],
    "pick_design": [
        _AXES,
        Stroke("8a93a0", 3.4, "7,4; 20.5,16.5"),
        Stroke(GREEN, 11, "14,9"),
        Stroke(WHITE, 7.5, "14,9"),
        Stroke(GREEN, 4.5, "14,9"),
    ],
    "bake": [
        Stroke(INK, 13.5, "9,10; 15,10; 10,15; 15,14.5"),
        Stroke(WHITE, 11.3, "9,10; 15,10; 10,15; 15,14.5"),
        Stroke(AMBER, 8, "12,12"),
    ],
    "export": [_TRAY, Stroke(GREEN, 2.6, "12,16 12,3; 7,8 12,3 17,8")],
    "orb": [_draw_web(BLUE)],
    "hypar": [Stroke(BLUE, 1.4, "2,6 12,15 22,6 13,20 2,6; 7,10.5 17.5,13; 17,10.5 7.5,13")],
    "net": [Stroke(BLUE, 1.2, "2,7 22,7; 2,12 22,12; 2,17 22,17; 7,2 7,22; 12,2 12,22; 17,2 17,22")],
}


@cache
def render_icon(key: str) -> bytes:
    """A PNG file."""
    centers = np.arange(ICON_SIZE) + 0.5
    pixels = centers + 1j * centers[:, None]
    rgba = np.zeros((ICON_SIZE, ICON_SIZE, 4))
    for color, width, paths in ICONS[key]:
        distance = np.full(pixels.shape, np.inf)
        for path in paths.split(";"):
            points = [complex(*map(float, point.split(","))) for point in path.split()]
            for start, end in pairwise([points[0], *points]):
                t = ((pixels - start) / (end - start or 1)).real.clip(0, 1)
                distance = np.minimum(distance, np.abs(pixels - start - t * (end - start)))
        coverage = (width / 2 + 0.5 - distance).clip(0, 1)[..., None]
        rgba += coverage * (np.array([*bytes.fromhex(color), 255]) - rgba)
    rgba[..., :3] /= np.maximum(rgba[..., 3:] / 255, 1e-9)
    return _encode_png(b"".join(b"\0" + row.tobytes() for row in rgba.round().astype(np.uint8)))


def _encode_png(rows: bytes) -> bytes:
    """Uncompressed, so that the bytes do not depend on the zlib version."""
    header = struct.pack(">2I5B", ICON_SIZE, ICON_SIZE, 8, 6, 0, 0, 0)
    sections = (b"IHDR" + header, b"IDAT" + zlib.compress(rows, 0), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(section) - 4) + section + struct.pack(">I", zlib.crc32(section))
        for section in sections
    )
