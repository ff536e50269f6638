"""Detects an equilibrium that is not the structure that was drawn."""

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.mechanics.loading.results import StructuralChange
from webcore.web import Web
from webcore.web.struts import format_threads

MIN_RISE = 0.1
"""Of the web's size: a part that stands lower than this counts as flat."""
MIN_PRESTRESS = 1e-3
"""Of the breaking force: less is taken for the rounding of a rest length."""
RETAINED_PRESTRESS, SLACK_PRESTRESS = 0.5, 0.1
MAX_LOST_LENGTH = 0.25
"""The fraction of the prestressed length that may keep less than `RETAINED_PRESTRESS`."""
MAX_IMBALANCE = 0.01
"""Of the least prestress: a drawn shape whose imbalances sum to less needs no solve."""


def find_prestressed_threads(web: Web, prestress: Floats, structural: Mask) -> Mask:
    return np.asarray(structural & (prestress > MIN_PRESTRESS * web.breaking_force))


def is_prestress_balanced(web: Web, prestress: Floats, prestressed: Mask) -> bool:
    """Whether the drawn shape is in equilibrium under `prestress` alone."""
    start, end = web.threads.T
    density = prestress / np.maximum(web.chord, 1e-300)
    squares = np.zeros(len(web.nodes))
    for coordinates in web.nodes.T:
        force = density * (coordinates[end] - coordinates[start])
        squares += (np.bincount(start, force, len(squares)) - np.bincount(end, force, len(squares))) ** 2
    return bool(np.sqrt(squares[~web.anchors]).sum() <= MAX_IMBALANCE * prestress[prestressed].min())


def check_prestress(
    web: Web, prestress: Floats, prestressed: Mask, tension: Floats
) -> StructuralChange | None:
    """Compare the stated `prestress` with `tension` in the equilibrium without applied loads."""
    lost = np.flatnonzero(prestressed & (tension < RETAINED_PRESTRESS * prestress))
    if web.rest_length[lost].sum() <= MAX_LOST_LENGTH * web.rest_length[prestressed].sum():
        return None
    lost = lost[np.argsort(tension[lost] - prestress[lost], kind="stable")]
    return StructuralChange(
        "prestress_lost",
        lost,
        f"The drawn shape cannot hold its prestress: {len(lost)} of {prestressed.sum()} prestressed threads "
        f"lose over half of it without any load ({format_threads(web, lost)}; the first falls from "
        f"{prestress[lost[0]]:.5g} N to {tension[lost[0]]:.3g} N). "
        "Find the shape that holds it with 'webcore form-find', or state rest lengths instead.",
    )


def has_gone_slack(web: Web, prestress: Floats, prestressed: Mask, tension: Floats) -> bool:
    """Whether prestress is lost in a web with struts, where that of one cable spreads to the others."""
    is_slack = prestressed & (tension < SLACK_PRESTRESS * prestress)
    return bool(web.rest_length[is_slack].sum() > MAX_LOST_LENGTH * web.rest_length[~web.is_strut].sum())


