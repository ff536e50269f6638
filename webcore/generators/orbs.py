"""Flat orb webs: radials, a spiral, a frame and its guy lines."""

import numpy as np

from webcore.parameters.generation import DEFAULT_CUBE_SIZE, DEFAULT_THREAD_COUNT
from webcore.web import Web


def generate_orb(
    thread_count: int = DEFAULT_THREAD_COUNT, seed: int = 0, size: float = DEFAULT_CUBE_SIZE
) -> Web:
    """Generate an orb in the xy plane, anchored at the ends of its guy lines."""
    rng = np.random.default_rng([seed, 3])
    radial_count = max(6, round(np.sqrt(thread_count / 2 * rng.uniform(1.1, 1.9))))
    turn_count = max(2, round(thread_count / (2 * radial_count)) - 1)
    angle = (np.arange(radial_count) + rng.uniform(-0.25, 0.25, radial_count)) * 2 * np.pi / radial_count
    outward = np.column_stack([np.cos(angle), np.sin(angle), np.zeros(radial_count)])

    side_count = min(int(rng.integers(5, 9)), radial_count)
    corner_radials = np.arange(side_count) * radial_count // side_count
    corners = outward[corner_radials] * rng.uniform(0.85, 1.15, (side_count, 1))
    side = np.searchsorted(corner_radials, np.arange(radial_count), side="right") - 1
    start, side_vector = corners[side], np.roll(corners, -1, axis=0)[side] - corners[side]
    frame_radius = np.cross(start, side_vector)[:, 2] / np.cross(outward, side_vector)[:, 2]

    # Interpolate the spiral from a circle at the hub to the frame's outline.
    spiral_node_count = turn_count * radial_count
    spiral_parameter = (
        np.arange(spiral_node_count) + radial_count * rng.uniform(-0.15, 0.15, spiral_node_count)
    ) / spiral_node_count
    radial = np.arange(spiral_node_count) % radial_count
    outline = frame_radius.min() + spiral_parameter * (frame_radius[radial] - frame_radius.min())
    spiral = outward[radial] * ((0.15 + 0.72 * spiral_parameter) * outline)[:, None]
    guy_ends = corners * rng.uniform(1.15, 1.4, (side_count, 1))
    nodes = np.vstack([spiral, outward * frame_radius[:, None], guy_ends, np.zeros((1, 3))])

    radial_nodes = np.arange(spiral_node_count + radial_count)
    frame, guys = radial_nodes[spiral_node_count:], spiral_node_count + radial_count + np.arange(side_count)
    threads = [
        (np.where(radial_nodes < radial_count, len(nodes) - 1, radial_nodes - radial_count), radial_nodes),
        (np.arange(spiral_node_count - 1), np.arange(1, spiral_node_count)),
        (frame, np.roll(frame, -1)),
        (frame[corner_radials], guys),
    ]
    ropes = [
        radial_nodes % radial_count,
        np.full(spiral_node_count - 1, radial_count),
        radial_count + 1 + side,
    ]
    ropes.append(radial_count + 1 + side_count + np.arange(side_count))
    return Web.build(
        (nodes - nodes.min(axis=0)) * size / np.ptp(nodes, axis=0).max(),
        np.vstack([np.column_stack(ends) for ends in threads]),
        curve=np.concatenate(ropes),
        anchors=guys,
    )
