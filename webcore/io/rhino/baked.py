"""Restoration of a web's connectivity from the user text of baked lines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.clean.drawing import Drawing, Graph
from webcore.errors import InputError
from webcore.geometry.spatial_index import build_kd_tree
from webcore.geometry.vectors import compute_row_norms
from webcore.io.layers import format_name_list
from webcore.io.metadata import WebMetadata
from webcore.io.parsed_file import ParsedFile, PropertyColumn
from webcore.units import get_si_factor, parse_quantity

WEB_KEY = "webcore.web"
NODES_KEY = "webcore.nodes"
ANCHORS_KEY = "webcore.anchors"
CURVE_KEY = "webcore.curve"
CHORD_KEY = "webcore.chord_m"
METADATA_KEY = "webcore.saved"
PICTURE_KEY = "webcore.picture"
"""Marks a display-only line, such as one of a deformed shape, which readers skip."""

_CHORD_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class _BakedLines:
    curves: Ints
    """Indices into the drawing's curves."""
    web: Ints
    nodes: Ints
    is_anchor: Mask
    rope: Ints
    chord: Floats
    endpoints: Floats


def restore_baked_connectivity(
    parsed_file: ParsedFile, texts: Sequence[Mapping[str, Any]], name: str
) -> ParsedFile:
    """Restore the baked graph if no line was edited. Otherwise, unedited lines are not split at crossings."""
    drawing = parsed_file.geometry
    curves = np.flatnonzero([NODES_KEY in text for text in texts])
    if not len(curves) or not isinstance(drawing, Drawing):
        return parsed_file
    try:
        baked_lines = _parse_user_text(drawing, texts, curves)
        parsed_file = _attach_rest_ratios(parsed_file, baked_lines)
    except KeyError, ValueError, OverflowError:
        raise InputError(
            f"{name}: the user text that starts with 'webcore.' is damaged. Delete those keys."
        ) from None
    _require_one_design(parsed_file, baked_lines, name)
    parsed_file = _attach_metadata(
        parsed_file, [texts[curve] for curve in curves.tolist()], baked_lines.web.max() == 0, name
    )

    chords = baked_lines.chord / get_si_factor(parsed_file.unit or "m")
    tolerance = _CHORD_TOLERANCE * chords + 8 * np.spacing(np.abs(baked_lines.endpoints).max())
    is_unedited = (drawing.point_counts[curves] == 2) & (
        np.abs(drawing.lengths[curves] - chords) <= tolerance
    )
    rope = np.arange(len(drawing.point_counts)) + baked_lines.rope.max() + 1
    rope[curves] = baked_lines.rope
    if baked_lines.web.max() > 0 or rope.max() > 100 * len(rope):
        webs = np.full(len(rope), -1)
        webs[curves] = baked_lines.web
        rope = np.unique(np.column_stack([webs, rope]), axis=0, return_inverse=True)[1]
    parsed_file = replace(parsed_file, rope=rope, rope_names=_get_rope_names(parsed_file, rope))

    anchor_points = baked_lines.endpoints[baked_lines.is_anchor]
    # If anchors were also baked as points, those take precedence: deleting one frees its node.
    prefer_points = len(anchor_points) > 0 and _has_coincident_points(
        parsed_file.anchor_points, anchor_points, tolerance.max()
    )
    if len(curves) == len(drawing.point_counts) and is_unedited.all() and baked_lines.web.max() == 0:
        graph_file = _restore_graph(parsed_file, baked_lines, tolerance, prefer_points)
        if graph_file is not None:
            return graph_file
    no_split_mask = np.zeros(len(drawing.point_counts), dtype=bool)
    no_split_mask[curves] = is_unedited
    points = (
        parsed_file.anchor_points if prefer_points else np.vstack([parsed_file.anchor_points, anchor_points])
    )
    return replace(parsed_file, no_split_mask=no_split_mask, anchor_points=points)


def _parse_user_text(drawing: Drawing, texts: Sequence[Mapping[str, Any]], curves: Ints) -> _BakedLines:
    def parse_column(key: str, dtype: type, width: int = 1) -> Any:
        values: Any = np.array(" ".join(texts[curve][key] for curve in curves.tolist()).split(), dtype=dtype)
        if not ((values >= 0) & (values < 2**31)).all():
            raise ValueError(key)
        return values.reshape((len(curves), width) if width > 1 else len(curves))

    last_points = np.cumsum(drawing.point_counts)[curves] - 1
    return _BakedLines(
        curves,
        np.unique([texts[curve][WEB_KEY] for curve in curves.tolist()], return_inverse=True)[1],
        parse_column(NODES_KEY, np.int64, 2),
        parse_column(ANCHORS_KEY, np.int64, 2) > 0,
        parse_column(CURVE_KEY, np.int64),
        parse_column(CHORD_KEY, np.float64),
        drawing.points[np.column_stack([last_points - drawing.point_counts[curves] + 1, last_points])],
    )


