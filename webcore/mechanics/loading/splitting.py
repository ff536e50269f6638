"""Cuts threads at their concentrated loads."""

from dataclasses import replace

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.mechanics.loading.loads import Loads
from webcore.web import Web

MIN_SPLIT = 1e-3
"""The shortest part of a thread, beside a concentrated load, that can break on its own."""


def split_at_loads(web: Web, loads: Loads) -> tuple[Web, Loads, Ints]:
    """Put a node under each concentrated load, so that either side can break alone.

    Returns the new web, its loads, and the original of each of its threads.
    """
    source = np.arange(len(web.threads))
    while (pieces := np.flatnonzero(loads.piece_range[:, 0] == loads.piece_range[:, 1])).size:
        piece = pieces[0]
        thread, node = loads.piece_thread[piece], len(web.nodes)
        parameter = float(np.clip(loads.piece_range[piece, 0], MIN_SPLIT, 1 - MIN_SPLIT))
        force = loads.piece_start_force[piece] + loads.piece_end_force[piece]
        loads = loads.with_only_pieces(np.arange(len(loads.piece_thread)) != piece)
        loads = _split_loads(loads, thread, parameter, force)
        start, end = web.nodes[web.threads[thread]]
        indices = np.append(np.arange(len(web.threads)), thread)
        web = web.with_added_nodes((start + parameter * (end - start))[None]).with_only_threads(indices)
        threads, rest_length = web.threads.copy(), web.rest_length.copy()
        threads[thread, 1] = threads[-1, 0] = node
        rest_length[[thread, -1]] *= [parameter, 1 - parameter]
        web, source = replace(web, threads=threads, rest_length=rest_length), source[indices]
    return web, loads, source


def _split_loads(loads: Loads, thread: int, parameter: float, node_force: Floats) -> Loads:
    """The loads after `thread` is cut at `parameter`, with its second part and the new node numbered last."""
    weight = np.append(loads.weight, (1 - parameter) * loads.weight[thread])
    weight[thread] *= parameter
    on_thread = loads.piece_thread == thread
    result = replace(
        loads.with_only_pieces(~on_thread),
        weight=weight,
        node_forces=np.vstack([loads.node_forces, node_force]),
    )
    ranges = loads.piece_range[on_thread]
    start_force, end_force = loads.piece_start_force[on_thread], loads.piece_end_force[on_thread]
    width = ranges[:, 1] - ranges[:, 0]
    cut = np.where(
        width > 0, (parameter - ranges[:, 0]) / np.maximum(width, 1e-300), ranges[:, 0] <= parameter
    )
    cut = cut.clip(0, 1)[:, None]
    cut_force = (1 - cut) * start_force + cut * end_force
    for index, fraction, part_ranges, first, last in (
        (thread, cut, ranges / parameter, start_force, cut_force),
        (len(weight) - 1, 1 - cut, (ranges - parameter) / (1 - parameter), cut_force, end_force),
    ):
        kept = fraction[:, 0] > 0
        result = result.with_pieces(
            np.full(kept.sum(), index),
            part_ranges[kept].clip(0, 1),
            (fraction * first)[kept],
            (fraction * last)[kept],
        )
    return result