def check_inversion(
    web: Web, positions: Floats, direction: Floats, structural: Mask
) -> StructuralChange | None:
    """Find a part that was drawn standing against the load's `direction`, and has fallen or turned over."""
    heights, solved_heights = -web.nodes @ direction, -positions @ direction
    fall, is_used = heights - solved_heights, web.degree > 0
    max_rise = min(2 * fall.max(), np.ptp(heights[is_used]))
    # The size is at least half of the box's longest side, and most nets never need it computed.
    if max_rise < MIN_RISE * max(web.box.size) / 2:
        return None
    if max_rise < (min_rise := MIN_RISE * _compute_size(web.nodes[is_used])):
        return None
    if web.has_struts:
        web = web.with_anchors(np.append(np.flatnonzero(web.anchors), web.threads[web.is_strut]))
    threads = np.flatnonzero(structural | _find_poles(web, heights, min_rise))
    ropes, is_joint = _group_ropes(web, threads)
    prominence = heights - _compute_support_heights(web, threads, heights)
    has_fallen = is_joint & (prominence >= min_rise) & (fall >= prominence / 2)
    severity = np.zeros(len(web.threads))
    ends = web.threads[threads]
    severity[threads] = (has_fallen[ends] * (heights[ends] - heights[ends[:, ::-1]]).clip(min=1e-300)).max(
        axis=1
    )
    # Each rope's two ends, as consecutive rows.
    rows, sides = np.nonzero(is_joint[ends])
    order = np.argsort(ropes[rows], kind="stable")
    first_rows, nodes = rows[order][::2], ends[rows, sides][order].reshape(-1, 2)
    rise, solved_rise = np.diff(heights[nodes])[:, 0], np.diff(solved_heights[nodes])[:, 0]
    span = np.linalg.norm(web.nodes[nodes[:, 1]] - web.nodes[nodes[:, 0]], axis=1)
    is_reversed = (np.abs(rise) >= np.maximum(min_rise, span / np.sqrt(2))) & (rise * solved_rise < 0)
    severity[threads[first_rows[is_reversed]]] += np.abs(rise[is_reversed])
    affected = np.argsort(-severity, kind="stable")[: np.count_nonzero(severity)]
    if not affected.size:
        return None
    return StructuralChange(
        "inverted",
        affected,
        f"The drawn shape needs compression, which cables cannot take: it falls by "
        f"{fall[web.threads[affected]].max():.3g} m at {format_threads(web, affected)}. "
        "Make each mast a strut (--strut-layers LAYER, or the user text or column element = strut), "
        "or mark its top as an anchor.",
    )


def _compute_size(nodes: Floats) -> float:
    """The height, or the plan's size if that is greater. It does not depend on a rotation about z.

    From the plan's least width and enclosing circle, it is a rectangle's longer side and a disc's diameter.
    """
    import shapely

    plan = shapely.linestrings(nodes[:, :2] - nodes[0, :2])
    width, diameter = shapely.minimum_width(plan).length, 2 * shapely.minimum_bounding_radius(plan)
    return float(max(np.ptp(nodes[:, 2]), width, np.sqrt(max(diameter**2 - width**2, 0))))


def _find_poles(web: Web, heights: Floats, min_rise: float) -> Mask:
    """The threads of connected components that stand on one anchor, which otherwise count as loose ends."""
    components = web.label_connected_components()
    anchor_counts = np.bincount(components, web.anchors)
    foot_heights = np.bincount(components, web.anchors * heights)
    is_standing = np.bincount(components, heights >= foot_heights[components] + min_rise) > 0
    return np.asarray(((anchor_counts == 1) & is_standing)[components[web.threads[:, 0]]])


def _group_ropes(web: Web, threads: Ints) -> tuple[Ints, Mask]:
    """Label the runs of `threads` with one section, and mark the nodes at which such runs end."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    nodes = web.threads[threads].ravel()
    order = np.argsort(nodes, kind="stable")
    degree = np.bincount(nodes, minlength=len(web.nodes))
    inner = np.flatnonzero((degree == 2) & ~web.anchors)
    first = np.cumsum(degree)[inner] - 2
    left, right = order[first] // 2, order[first + 1] // 2
    is_same = web.breaking_force[threads[left]] == web.breaking_force[threads[right]]
    links = coo_array((np.ones(is_same.sum()), (left[is_same], right[is_same])), shape=(len(threads),) * 2)
    is_joint = degree > 0
    is_joint[inner[is_same]] = False
    return connected_components(links, directed=False)[1], is_joint


def _compute_support_heights(web: Web, threads: Ints, heights: Floats) -> Floats:
    """The highest that tension can hold each node: the lowest point of its best path to an anchor."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

    root, anchors = len(heights), np.flatnonzero(web.anchors)
    edges = np.vstack([web.threads[threads], np.column_stack([anchors, np.full(len(anchors), root)])])
    edges = np.unique(np.sort(edges, axis=1), axis=0)
    support = np.append(heights, heights.max())
    depths = 2 * np.ptp(heights) + heights.max() - support[edges].min(axis=1)
    tree = minimum_spanning_tree(coo_array((depths, tuple(edges.T)), shape=(root + 1,) * 2))
    order, parents = breadth_first_order(tree, root, directed=False)
    for node in order[1:]:
        support[node] = min(support[node], support[parents[node]])
    return support[:-1]
