"""The paper's node addition: random nodes, each linked to some of its nearest neighbors."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from webcore.arrays import Ints
from webcore.generators import edits
from webcore.generators.linking import MAX_NEIGHBORS
from webcore.parameters.synthesis import LinkOptions, NodeAddition
from webcore.progress import check_cancelled
from webcore.web import Box, Web, require_no_struts


def add_nodes(web: Web, options: NodeAddition) -> Web:
    """Return a web with a recomputed box and anchors. The existing threads keep their indices."""
    require_no_struts(web, "Node addition")
    rng = np.random.default_rng(options.seed)
    dimension_count = len(web.box.axes)
    relative_positions = np.full((options.new_nodes, 3), 0.5)
    relative_positions[:, :dimension_count] += (1 + options.extension) * rng.uniform(
        -0.5, 0.5, (options.new_nodes, dimension_count)
    )
    extended_web = web.with_added_nodes(web.box.to_world(relative_positions * web.box.size))

    new_nodes = np.arange(len(web.nodes), len(extended_web.nodes))
    partners = np.append(np.flatnonzero(web.degree > 0), new_nodes)
    threads = link_nearest_nodes(
        extended_web, new_nodes, partners, np.array(extended_web.degree), options, rng
    )
    return _update_box_and_anchors(
        edits.add_straight_threads(extended_web, threads), len(web.nodes)
    ).without_unused_nodes()


def link_nearest_nodes(
    web: Web, nodes: Ints, partners: Ints, degree: Ints, options: LinkOptions, rng: np.random.Generator
) -> Ints:
    """Return threads that raise each node to a random degree of at most Vd, among its Vc nearest partners.

    Updates `degree` in place. A partner's degree is limited to `MAX_NEIGHBORS`, or Vd if greater.
    """
    max_degree = np.full(len(web.nodes), max(MAX_NEIGHBORS, options.connectivity))
    max_degree[nodes] = options.connectivity
    ranks = list(range(1, min(options.nearest + 1, len(partners)) + 1))
    distances, nearest = KDTree(web.nodes[partners]).query(web.nodes[nodes], ranks)
    target_counts = rng.integers(1, options.connectivity + 1, len(nodes))
    order = rng.random((len(nodes), options.nearest + 1)).argsort(axis=1)

    threads: dict[tuple[int, int], None] = {}
    for row, node in enumerate(nodes.tolist()):
        check_cancelled()
        neighbors = partners[nearest[row, distances[row] > 0]][: options.nearest].tolist()
        link_count = 0
        for neighbor in (neighbors[rank] for rank in order[row].tolist() if rank < len(neighbors)):
            if link_count == target_counts[row] or degree[node] >= options.connectivity:
                break
            if degree[neighbor] < max_degree[neighbor] and (neighbor, node) not in threads:
                threads[node, neighbor] = None
                degree[node] += 1
                degree[neighbor] += 1
                link_count += 1
    return np.array(list(threads), dtype=np.int64).reshape(-1, 2)


def _update_box_and_anchors(web: Web, first_new_node: int) -> Web:
    """The box keeps its frame, so that a flat web is tested along the same two axes."""
    is_used = web.degree > 0
    local = web.box.to_local(web.nodes[is_used])
    box = Box(
        origin=web.box.to_world(local.min(axis=0)).tolist(),
        size=np.ptp(local, axis=0).tolist(),
        frame=web.box.frame,
        axes=web.box.axes,
    )
    is_loose_end = web.degree == 1
    is_on_face = is_used & np.any(
        [box.is_near_face(web.nodes, axis) for axis in range(len(box.axes))], axis=0
    )
    is_new = np.arange(len(web.nodes)) >= first_new_node
    anchors = {
        "sample": is_loose_end | is_on_face,
        "ends": is_loose_end | web.anchors,
        "faces": is_on_face,
        "marked": web.anchors | (is_new & (is_loose_end | is_on_face)),
        "none": web.anchors,
    }[web.anchor_rule]
    return replace(web, box=box, anchors=anchors)
