"""A watertight solid of struts and joints, as STL or 3MF in mm."""

import io
import zipfile
from dataclasses import dataclass
from typing import Any

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.errors import InputError, WebcoreError
from webcore.geometry.spatial_index import build_kd_tree
from webcore.geometry.vectors import compute_row_norms
from webcore.io.extras import import_optional_module
from webcore.io.fabrication.print_layout import (
    MM_PER_METER,
    PrintLayout,
    build_print_layout,
    find_overlapping_struts,
    find_unsupported_components,
)
from webcore.parameters.base import Model, Vector
from webcore.parameters.export import PrintOptions
from webcore.progress import Progress, ignore_progress
from webcore.web import Web, require_no_struts

MAX_STRUTS = 20_000
MAX_LISTED_LOCATIONS = 1000
_JOINT_RADIUS_RATIO = 1.12
_PERTURBATION = 0.01
"""Struts on the bed are rotated (rad) and lowered (radii) by this, to avoid coplanar faces."""
_MAX_ATTEMPTS = 4
_BATCH_SIZE = 200


class ThreadLocation(Model):
    threads: list[int]
    position: Vector
    """In the exported file, mm."""


class PrintSummary(Model):
    """The solid as exported, at its scale and diameters."""

    scale: float
    size_mm: Vector
    strut_diameter_mm: tuple[float, float]
    thickened: int
    """The number of threads enlarged to `least_diameter`."""
    volume_mm3: float
    """Of the whole solid, with its frame or plates."""
    mass_kg: float | None
    """Of that volume, if the web is of one stated material."""
    triangles: int
    loose_piece_count: int
    loose_pieces: list[ThreadLocation]
    fused_count: int
    fused: list[ThreadLocation]
    """Struts that overlap but are not joined in the web. An entry with one thread overlaps the frame."""


@dataclass(frozen=True, eq=False)
class Solid:
    vertices: Floats
    triangles: Ints
    summary: PrintSummary
    notes: list[str]


def build_solid(web: Web, options: PrintOptions, progress: Progress = ignore_progress) -> Solid:
    require_no_struts(web, "A solid for printing")
    if len(web.threads) > MAX_STRUTS:
        raise InputError(f"The web has {len(web.threads):,} threads; a solid can have {MAX_STRUTS:,}.")
    layout = build_print_layout(web, options)
    # float32 can merge two vertices. Retry with the struts rotated about their axes.
    for attempt in range(_MAX_ATTEMPTS):
        vertices, triangles, origin, volume = _compute_union(layout, options.sides, attempt, progress)
        if _is_watertight(vertices, triangles):
            break
    else:
        raise WebcoreError(
            "The struts are too thin for their web to make a watertight solid. Raise the least diameter."
        )
    thread_count = len(web.threads)
    pairs, positions = find_overlapping_struts(layout, thread_count)
    components = find_unsupported_components(web, layout, pairs)
    materials = [web.materials[index] for index in np.unique(web.material)]
    summary = PrintSummary(
        scale=layout.scale,
        size_mm=vertices.max(axis=0).tolist(),
        strut_diameter_mm=(layout.diameter[:thread_count].min(), layout.diameter[:thread_count].max()),
        thickened=int((web.diameter * layout.scale < options.least_diameter * (1 - 1e-9)).sum()),
        volume_mm3=volume,
        mass_kg=volume / MM_PER_METER**3 * materials[0].density
        if len(materials) == 1 and "material" not in web.assumed
        else None,
        triangles=len(triangles),
        loose_piece_count=len(components),
        loose_pieces=[
            ThreadLocation(
                threads=component.tolist(),
                position=(layout.nodes[web.threads[component[0], 0]] - origin).tolist(),
            )
            for component in components[:MAX_LISTED_LOCATIONS]
        ],
        fused_count=len(pairs),
        fused=[
            ThreadLocation(threads=pair[pair < thread_count].tolist(), position=(position - origin).tolist())
            for pair, position in zip(pairs[:MAX_LISTED_LOCATIONS], positions, strict=False)
        ],
    )
    return Solid(vertices, triangles, summary, _format_notes(web, summary))


