"""The anchor schedule and the order of assembly. Rope and mark numbers are those of the cut list."""

from collections import defaultdict
from typing import Any

import numpy as np

from webcore.arrays import Floats
from webcore.geometry.vectors import compute_row_norms
from webcore.io.ropes import find_ropes
from webcore.units import get_si_factor
from webcore.web import Web

type Columns = dict[str, list[Any]]


def build_anchor_schedule(web: Web, reactions: Floats) -> Columns:
    """`reactions` is (node_count, 3), in N. The table has the opposite: the web's pull on each anchor."""
    anchors, ropes_by_node = np.flatnonzero(web.anchors), defaultdict(list)
    for number, rope in enumerate(find_ropes(web), 1):
        for node in (rope.nodes[0], rope.nodes[-1]):
            ropes_by_node[node].append(str(number))
    positions, forces = web.nodes[anchors] / get_si_factor(web.unit), -reactions[anchors]
    return {
        "anchor": anchors.tolist(),
        **{f"{axis}_{web.unit}": positions[:, i].round(4).tolist() for i, axis in enumerate("xyz")},
        "simulated_force_N": _round_forces(compute_row_norms(forces)),
        **{f"force_{axis}_N": _round_forces(forces[:, i]) for i, axis in enumerate("xyz")},
        "ropes": [f"ropes {' '.join(ropes_by_node[anchor])}" for anchor in anchors.tolist()],
    }


def build_assembly_order(web: Web, tension: Floats) -> Columns:
    """One row for each rope. Each free node must be a junction inside a rope."""
    ropes = find_ropes(web)
    labels = {anchor: f"anchor {anchor}" for anchor in np.flatnonzero(web.anchors).tolist()}
    for number, rope in enumerate(ropes, 1):
        for mark, node in enumerate(rope.nodes[1:-1], 1):
            labels.setdefault(node, f"rope {number} mark {mark}")
    return {
        "rope": list(range(1, len(ropes) + 1)),
        "tie_start_to": [labels[rope.nodes[0]] for rope in ropes],
        "tie_end_to": [labels[rope.nodes[-1]] for rope in ropes],
        "inner_mark_count": [len(rope.threads) - 1 for rope in ropes],
        "simulated_final_tension_N": _round_forces(np.array([tension[rope.threads].max() for rope in ropes])),
    }


def to_rows(columns: Columns) -> list[list[Any]]:
    """Return the header and then each row."""
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def _round_forces(forces: Floats) -> list[float]:
    return [float(f"{force:.4g}") for force in forces.tolist()]
