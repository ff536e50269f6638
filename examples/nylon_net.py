"""Does a 6 m nylon net hold 150 kg, and can it be lighter? The steps of docs/tutorials/nylon-net.md.

python examples/nylon_net.py DIRECTORY
"""

import base64
import shlex
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import rhino3dm

from webcore.cli.main import run_command
from webcore.storage import Output

RADIUS = 3000
ANCHOR_COUNT = 12
RING_RADII = range(400, 2801, 400)

LOAD_ARGUMENTS = "--test load --load 150kg"
STEPS = (
    "info sketch.3dm --positions 1",
    "view sketch.3dm --no-show",
    "convert sketch.3dm net.3dm --layers Spokes --layers Rings --tolerance 5mm --material nylon "
    "--diameter 16mm",
    f"simulate net.3dm {LOAD_ARGUMENTS} --out check",
    f"optimize net.3dm {LOAD_ARGUMENTS} --stock 8mm 10mm 11mm 12mm 14mm "
    "--max-sag 0.7m --evaluations 40 --out lighter",
    "convert lighter/design-01 cuts.csv --format cutlist --end-allowance 400mm",
)
DROP_STEPS = (
    "impact net.3dm --mass 100kg --drop-height 2m",
    f"optimize net.3dm {LOAD_ARGUMENTS} --stock 10mm 12mm 14mm 16mm 18mm --drop-mass 100kg --drop-height 2m "
    "--drop-at 0 0 0 --max-drop-clearance 0.75m --max-deceleration 20g --evaluations 20 --out jump",
)


def write_sketch(path: Path) -> None:
    """Write a model in mm with typical drawing errors: an overshoot, a gap and a duplicate."""
    model = rhino3dm.File3dm()
    model.Settings.ModelUnitSystem = rhino3dm.UnitSystem.Millimeters
    model.Settings.ModelAbsoluteTolerance = 0.01
    layers = ["Spokes", "Rings", "Anchors", "Frame"]
    for name in layers:
        layer = rhino3dm.Layer()
        layer.Name = name
        model.Layers.Add(layer)

    def create_attributes(layer: str, name: str = "") -> rhino3dm.ObjectAttributes:
        attributes = rhino3dm.ObjectAttributes()
        attributes.LayerIndex, attributes.Name = layers.index(layer), name
        return attributes

    def create_point(radius: float, spoke: int) -> rhino3dm.Point3d:
        angle = 2 * np.pi * spoke / ANCHOR_COUNT
        return rhino3dm.Point3d(radius * np.cos(angle), radius * np.sin(angle), 0)

    def create_ring_points(radius: float) -> list[rhino3dm.Point3d]:
        return [create_point(radius, spoke) for spoke in range(ANCHOR_COUNT + 1)]

    model.Objects.AddCurve(
        rhino3dm.PolylineCurve(create_ring_points(RADIUS + 200)), create_attributes("Frame")
    )
    for spoke in range(ANCHOR_COUNT):
        model.Objects.AddPoint(create_point(RADIUS, spoke), create_attributes("Anchors"))
    for spoke in range(ANCHOR_COUNT // 2):
        overshoot = 40 if spoke == 1 else 0
        ends = create_point(RADIUS + overshoot, spoke), create_point(-RADIUS, spoke)
        model.Objects.AddLine(*ends, create_attributes("Spokes", f"spoke {spoke + 1}"))
    for ring_number, radius in enumerate(RING_RADII, 1):
        corners = create_ring_points(radius)
        if ring_number == 5:
            corners[-1].Y -= 3
        for _ in range(2 if ring_number == 3 else 1):
            model.Objects.AddCurve(
                rhino3dm.PolylineCurve(corners), create_attributes("Rings", f"ring {ring_number}")
            )
    options = rhino3dm.File3dmWriteOptions()
    options.Version = 7
    Output.for_file(path).write_file(base64.b64decode(model.Encode(options)))


def main(directory: Path, steps: tuple[str, ...] = STEPS + DROP_STEPS) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    write_sketch(directory / "sketch.3dm")
    with chdir(directory):
        for step in steps:
            print(f"\n$ webcore {step}", flush=True)
            if status := run_command(shlex.split(step)):
                sys.exit(status)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "nylon-net"))
