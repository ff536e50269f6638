"""Wavefront OBJ: `l` polylines, Rhino's `curv` form, `p` points as anchors, and faces on request."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from webcore.arrays import Floats
from webcore.clean.drawing import Polyline
from webcore.errors import InputError
from webcore.io.geometry_collector import GeometryCollector
from webcore.io.parsed_file import ParsedFile
from webcore.io.ropes import find_ropes
from webcore.io.tables.cells import find_unit
from webcore.io.tessellation import MAX_DEGREE, tessellate_nurbs
from webcore.io.text import decode_text
from webcore.io.web_builder import check_size_limits
from webcore.parameters.reading import ReadOptions, UpAxis
from webcore.progress import check_cancelled
from webcore.units import get_si_factor
from webcore.web import Web

_UNIT_COMMENT = re.compile(r"^#.*?(?:\bunits?\s*[:=]\s*|\buses )(\w+)", re.IGNORECASE | re.MULTILINE)
_BLENDER_HEADER = re.compile(r"^#\s*(?:Blender(?:3D)? v?\d|www\.blender)", re.IGNORECASE | re.MULTILINE)


def read_obj(data: bytes, name: str, options: ReadOptions) -> ParsedFile:
    reader = ObjReader(data, name, options)
    if reader.up_axis == "y" and options.up_axis is None:
        reader.collector.notes.append(
            "Blender wrote this file, so it was read with y up and rotated to z up. "
            "If it was exported with z up, give --up-axis z."
        )
    return replace(
        reader.collector.to_parsed_file(reader.unit, layers=list(reader.groups)), up_axis=reader.up_axis
    )


def write_obj(web: Web, unit: str) -> bytes:
    lines = [f"# Webcore. Units: {unit}"]
    lines += [f"v {x:.15g} {y:.15g} {z:.15g}" for x, y, z in (web.nodes / get_si_factor(unit)).tolist()]
    polylines: dict[str, list[str]] = {"g threads": [], "g struts": []}
    for rope in find_ropes(web):
        group = "g struts" if web.is_strut[rope.threads[0]] else "g threads"
        polylines[group].append(" ".join(["l", *(str(node + 1) for node in rope.nodes)]))
    lines += [line for group, members in polylines.items() if members for line in (group, *members)]
    if web.anchors.any():
        lines += ["g anchors", *(f"p {node + 1}" for node in np.flatnonzero(web.anchors).tolist())]
    return "\n".join([*lines, ""]).encode()


@dataclass
class _FreeFormCurve:
    """The free-form statements from `cstype` to `end`."""

    kind: list[str] = field(default_factory=lambda: ["bspline"])
    degree: int = 1
    domain: tuple[float, float] = (0, 1)
    vertices: list[int] = field(default_factory=list)
    knots: list[float] = field(default_factory=list)


class ObjReader:
    """Treats groups and objects as layers."""

    def __init__(self, data: bytes, name: str, options: ReadOptions) -> None:
        text = decode_text(data, name)
        check_size_limits(text.count("\nl "), text.count("\nv "), name)
        self.collector, self.unit = GeometryCollector(name, options), _parse_unit_comment(text[:2000])
        self.up_axis: UpAxis = "y" if _BLENDER_HEADER.search(text[:2000]) else "z"
        self.groups: dict[str, None] = {}
        self._layer = self._object = ""
        self._coordinates: list[float] = []
        self._weights: dict[int, float] = {}
        self._elements: list[tuple[int, str, list[int], str, _FreeFormCurve | None]] = []
        self._free_form = _FreeFormCurve()
        self._parse_text(text)
        if not self._coordinates:
            raise InputError(f"{name} is not a Wavefront OBJ file: it has no vertices.")
        self._add_elements()

    def _parse_text(self, text: str) -> None:
        coordinates, continuation, line_number = self._coordinates, "", 0
        for line_number, line in enumerate(text.splitlines(), 1):
            check_cancelled()
            if "#" in line:
                line = line.partition("#")[0]
            if "\\" in line and line.rstrip().endswith("\\"):
                continuation += line.rstrip()[:-1] + " "
                continue
            tokens, continuation = (continuation + line).split(), ""
            try:
                if len(tokens) == 4 and tokens[0] == "v":
                    coordinates += (float(tokens[1]), float(tokens[2]), float(tokens[3]))
                elif tokens:
                    self._parse_statement(line_number, tokens[0].lower(), tokens[1:])
            except ValueError, IndexError:
                hint = " Numbers need a decimal point." if "," in line else ""
                raise InputError(
                    f"{self.collector.name}, line {line_number}: {line.strip()[:60]!r} "
                    f"is incomplete or damaged.{hint}"
                ) from None
        if self._free_form.vertices or continuation:
            raise InputError(
                f"{self.collector.name} is truncated: its last statement has no end (line {line_number})."
            )

    def _parse_statement(self, line_number: int, keyword: str, values: list[str]) -> None:
        free_form = self._free_form
        if keyword in ("l", "f", "p"):
            if len(values) < {"l": 2, "f": 3, "p": 1}[keyword]:
                raise ValueError
            self._elements.append((line_number, keyword, self._parse_indices(values), self._layer, None))
        elif keyword == "v":
            if len(values) == 4:
                self._weights[len(self._coordinates) // 3] = float(values[3])
            self._coordinates += (float(values[0]), float(values[1]), float(values[2]))
        elif keyword in ("o", "g"):
            self._object = " ".join(values) if keyword == "o" else self._object
            self._layer = "::".join(filter(None, (self._object, " ".join(values) * (keyword == "g"))))
            self.groups[self._layer] = None
        elif keyword == "cstype":
            free_form.kind = values
        elif keyword == "deg":
            free_form.degree = int(values[0])
        elif keyword == "curv":
            free_form.domain, free_form.vertices = (
                (float(values[0]), float(values[1])),
                self._parse_indices(values[2:]),
            )
        elif keyword == "parm" and free_form.vertices:
            free_form.knots += map(float, values[1:])
        elif keyword == "surf":
            self.collector.ignored_objects["surface"] += 1
        elif keyword == "end":
            if free_form.vertices:
                self._elements.append((line_number, "curv", free_form.vertices, self._layer, free_form))
            self._free_form = _FreeFormCurve(free_form.kind, free_form.degree)

    def _parse_indices(self, values: list[str]) -> list[int]:
        """Convert 1-based or negative (relative) indices to 0-based. In `7/2`, 2 is a texture vertex."""
        indices = [int(value.partition("/")[0]) if "/" in value else int(value) for value in values]
        return [index - 1 if index >= 0 else index + len(self._coordinates) // 3 for index in indices]

    def _add_elements(self) -> None:
        collector, coordinates = self.collector, self._coordinates
        vertices = np.array(coordinates).reshape(-1, 3)
        faces: dict[str, list[list[int]]] = {}
        for line_number, keyword, indices, layer, free_form in self._elements:
            check_cancelled()
            if min(indices) < 0 or max(indices) >= len(vertices):
                raise InputError(
                    f"{collector.name}, line {line_number}: it refers to a vertex that does not exist; "
                    f"the vertices are 1 to {len(vertices):,}."
                )
            if keyword == "f":
                faces.setdefault(layer, []).append(indices)
            elif keyword == "p":
                for index in indices:
                    collector.add_point(vertices[index].tolist(), layer)
            elif free_form is not None and collector.includes_layer(layer):
                weights = np.array(
                    [self._weights.get(index, 1) if "rat" in free_form.kind else 1 for index in indices]
                )
                collector.add_curve(
                    _tessellate_free_form(
                        free_form, vertices[indices], weights, f"{collector.name}, line {line_number}"
                    ),
                    layer,
                )
            elif collector.includes_layer(layer):
                collector.add_polyline(
                    [value for index in indices for value in coordinates[3 * index : 3 * index + 3]], layer
                )
        for layer, layer_faces in faces.items():
            if collector.includes_mesh(layer):
                used_indices = sorted({index for face in layer_faces for index in face})
                row_by_key = {index: row for row, index in enumerate(used_indices)}
                collector.add_mesh(
                    vertices[used_indices],
                    [[row_by_key[index] for index in face] for face in layer_faces],
                    layer,
                )
            else:
                collector.ignored_objects["mesh"] += 1
        collector.ignored_objects["vertex"] = len(vertices) * (not collector.ignored_objects)


def _tessellate_free_form(
    free_form: _FreeFormCurve, control_points: Floats, weights: Floats, location: str
) -> Polyline:
    knots, degree = np.array(free_form.knots), free_form.degree
    if "bezier" in free_form.kind and 0 < degree <= MAX_DEGREE:
        knots = np.concatenate([knots[:1], np.repeat(knots, degree), knots[-1:]])
    elif "bspline" not in free_form.kind:
        raise InputError(
            f"{location}: only B-spline and Bezier curves can be read, not '{' '.join(free_form.kind)}'."
        )
    return tessellate_nurbs(control_points, weights, knots, degree, location, free_form.domain)


def _parse_unit_comment(header_text: str) -> str | None:
    """OBJ has no units, but Webcore, SketchUp and SolidWorks write one in a comment."""
    match = _UNIT_COMMENT.search(header_text)
    return find_unit(match[1]) if match else None
