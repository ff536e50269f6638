"""Cleaning rules for struts, which are joined only to threads that end or change direction on them."""

from dataclasses import replace

import numpy as np

from webcore.arrays import Ints, Mask
from webcore.clean.segment_graph import SegmentGraph
from webcore.geometry.straight_runs import are_collinear, label_straight_runs


def find_attachment_nodes(graph: SegmentGraph, included: Mask) -> Mask:
    """The nodes at which a curve of the `included` segments ends or has a corner."""
    joints, vectors = graph.connectivity[1:, 0], graph.vectors
    is_smooth = graph.is_sampled[joints] | are_collinear(vectors[:-1], vectors[1:])
    pass_count = np.bincount(
        joints[graph.continues_curve & is_smooth & included[1:]], minlength=len(graph.nodes)
    )
    return np.asarray(graph.select_segments(included).degree > 2 * pass_count)


def merge_strut_segments(graph: SegmentGraph, strut_groups: Ints) -> SegmentGraph:
    """Merge the collinear segments of struts of one group, except where another thread is attached."""
    groups = strut_groups[graph.curve]
    segments = np.flatnonzero(groups >= 0)
    if not len(segments):
        return graph
    connectivity, node_groups = graph.connectivity[segments], np.full(len(graph.nodes), -1)
    node_groups[connectivity] = groups[segments, None]
    may_continue = ~find_attachment_nodes(graph, groups < 0)
    may_continue[connectivity[node_groups[connectivity] != groups[segments, None]]] = False
    run, run_ends = label_straight_runs(graph.nodes, connectivity, may_continue)
    retained = segments[np.unique(run, return_index=True)[1]]
    merged_connectivity, is_retained = graph.connectivity.copy(), groups < 0
    merged_connectivity[retained], is_retained[retained] = run_ends, True
    return replace(graph, connectivity=merged_connectivity).select_segments(is_retained)
