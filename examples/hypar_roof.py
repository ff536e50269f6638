"""A cable-net roof, from a sketch to a checked cut list. The steps of docs/tutorials/hypar-roof.md.

python examples/hypar_roof.py DIRECTORY
"""

import base64
import json
import shlex
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import rhino3dm

from webcore.cli.main import run_command
from webcore.storage import Output

SPAN, RISE, CELL_COUNT = 10, 4, 10

CASES = [
    {"name": "snow", "areas": [{"pressure": "0.5kN/m2"}]},
    {"name": "wind", "areas": [{"pressure": "0.6kN/m2", "normal": True, "direction": [0, 0, 1]}]},
    {"name": "factored snow", "combination": {"snow": 1.5}, "self_weight_factor": 1.35},
    {"name": "factored wind", "combination": {"wind": 1.5}},
]
STEPS = (
    "form-find sketch.3dm --material steel --diameter 12mm --layer-diameter Edge 32mm "
    "--prestress 5kN --layer-prestress Edge 80kN --out roof.3dm --report form.html",
    "simulate roof.3dm --test load --cases cases.json --joint-efficiency 0.9 --out check",
    "convert roof.3dm cuts.csv --format cutlist --end-allowance 250mm",
)


def write_sketch(path: Path) -> None:
    """Write a model in m: straight lines on the layers Edge and Mesh, and a point on each corner."""
    model = rhino3dm.File3dm()
    model.Settings.ModelUnitSystem = rhino3dm.UnitSystem.Meters
    for name in ("Mesh", "Edge"):
        layer = rhino3dm.Layer()
        layer.Name = name
        model.Layers.Add(layer)

    def create_point(u: float, v: float) -> rhino3dm.Point3d:
        return rhino3dm.Point3d(SPAN * u / 2, SPAN * v / 2, RISE * u * v / 2)

    for index, offset in enumerate(np.linspace(-1, 1, CELL_COUNT + 1)):
        for axis, start, end in (("x", (-1, offset), (1, offset)), ("y", (offset, -1), (offset, 1))):
            attributes = rhino3dm.ObjectAttributes()
            attributes.LayerIndex, attributes.Name = int(index in (0, CELL_COUNT)), f"{axis}{index}"
            model.Objects.AddLine(create_point(*start), create_point(*end), attributes)
    for corner in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
        model.Objects.AddPoint(create_point(*corner))
    options = rhino3dm.File3dmWriteOptions()
    options.Version = 7
    Output.for_file(path).write_file(base64.b64decode(model.Encode(options)))


def main(directory: Path) -> None:
    write_sketch(directory / "sketch.3dm")
    Output.for_file(directory / "cases.json").write_file(json.dumps(CASES, indent=2).encode())
    with chdir(directory):
        for step in STEPS:
            print(f"\n$ webcore {step}", flush=True)
            if status := run_command(shlex.split(step)):
                sys.exit(status)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "hypar-roof"))