def write_stl(solid: Solid) -> bytes:
    corners = solid.vertices[solid.triangles]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    records = np.zeros(
        len(corners), dtype=[("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")]
    )
    records["normal"], records["corners"] = (
        normals / np.maximum(compute_row_norms(normals), 1e-30)[:, None],
        corners,
    )
    return b"Webcore, in mm".ljust(80) + len(corners).to_bytes(4, "little") + records.tobytes()


def write_3mf(solid: Solid) -> bytes:
    vertices = "".join(
        f'<vertex x="{x:.9g}" y="{y:.9g}" z="{z:.9g}"/>' for x, y, z in solid.vertices.tolist()
    )
    triangles = "".join(f'<triangle v1="{a}" v2="{b}" v3="{c}"/>' for a, b, c in solid.triangles.tolist())
    packaging, schemas = (
        "http://schemas.openxmlformats.org/package/2006",
        "http://schemas.microsoft.com/3dmanufacturing",
    )
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{packaging}/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        '<Default Extension="model" ContentType="application/vnd.ms-package.3dmanufacturing-3dmodel+xml"/>'
        "</Types>",
        "_rels/.rels": f'<Relationships xmlns="{packaging}/relationships">'
        f'<Relationship Id="model" Target="/3D/3dmodel.model" Type="{schemas}/2013/01/3dmodel"/>'
        "</Relationships>",
        "3D/3dmodel.model": f'<model unit="millimeter" xml:lang="en-US" xmlns="{schemas}/core/2015/02">'
        '<resources><object id="1" type="model">'
        f"<mesh><vertices>{vertices}</vertices><triangles>{triangles}</triangles></mesh>"
        '</object></resources><build><item objectid="1"/></build></model>',
    }
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
        for name, xml in parts.items():
            package.writestr(name, f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}')
    return stream.getvalue()


def _compute_union(
    layout: PrintLayout, side_count: int, seed: int, progress: Progress
) -> tuple[Floats, Ints, Floats, float]:
    """Return the vertices relative to the minimum corner, the triangles, that corner and the volume."""
    library = import_optional_module("manifold3d", "print", "STL and 3MF")
    manifold, union = library.Manifold, library.OpType.Add
    # The polygon has the circle's area, so that a strut has its thread's breaking force.
    radius = layout.diameter / 2 * np.sqrt(2 * np.pi / (side_count * np.sin(2 * np.pi / side_count)))
    joint_radius = np.zeros(len(layout.nodes))
    np.maximum.at(
        joint_radius, layout.struts, radius[:, None] * _JOINT_RADIUS_RATIO / np.cos(np.pi / side_count)
    )
    starts, vectors = layout.nodes[layout.struts[:, 0]], np.diff(layout.nodes[layout.struts], axis=1)[:, 0]
    rng = np.random.default_rng(seed)
    radial = np.cross(vectors, rng.normal(size=vectors.shape))
    radial /= np.maximum(compute_row_norms(radial), 1e-30)[:, None]
    centers = layout.nodes.copy()
    if layout.is_level:
        radial = _compute_radial_directions(
            vectors, np.pi / side_count + rng.uniform(-_PERTURBATION, _PERTURBATION, len(vectors))
        )
        starts[:, 2] = radius * (np.cos(np.pi / side_count) - _PERTURBATION)
        np.maximum.at(centers[:, 2], layout.struts, starts[:, 2:])
    tangential = np.cross(vectors, radial) / np.maximum(compute_row_norms(vectors), 1e-30)[:, None]
    transforms = np.stack([radial * radius[:, None], tangential * radius[:, None], vectors, starts], axis=2)
    strut, sphere = manifold.cylinder(1, 1, 1, side_count), manifold.sphere(1, side_count)

    solids: list[Any] = [manifold.cube(high - low).translate(low) for low, high in layout.plates]
    has_sphere = np.zeros(len(layout.nodes), dtype=bool)
    batches = _partition_struts(starts + vectors / 2)
    for batch_index, strut_indices in enumerate(batches):
        progress("Joining struts", batch_index, 1.5 * len(batches))
        nodes = np.unique(layout.struts[strut_indices])
        parts = [
            strut.transform(transforms[strut_index])
            for strut_index in strut_indices
            if vectors[strut_index].any()
        ]
        parts += [
            sphere.scale((joint_radius[node],) * 3).translate(centers[node])
            for node in nodes[~has_sphere[nodes]]
        ]
        has_sphere[nodes] = True
        solids.append(manifold.batch_boolean(parts, union))
        solids[-1].num_tri()  # Force Manifold's lazy evaluation.
    solid = manifold.batch_boolean(solids, union)
    if layout.is_level:
        solid = solid.trim_by_plane((0, 0, 1), 0)
    bounds = np.reshape(solid.bounding_box(), (2, 3))
    solid = solid.translate(-bounds[0]).as_original().simplify(1e-6 * float(np.ptp(bounds, axis=0).max()))
    mesh = solid.to_mesh()
    return (
        mesh.vert_properties[:, :3].astype(np.float64),
        mesh.tri_verts.astype(np.int64),
        bounds[0],
        solid.volume(),
    )


