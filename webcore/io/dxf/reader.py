"""AutoCAD's DXF files: the curves of model space, with blocks expanded."""

import io
import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from webcore.arrays import Floats
from webcore.clean.drawing import Polyline
from webcore.errors import InputError
from webcore.geometry.vectors import compute_row_norms
from webcore.io.dxf.lines import extract_plain_lines
from webcore.io.extras import import_optional_module
from webcore.io.geometry_collector import GeometryCollector, check_block_limits
from webcore.io.layers import is_explicit_layer
from webcore.io.parsed_file import ParsedFile
from webcore.io.tessellation import tessellate_curve, tessellate_ellipse, tessellate_nurbs, transform_points
from webcore.parameters.reading import ReadOptions
from webcore.progress import check_cancelled

UNIT_CODES = {"in": 1, "ft": 2, "mm": 4, "cm": 5, "m": 6, "km": 7, "yd": 10, "nm": 12, "um": 13, "dm": 14}
_METERS_PER_OTHER_UNIT = {
    3: 1609.344,
    8: 2.54e-8,
    9: 2.54e-5,
    11: 1e-10,
    15: 10,
    16: 100,
    21: 1200 / 3937,
    22: 100 / 3937,
}
_BINARY_SIGNATURE = b"AutoCAD Binary DXF"
_CURVE_TYPES = {"LINE", "LWPOLYLINE", "POLYLINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "HELIX"}
_MESH_TYPES = {"3DFACE", "MESH"}
_SPLINE_FRAME_VERTEX = 16
_MIN_BULGE = 1e-6

# Without a handler, ezdxf's warnings would be printed to stderr.
logging.getLogger("ezdxf").addHandler(logging.NullHandler())


def read_dxf(data: bytes, name: str, options: ReadOptions) -> ParsedFile:
    reader = DxfReader(data, name, options)
    return reader.collector.to_parsed_file(reader.unit, None, list(reader.layers), reader.factor)


class DxfReader:
    def __init__(self, data: bytes, name: str, options: ReadOptions) -> None:
        self.collector = GeometryCollector(name, options)
        self._ezdxf = import_optional_module("ezdxf", "dxf", "DXF")
        if b"SECTION" not in data[:100_000]:
            raise InputError(f"{name} is not a DXF file.")
        if b"EOF" not in data[-1000:].upper():
            raise InputError(f"{name} is truncated: it has no EOF marker.")
        if not data.startswith(_BINARY_SIGNATURE) and not re.search(rb"\nSECTION\r?\n", data[:100_000]):
            data = b"\n".join(map(bytes.strip, data.splitlines())) + b"\n"
        remaining_data, lines = (
            (data, {}) if data.startswith(_BINARY_SIGNATURE) else extract_plain_lines(data, name)
        )
        try:
            self._document = self._load_document(remaining_data)
            # ezdxf defaults to meters for a file that has no header.
            code = self._document.header.get("$INSUNITS", 0) if b"$INSUNITS" in remaining_data else 0
            self.unit = next((unit for unit, unit_code in UNIT_CODES.items() if unit_code == code), None)
            self.factor = _METERS_PER_OTHER_UNIT.get(code, 1.0)
            self.unit = "m" if code in _METERS_PER_OTHER_UNIT else self.unit
            self.layers = dict.fromkeys(layer.dxf.name for layer in self._document.layers)
            layer_patterns = (*options.layers, *options.anchor_layers)
            self._hidden_layers = {
                layer.dxf.name.casefold()
                for layer in self._document.layers
                if (layer.is_off() or layer.is_frozen())
                and not is_explicit_layer(layer.dxf.name, layer_patterns)
            }
            for insert in self._document.entitydb.query("INSERT"):
                # ezdxf loads a count of 0 unchecked, but replaces it with 1 on assignment.
                insert.dxf.row_count, insert.dxf.column_count = insert.dxf.row_count, insert.dxf.column_count
            check_block_limits(None, self._count_block_contents, name)
            for layer, endpoints in lines.items():
                self._add_lines(layer, endpoints)
            self._add_block(None, np.eye(4), "", "0")
        except InputError:
            raise
        except (
            self._ezdxf.DXFError,
            ValueError,
            ArithmeticError,
            LookupError,
            TypeError,
            StopIteration,
        ) as error:
            raise InputError(f"{name} is a damaged DXF file: {str(error)[:150].strip()}") from None

    def _load_document(self, data: bytes) -> Any:
        from ezdxf import document, recover
        from ezdxf.lldxf.tagger import binary_tags_loader

        if data.startswith(_BINARY_SIGNATURE):
            return document.Drawing.load(binary_tags_loader(data))
        dxf_document, audit = recover.read(io.BytesIO(data))
        deletions = [
            fix for fix in audit.fixes if fix.message.startswith("Deleted") and fix.entity is not None
        ]
        if deletions:
            self.collector.notes.append(
                f"Skipped damaged entities: {len(deletions):,}. The first: {deletions[0].message}"
            )
        return dxf_document

    def _get_entities(self, block: str | None) -> list[Any]:
        if block is None:
            return list(self._document.modelspace())
        # A dimension's lines are stored in a block named *D1, *D2...
        return [] if block.upper().startswith("*D") else list(self._document.blocks.get(block) or ())

    def _count_block_contents(self, block: str | None) -> tuple[int, Mapping[str | None, int]]:
        entities = self._get_entities(block)
        inserts = [entity for entity in entities if entity.dxftype() == "INSERT"]
        instance_counts: Counter[str | None] = Counter()
        for insert in inserts:
            instance_counts[insert.dxf.name] += insert.mcount
        return len(entities) - len(inserts), instance_counts

    def _add_lines(self, layer: str, endpoints: Floats) -> None:
        self.layers[layer] = None
        if self.collector.includes_layer(layer) and layer.casefold() in self._hidden_layers:
            self.collector.hidden_curve_count += len(endpoints)
        elif self.collector.includes_layer(layer):
            self.collector.add_segments(endpoints, layer)

    def _add_block(self, block: str | None, matrix: Floats, path_prefix: str, inherited_layer: str) -> None:
        collector = self.collector
        for entity in self._get_entities(block):
            check_cancelled()
            kind = entity.dxftype()
            layer = entity.dxf.layer if entity.dxf.is_supported("layer") else "0"
            layer = inherited_layer if layer == "0" else layer
            path, self.layers[layer] = path_prefix + layer, None
            is_mesh = kind in _MESH_TYPES or (
                kind == "POLYLINE" and (entity.is_polygon_mesh or entity.is_poly_face_mesh)
            )
            if layer.casefold() in self._hidden_layers or (
                entity.dxf.is_supported("invisible") and entity.dxf.invisible
            ):
                collector.hidden_curve_count += (
                    kind in _CURVE_TYPES or kind == "INSERT"
                ) and collector.includes_layer(path)
            elif kind == "INSERT":
                if (
                    (definition := entity.block()) is not None
                    and definition.block.is_xref
                    and not len(definition)
                ):
                    collector.notes.append(
                        f"The block '{entity.dxf.name}' is linked to another file, and was skipped."
                    )
                for instance in entity.multi_insert() if entity.mcount > 1 else [entity]:
                    self._add_block(
                        entity.dxf.name, matrix @ _convert_matrix(instance.matrix44()), f"{path}\n", layer
                    )
            elif is_mesh and collector.includes_mesh(path):
                vertices, faces = _convert_mesh(entity)
                collector.add_mesh(transform_points(vertices, matrix), faces, path)
            elif kind == "POINT" and layer.casefold() != "defpoints":
                collector.add_point(
                    transform_points(np.array(entity.dxf.location.xyz), matrix).tolist(), path
                )
            elif kind in _CURVE_TYPES and not is_mesh and collector.includes_layer(path):
                collector.add_curve(
                    _convert_curve(entity, matrix, f"{collector.name}, {kind} {entity.dxf.handle}"), path
                )
            elif collector.includes_layer(path):
                collector.ignored_objects["mesh" if is_mesh else kind.lower()] += 1


def _convert_matrix(matrix: Any) -> Floats:
    """Transpose from ezdxf's row-vector convention to column vectors."""
    return np.array(list(matrix.rows())).T


def _convert_points(vectors: Any) -> Floats:
    return np.array([vector.xyz for vector in vectors]).reshape(-1, 3)


def _convert_curve(entity: Any, matrix: Floats, location: str) -> Polyline:
    kind, fields = entity.dxftype(), entity.dxf
    if kind == "LINE":
        return Polyline(transform_points(_convert_points([fields.start, fields.end]), matrix))
    if kind == "SPLINE" and entity.closed and not entity.control_point_count():
        return _tessellate_closed_fit_spline(np.array(entity.fit_points), matrix)
    if kind in ("SPLINE", "HELIX"):
        spline = entity.construction_tool()
        control_points = transform_points(_convert_points(spline.control_points), matrix)
        weights = np.array(spline.weights() or np.ones(len(control_points)))
        return tessellate_nurbs(control_points, weights, np.array(spline.knots()), spline.degree, location)
    if kind in ("ELLIPSE", "ARC", "CIRCLE"):
        from ezdxf.entities import Ellipse

        ellipse = (entity if kind == "ELLIPSE" else Ellipse.from_arc(entity)).construction_tool()
        axes = _convert_points([ellipse.major_axis, ellipse.minor_axis])
        return _tessellate_arc(
            np.array(ellipse.center.xyz), axes, ellipse.start_param, ellipse.param_span, matrix
        )
    if kind == "POLYLINE" and entity.is_3d_polyline:
        corners = [vertex.dxf.location for vertex in _get_curve_vertices(entity)]
        return Polyline(transform_points(_convert_points(corners + corners[: entity.is_closed]), matrix))

    # The remaining entities are planar, in their object coordinate system (OCS).
    ocs_matrix = np.eye(4)
    ocs_matrix[:3, :3] = _convert_points(map(entity.ocs().to_wcs, np.eye(3).tolist())).T
    matrix = matrix @ ocs_matrix
    if kind == "LWPOLYLINE":
        rows = [(x, y, fields.elevation, bulge) for x, y, bulge in entity.get_points("xyb")]
    else:
        vertices = _get_curve_vertices(entity)
        height = fields.elevation.z if fields.hasattr("elevation") else None
        rows = [
            (*v.dxf.location.xyz[:2], v.dxf.location.z if height is None else height, v.dxf.bulge)
            for v in vertices
        ]
    table = np.array(rows + rows[: entity.is_closed], dtype=np.float64).reshape(-1, 4)
    if len(table) < 2 or not (np.abs(table[:-1, 3]) > _MIN_BULGE).any():
        return Polyline(transform_points(table[:, :3], matrix))
    return Polyline.concatenate(list(_tessellate_bulges(table[:, :3], table[:, 3], matrix)))


def _tessellate_closed_fit_spline(fit_points: Floats, matrix: Floats) -> Polyline:
    """A periodic cubic with chord-length knots. ezdxf ignores the closed flag when it interpolates."""
    from scipy.interpolate import CubicSpline

    chord_lengths = compute_row_norms(fit_points - np.roll(fit_points, -1, axis=0))
    is_distinct = chord_lengths > 1e-9 * chord_lengths.max()
    points, knots = fit_points[is_distinct], np.append(0, np.cumsum(chord_lengths[is_distinct]))
    spline = CubicSpline(knots, transform_points(np.vstack([points, points[:1]]), matrix), bc_type="periodic")
    return tessellate_curve(spline, knots)


def _get_curve_vertices(polyline: Any) -> list[Any]:
    return [vertex for vertex in polyline.vertices if not vertex.dxf.flags & _SPLINE_FRAME_VERTEX]


def _tessellate_bulges(corners: Floats, bulges: Floats, matrix: Floats) -> Iterator[Polyline]:
    """A bulge is the tangent of a quarter of the arc's angle, anticlockwise."""
    for start, end, bulge in zip(corners, corners[1:], bulges.tolist(), strict=False):
        endpoints = transform_points(np.array([start, end]), matrix)
        if abs(bulge) <= _MIN_BULGE or (start == end).all():
            yield Polyline(endpoints)
            continue
        center = (start + end) / 2 + np.cross([0, 0, 1], end - start) * (1 - bulge**2) / (4 * bulge)
        axes = np.array([start - center, np.cross([0, 0, np.sign(bulge)], start - center)])
        arc = _tessellate_arc(center, axes, 0, 4 * np.arctan(abs(bulge)), matrix)
        arc.points[[0, -1]] = endpoints
        yield arc


def _tessellate_arc(center: Floats, axes: Floats, start: float, sweep: float, matrix: Floats) -> Polyline:
    first_axis, second_axis = axes @ matrix[:3, :3].T
    return tessellate_ellipse(transform_points(center, matrix), first_axis, second_axis, start, start + sweep)


def _convert_mesh(entity: Any) -> tuple[Floats, list[list[int]]]:
    from ezdxf.render import MeshBuilder

    if entity.dxftype() == "3DFACE":
        vertices = _convert_points(entity.wcs_vertices())
        return vertices, [list(range(len(vertices)))]
    mesh = MeshBuilder.from_mesh(entity) if entity.dxftype() == "MESH" else MeshBuilder.from_polyface(entity)
    return _convert_points(mesh.vertices), [list(face) for face in mesh.faces]