def _attach_rest_ratios(parsed_file: ParsedFile, baked_lines: _BakedLines) -> ParsedFile:
    """A line that has been moved or cut keeps its ratio of rest length to chord."""
    if "rest_length" not in parsed_file.properties:
        return parsed_file
    raw_values = list(parsed_file.properties["rest_length"].values)
    ratio = np.full(len(raw_values), np.nan)
    for curve, chord in zip(baked_lines.curves.tolist(), baked_lines.chord.tolist(), strict=True):
        if chord > 0 and str(raw_values[curve]).strip()[-1:].isalpha() and raw_values[curve] is not None:
            ratio[curve], raw_values[curve] = parse_quantity(raw_values[curve], "length") / chord, None
    return replace(
        parsed_file,
        rest_ratio=ratio,
        properties={**parsed_file.properties, "rest_length": PropertyColumn(raw_values)},
    )


def _require_one_design(parsed_file: ParsedFile, baked_lines: _BakedLines, name: str) -> None:
    """Superimposed designs would be read as one web of twice the strength."""
    webs = range(baked_lines.web.max() + 1)
    bounds = [
        (
            baked_lines.endpoints[baked_lines.web == web].min(axis=(0, 1)),
            baked_lines.endpoints[baked_lines.web == web].max(axis=(0, 1)),
        )
        for web in webs
    ]
    for (low_a, high_a), (low_b, high_b) in combinations(bounds, 2):
        if np.abs([low_a - low_b, high_a - high_b]).max() < 0.25 * (high_a - low_a).max():
            paths = parsed_file.properties["layer"].values if "layer" in parsed_file.properties else []
            layers = [path for path in dict.fromkeys(paths) if path]
            hint = (
                f"Choose one with --layers: {format_name_list(layers)}."
                if len(layers) > 1
                else "Give the lines of one."
            )
            raise InputError(f"{name} holds {len(webs)} baked designs at the same position. {hint}", "layers")


def _attach_metadata(
    parsed_file: ParsedFile, texts: Sequence[Mapping[str, Any]], is_one_web: bool, name: str
) -> ParsedFile:
    metadata_items = [
        WebMetadata.from_json(text, name)
        for text in dict.fromkeys(t[METADATA_KEY] for t in texts if METADATA_KEY in t)
    ]
    if not metadata_items:
        return replace(
            parsed_file,
            notes=(*parsed_file.notes, "The lines that stored the box were deleted, so it was recomputed."),
        )
    materials = tuple(
        dict.fromkeys(material for metadata in metadata_items for material in metadata.materials)
    )
    return replace(
        parsed_file,
        metadata=metadata_items[0]
        if is_one_web
        else metadata_items[0].model_copy(update={"materials": materials}),
    )


def _get_rope_names(parsed_file: ParsedFile, rope: Ints) -> tuple[str, ...]:
    names = (
        dict(zip(rope.tolist(), parsed_file.properties["name"].values, strict=True))
        if "name" in parsed_file.properties
        else {}
    )
    return (
        tuple(names.get(rope_index) or "" for rope_index in range(rope.max() + 1))
        if any(names.values())
        else ()
    )


def _has_coincident_points(points: Floats, others: Floats, tolerance: float) -> bool:
    return bool(np.isfinite(points).all() and (build_kd_tree(others).query(points)[0] <= tolerance).any())


def _restore_graph(
    parsed_file: ParsedFile, baked_lines: _BakedLines, tolerance: Floats, prefer_points: bool
) -> ParsedFile | None:
    """Return None if lines that share a node no longer meet."""
    spare_nodes = parsed_file.metadata.spare_nodes if parsed_file.metadata else {}
    node_ids, threads = np.unique(
        np.append(baked_lines.nodes, np.array(list(spare_nodes), np.int64)), return_inverse=True
    )
    spare_rows, threads = threads[baked_lines.nodes.size :], threads[: baked_lines.nodes.size].reshape(-1, 2)
    nodes, is_anchor = np.empty((len(node_ids), 3)), np.zeros(len(node_ids), dtype=bool)
    nodes[spare_rows] = np.reshape(
        [position for position, _ in spare_nodes.values()], (-1, 3)
    ) / get_si_factor(parsed_file.unit or "m")
    is_anchor[spare_rows] = [is_spare_anchor for _, is_spare_anchor in spare_nodes.values()]
    nodes[threads] = baked_lines.endpoints
    if (
        compute_row_norms((nodes[threads] - baked_lines.endpoints).reshape(-1, 3)) > np.repeat(tolerance, 2)
    ).any():
        return None
    anchor_nodes, points = threads[baked_lines.is_anchor], parsed_file.anchor_points
    if prefer_points:
        retained_nodes = anchor_nodes[build_kd_tree(points).query(nodes[anchor_nodes])[0] <= tolerance.max()]
        anchor_nodes, points = (
            retained_nodes,
            points[build_kd_tree(nodes[retained_nodes]).query(points)[0] > tolerance.max()],
        )
    is_anchor[anchor_nodes] = True
    # A line duplicated in place repeats its node indices and its rope index.
    has_duplicates = len(np.unique(np.column_stack([threads, baked_lines.rope]), axis=0)) < len(threads)
    return replace(
        parsed_file,
        geometry=Graph(nodes, threads),
        anchor_mask=is_anchor,
        anchor_points=points,
        is_exact=not has_duplicates,
    )
