"""A LAMMPS dump for OVITO: nodes as spheres, and threads as slender ellipsoids."""

from collections.abc import Sequence

import numpy as np

from webcore.arrays import Floats
from webcore.mechanics.results import State
from webcore.units import get_si_factor
from webcore.web import Web

FREE_NODE, ANCHOR, THREAD = 1, 2, 3
_COLUMNS = "id type x y z shapex shapey shapez quati quatj quatk quatw tension_N strain node_stress"


def ovito_dump(web: Web, states: Sequence[State] | None = None, unit: str | None = None) -> bytes:
    """A frame for each state, or one of the web as drawn. Lengths are in `unit`, or else the web's.

    Node n has the id n + 1, and threads follow the nodes. Broken threads are omitted.
    """
    from webcore.mechanics.node_stress import compute_node_stress

    meters_per_unit = get_si_factor(unit or web.unit)
    if states:
        frames = [(state, compute_node_stress(web, state)) for state in states]
    else:
        zeros = np.zeros(len(web.threads))
        frames = [(State(web.nodes, zeros, zeros, zeros > 0, 0 * web.nodes, 0.0), np.zeros(len(web.nodes)))]
    return "".join(
        _format_frame(web, frame_index, *frame, meters_per_unit) for frame_index, frame in enumerate(frames)
    ).encode()


def _format_frame(web: Web, frame_index: int, state: State, stress: Floats, meters_per_unit: float) -> str:
    points = state.positions / meters_per_unit
    # Silk at its true diameter would be invisible.
    width = web.diameter * max(1, max(web.box.size) / 250 / np.median(web.diameter)) / meters_per_unit
    starts, ends = points[web.threads.T]
    length = np.linalg.norm(ends - starts, axis=1)
    node_count, thread_count = len(points), len(length)
    nodes = np.column_stack(
        [
            np.where(web.anchors, ANCHOR, FREE_NODE),
            points,
            np.full((node_count, 3), 1.5 * np.median(width)),
            np.tile([0, 0, 0, 1, 0, 0], (node_count, 1)),
            stress,
        ]
    )
    threads = np.column_stack(
        [
            np.full(thread_count, THREAD),
            (starts + ends) / 2,
            width,
            width,
            length,
            _compute_quaternions(ends - starts),
            state.tension,
            state.strain,
            np.zeros(thread_count),
        ]
    )
    rows = np.column_stack([np.arange(1, node_count + thread_count + 1), np.vstack([nodes, threads])])
    rows = rows[np.concatenate([web.degree > 0, ~state.broken])]
    margin = width.max()
    bounds = "".join(
        f"{values.min() - margin:.9g} {values.max() + margin:.9g}\n" for values in rows[:, 2:5].T
    )
    row_format = "%d %d" + " %.9g" * 3 + " %.6g" * 10 + "\n"
    return (
        f"ITEM: TIMESTEP\n{frame_index}\nITEM: NUMBER OF ATOMS\n{len(rows)}\n"
        f"ITEM: BOX BOUNDS ff ff ff\n{bounds}ITEM: ATOMS {_COLUMNS}\n"
    ) + (row_format * len(rows)) % tuple(rows.ravel().tolist())


def _compute_quaternions(vectors: Floats) -> Floats:
    """Quaternions (i, j, k, w) that rotate the z axis parallel or antiparallel to each vector."""
    x, y, z = np.where(vectors[:, 2:] < 0, -vectors, vectors).T
    length = np.linalg.norm(vectors, axis=1)
    quaternions = np.column_stack([-y, x, np.zeros_like(z), np.where(length > 0, length + z, 1)])
    return np.asarray(quaternions / np.linalg.norm(quaternions, axis=1, keepdims=True))
