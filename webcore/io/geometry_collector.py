"""Accumulation of curves, points and meshes, shared by the readers of all drawing formats."""

from array import array
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from webcore.arrays import Floats
from webcore.clean.drawing import Drawing, Polyline
from webcore.errors import InputError
from webcore.io.layers import format_name_list, matches_any_layer, require_layers
from webcore.io.parsed_file import ParsedFile, PropertyColumn, parse_properties
from webcore.io.rhino.baked import restore_baked_connectivity
from webcore.io.web_builder import check_size_limits
from webcore.parameters.reading import ReadOptions

type BlockContentsGetter[Block] = Callable[[Block], tuple[int, Mapping[Block, int]]]

MAX_BLOCK_DEPTH = 100
_NO_TEXT: Mapping[str, Any] = {}


class GeometryCollector:
    """`layer` is a full path. Inside blocks it is one path per line, outermost first."""

    def __init__(self, name: str, options: ReadOptions) -> None:
        self.name, self.options = name, options
        self.ignored_objects: Counter[str] = Counter()
        """Counts of the objects that produce no threads, by kind."""
        self.hidden_curve_count = 0
        self.notes: list[str] = []
        self._coordinates = array("d")
        self._point_counts: list[int] = []
        self._smooth_curves: list[tuple[int, int, Polyline]] = []
        self._attributes: list[tuple[Any, ...]] = []
        """Each curve's layer, name and user text."""
        self._points: list[Sequence[float]] = []
        self._triangles: list[Floats] = []
        self._other_layer_points: list[Sequence[float]] = []

    @property
    def has_curves(self) -> bool:
        return bool(self._point_counts)

    def includes_layer(self, layer: str) -> bool:
        return not self.options.layers or matches_any_layer(layer, self.options.layers)

    def is_anchor_layer(self, layer: str) -> bool:
        return matches_any_layer(layer, self.options.anchor_layers)

    def includes_mesh(self, layer: str) -> bool:
        return self.is_anchor_layer(layer) or (self.options.mesh_edges and self.includes_layer(layer))

    def add_polyline(
        self,
        coordinates: Sequence[float],
        layer: str = "",
        name: str = "",
        text: Mapping[str, Any] = _NO_TEXT,
    ) -> None:
        """`coordinates` is flat: x, y, z, x, y, z..."""
        if len(coordinates) >= 6:
            self._coordinates.extend(coordinates)
            self._point_counts.append(len(coordinates) // 3)
            self._attributes.append((layer, name, text))
            if len(coordinates) > 6:
                check_size_limits(len(self._point_counts), len(self._coordinates) // 3, self.name)

    def add_segments(self, endpoints: Floats, layer: str) -> None:
        self._coordinates.frombytes(endpoints.astype(np.float64).tobytes())
        self._point_counts += [2] * len(endpoints)
        self._attributes += [(layer, "", _NO_TEXT)] * len(endpoints)

    def add_curve(
        self, polyline: Polyline, layer: str = "", name: str = "", text: Mapping[str, Any] = _NO_TEXT
    ) -> None:
        if polyline.is_sampled is not None:
            self._smooth_curves.append((len(self._coordinates) // 3, len(self._point_counts), polyline))
        self.add_polyline(polyline.points.ravel().tolist(), layer, name, text)

    def add_point(self, point: Sequence[float], layer: str = "") -> None:
        if self.is_anchor_layer(layer) if self.options.anchor_layers else self.includes_layer(layer):
            self._points.append(point)
        elif not self.options.anchor_layers:
            self._other_layer_points.append(point)

    def add_mesh(
        self,
        vertices: Floats,
        faces: Iterable[Sequence[int]],
        layer: str = "",
        text: Mapping[str, Any] = _NO_TEXT,
    ) -> None:
        """Add an anchor surface if `layer` is an anchor layer, or else the mesh edges as threads."""
        if self.is_anchor_layer(layer):
            self._triangles.append(triangulate_faces(vertices, faces))
            return
        # Adjacent faces of an unwelded mesh duplicate their vertices, so compare by position.
        positions = list(map(tuple, vertices.tolist()))
        for start, end in extract_mesh_edges([positions[vertex] for vertex in face] for face in faces):
            self.add_polyline([*start, *end], layer, "", text)

    def get_points(self) -> Floats:
        return np.array(self._points, dtype=np.float64).reshape(-1, 3)

    def get_triangles(self) -> Floats:
        return np.concatenate([np.empty((0, 3, 3)), *self._triangles])

    def to_parsed_file(
        self,
        unit: str | None = None,
        tolerance: float | None = None,
        layers: Sequence[str] = (),
        factor: float = 1,
    ) -> ParsedFile:
        """`factor` converts the file's coordinates to `unit`."""
        require_layers((*self.options.layers, *self.options.anchor_layers), layers, self.name)
        if not self._point_counts:
            raise InputError(self._format_no_curves_error())
        if self.options.anchor_layers and not (self._points or self._triangles):
            raise InputError(
                f"{self.name} has no points, meshes or surfaces on the anchor layers.", "anchor_layers"
            )
        points = np.frombuffer(self._coordinates).reshape(-1, 3) * factor
        drawing = Drawing.from_polylines(points, np.array(self._point_counts))
        for first_point, curve, polyline in self._smooth_curves:
            drawing.is_sampled[first_point : first_point + len(polyline.points)] = polyline.is_sampled
            drawing.arc_chord_ratio[first_point - curve : first_point - curve + len(polyline.points) - 1] = (
                polyline.arc_chord_ratio
            )
        paths, names, texts = ([label[part] for label in self._attributes] for part in range(3))
        parsed_file = ParsedFile(
            drawing,
            unit,
            tolerance and tolerance * factor,
            properties=parse_properties(texts)
            | {"layer": PropertyColumn(paths), "name": PropertyColumn(names)},
            anchor_points=np.array(self._points or self._other_layer_points, dtype=np.float64).reshape(-1, 3)
            * factor,
            triangles=self.get_triangles() * factor,
            notes=tuple(self._generate_notes(paths)),
        )
        return restore_baked_connectivity(parsed_file, texts, self.name)

    def _generate_notes(self, paths: Sequence[Any]) -> Iterable[str]:
        yield from self.notes
        counts_by_layer = Counter(path.rpartition("\n")[2] for path in paths)
        if len(counts_by_layer) > 1 and not self.options.layers:
            layer_labels = [
                f"{layer or 'unnamed'} ({count:,})" for layer, count in counts_by_layer.most_common()
            ]
            yield (
                f"Read the curves of {len(layer_labels)} layers: {format_name_list(layer_labels)}. "
                "--layers selects among them."
            )
        if self.hidden_curve_count:
            yield f"Skipped hidden curves or blocks: {self.hidden_curve_count:,}."
        if self._other_layer_points and not self._points:
            yield "The selected layers have no points, so those on other layers mark the anchors."

    def _format_no_curves_error(self) -> str:
        object_counts = self.ignored_objects + Counter(
            {"point": len(self._points), "hidden curve or block": self.hidden_curve_count}
        )
        kinds = [f"{kind} ({count:,})" for kind, count in object_counts.most_common()]
        scope = " on the selected layers" if self.options.layers else ""
        hint = (
            " To read mesh edges as threads, add --mesh-edges."
            if "mesh" in object_counts and not self.options.mesh_edges
            else ""
        )
        contents = f"It contains: {format_name_list(kinds)}." if kinds else "It is empty." * (not scope)
        return " ".join([f"{self.name} has no curves{scope}.", contents, *self.notes]).rstrip() + hint


def extract_mesh_edges(faces: Iterable[Sequence[Any]]) -> list[tuple[Any, Any]]:
    """The unique undirected edges of `faces`."""
    edges: dict[frozenset[Any], tuple[Any, Any]] = {}
    for face in faces:
        for start, end in zip(face, [*face[1:], *face[:1]], strict=True):
            if start != end:
                edges.setdefault(frozenset((start, end)), (start, end))
    return list(edges.values())


def triangulate_faces(vertices: Floats, faces: Iterable[Sequence[int]]) -> Floats:
    fans = [(face[0], face[vertex - 1], face[vertex]) for face in faces for vertex in range(2, len(face))]
    return vertices[np.array(fans, dtype=np.int64).reshape(-1, 3)]


def check_block_limits[Block: Hashable](
    root_block: Block, get_contents: BlockContentsGetter[Block], name: str
) -> None:
    """Check the expanded size without expanding.

    `get_contents` returns a block's object count, and the instance count of each nested block.
    """
    check_size_limits(_count_block_objects(root_block, get_contents, {}, 0, name), 0, name)


def _count_block_objects[Block: Hashable](
    block: Block, get_contents: BlockContentsGetter[Block], sizes: dict[Block, int], depth: int, name: str
) -> int:
    # Not a recursive closure: its reference cycle would keep the file's model alive during cleaning.
    if depth > MAX_BLOCK_DEPTH:
        raise InputError(
            f"{name} has a block that contains itself, or blocks nested over {MAX_BLOCK_DEPTH} deep."
        )
    if block not in sizes:
        object_count, instance_counts = get_contents(block)
        sizes[block] = object_count + sum(
            instance_count * max(_count_block_objects(child, get_contents, sizes, depth + 1, name), 1)
            for child, instance_count in instance_counts.items()
        )
    return sizes[block]
