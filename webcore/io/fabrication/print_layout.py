"""The print layout: scaled struts, supports, overlaps and unsupported components."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.clean.weld import find_representatives
from webcore.errors import InputError
from webcore.geometry.proximity import Segments
from webcore.parameters.export import PrintOptions
from webcore.web import Web
from webcore.web.anchors import require_anchors

MM_PER_METER = 1e3
SUPPORT_IN_DIAMETERS = 3
_LEVEL_TOLERANCE = 0.05


@dataclass(frozen=True, eq=False)
class PrintLayout:
    """In mm, in the frame of the web's box, so that a flat web is level."""

    scale: float
    nodes: Floats
    struts: Ints
    """The web's threads, in order, and then the frame's bars."""
    diameter: Floats
    plates: Floats
    """(plates, 2, 3): opposite corners."""
    supported: Ints
    """The nodes that the frame or the plates support."""
    is_level: bool
    """The web is level, so each part rests on z = 0 and a filament printer needs no supports."""


def build_print_layout(web: Web, options: PrintOptions) -> PrintLayout:
    if options.print_size and options.print_scale:
        raise InputError("Give a print scale or a print size, not both.", "print_size")
    scale = options.print_size / max(web.box.size) if options.print_size else options.print_scale or 1.0
    nodes = web.box.to_local(web.nodes) * scale * MM_PER_METER
    diameter = np.maximum(web.diameter * scale, options.least_diameter) * MM_PER_METER
    if np.median(diameter) > 2 * np.median(web.chord) * scale * MM_PER_METER:
        raise InputError(
            f"At this scale a typical strut is {np.median(web.chord) * scale * MM_PER_METER:.3g} mm long and "
            f"{np.median(diameter):.3g} mm thick, so the struts would merge. Give a larger size.",
            "print_size",
        )
    thickness = (options.support_thickness or 0) * MM_PER_METER or max(
        SUPPORT_IN_DIAMETERS * float(np.median(diameter)), float(diameter.max())
    )
    is_level = bool(np.ptp(nodes[web.degree > 0, 2]) < _LEVEL_TOLERANCE * diameter.min())
    if is_level:
        nodes[:, 2] = 0
    struts, plates, supported_nodes = web.threads, np.empty((0, 2, 3)), np.empty(0, dtype=np.int64)
    used_nodes = nodes[web.degree > 0]
    bounds = np.array([used_nodes.min(axis=0), used_nodes.max(axis=0)])
    if options.support == "frame":
        require_anchors(web)
        supported_nodes = np.flatnonzero(web.anchors & (web.degree > 0))
        frame_nodes, frame_edges, ties = _build_frame(
            nodes, supported_nodes, bounds, max(len(web.box.axes), 2), thickness
        )
        nodes, struts = np.vstack([nodes, frame_nodes]), np.vstack([struts, frame_edges, ties])
        diameter = np.concatenate(
            [diameter, np.full(len(frame_edges), thickness), np.full(len(ties), thickness * 2 / 3)]
        )
    elif options.support == "plates":
        plates, supported_nodes = _build_plates(
            web, nodes, bounds, options.grip_axis or web.box.axes[0], thickness
        )
        plates[:, :, 2] = (-thickness, thickness) if is_level else plates[:, :, 2]
    return PrintLayout(scale, nodes, struts, diameter, plates, supported_nodes, is_level)


def find_overlapping_struts(layout: PrintLayout, thread_count: int) -> tuple[Ints, Floats]:
    """Pairs of struts, a thread first, that overlap but are not joined; and the overlap positions."""
    segments = Segments(layout.nodes, layout.struts, layout.diameter / 2)
    overlaps = segments.find_close_pairs(joint_length=2 * layout.diameter)
    has_thread = overlaps.pairs[:, 0] < thread_count
    return overlaps.pairs[has_thread], overlaps.position[has_thread]


def find_unsupported_components(web: Web, layout: PrintLayout, overlapping_pairs: Ints) -> list[Ints]:
    """The threads of each connected component but the supported one, or else the longest one."""
    support = np.column_stack([layout.supported[:-1], layout.supported[1:]])
    links = np.vstack([layout.struts, layout.struts[overlapping_pairs, 0], support])
    node_components = find_representatives(links, np.ones(len(layout.nodes)))
    thread_components = node_components[web.threads[:, 0]]
    main_component = (
        node_components[layout.supported[0]]
        if len(layout.supported)
        else np.bincount(thread_components, web.chord).argmax()
    )
    return [
        np.flatnonzero(thread_components == component)
        for component in np.unique(thread_components)
        if component != main_component
    ]


def _build_frame(
    nodes: Floats, anchors: Ints, bounds: Floats, dimensions: int, thickness: float
) -> tuple[Floats, Ints, Ints]:
    """The edges of a box just outside the web, and a tie from each anchor to the nearest of them."""
    low, high = bounds[0] - 1.5 * thickness, bounds[1] + 1.5 * thickness
    low[dimensions:] = high[dimensions:] = bounds.mean(axis=0)[dimensions:]
    sides = [(*side, *[0] * (3 - dimensions)) for side in product((0, 1), repeat=dimensions)]
    corners = np.where(sides, high, low)
    frame_edges = np.array(
        [(a, b) for a, b in product(range(len(sides)), repeat=2) if a < b and (a ^ b).bit_count() == 1]
    )
    projections = np.clip(nodes[anchors, None], corners[frame_edges[:, 0]], corners[frame_edges[:, 1]])
    nearest = np.linalg.norm(projections - nodes[anchors, None], axis=2).argmin(axis=1)
    ties = np.column_stack([anchors, len(nodes) + len(corners) + np.arange(len(anchors))])
    return np.vstack([corners, projections[np.arange(len(anchors)), nearest]]), frame_edges + len(nodes), ties


def _build_plates(
    web: Web, nodes: Floats, bounds: Floats, axis_name: str, thickness: float
) -> tuple[Floats, Ints]:
    """A plate at each end face, enclosing the nodes that the grip test constrains."""
    if axis_name not in web.box.axes:
        raise InputError(
            f"The web is tested along {' and '.join(web.box.axes)}, not {axis_name}.", "grip_axis"
        )
    axis = web.box.axes.index(axis_name)
    grip_nodes = np.flatnonzero(web.box.is_near_face(web.nodes, axis) & (web.degree > 0))
    coordinates = nodes[grip_nodes, axis]
    is_low = coordinates < bounds.mean(axis=0)[axis]
    if is_low.all() or not is_low.any():
        raise InputError(
            f"The web does not reach both end faces along {axis_name}, so plates cannot hold it.", "support"
        )
    plates = np.array([bounds + np.array([[-thickness], [thickness]]) / 2] * 2)
    plates[0, :, axis] = bounds[0, axis] - thickness, coordinates[is_low].max()
    plates[1, :, axis] = coordinates[~is_low].min(), bounds[1, axis] + thickness
    return plates, grip_nodes