def _compute_radial_directions(vectors: Floats, angle: Floats) -> Floats:
    """For each horizontal strut, the radial direction at `angle` from -z."""
    horizontal = np.cross(vectors, (0, 0, 1)) / np.maximum(compute_row_norms(vectors), 1e-30)[:, None]
    return np.asarray(np.sin(angle)[:, None] * horizontal - np.outer(np.cos(angle), (0, 0, 1)))


def _partition_struts(midpoints: Floats) -> list[Ints]:
    """Spatially compact batches of strut indices. Progress and cancellation are checked per batch."""
    return np.array_split(build_kd_tree(midpoints).indices, len(midpoints) // _BATCH_SIZE + 1)


def _is_watertight(vertices: Floats, triangles: Ints) -> bool:
    """Check as a slicer does for STL: after merging vertices that have equal coordinates."""
    corners = np.unique(vertices, axis=0, return_inverse=True)[1][triangles]
    next_corners = np.roll(corners, -1, axis=1)
    half_edges, reversed_half_edges = (
        np.sort(corners << 32 | next_corners, axis=None),
        np.sort(next_corners << 32 | corners, axis=None),
    )
    return bool(
        len(corners) and np.array_equal(half_edges, reversed_half_edges) and np.diff(half_edges).all()
    )


def _format_notes(web: Web, summary: PrintSummary) -> list[str]:
    def format_locations(locations: list[ThreadLocation]) -> str:
        labels = [
            f"thread{'s' * (len(location.threads) > 1)} {', '.join(map(str, location.threads[:4]))}"
            f"{'...' * (len(location.threads) > 4)} "
            f"at ({', '.join(f'{value:.1f}' for value in location.position)}) mm"
            for location in locations[:3]
        ]
        return "; ".join(labels) + ("; and more." if len(locations) > 3 else ".")

    notes = []
    if summary.thickened:
        notes.append(
            f"Threads raised to the least diameter: {summary.thickened:,}. The print is not the web "
            "to scale, so results for the web do not hold for it."
        )
    if straightened_count := int((np.abs(web.rest_length - web.chord) > 1e-3 * web.chord).sum()):
        notes.append(
            "Curved, slack or pretensioned threads that print as straight, unstressed struts: "
            f"{straightened_count:,}."
        )
    if summary.loose_pieces:
        notes.append(
            f"Loose pieces ({summary.loose_piece_count:,}): {format_locations(summary.loose_pieces)}"
        )
    if summary.fused:
        notes.append(
            f"Struts that will fuse ({summary.fused_count:,} places): {format_locations(summary.fused)}"
        )
    return notes
