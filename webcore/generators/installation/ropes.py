"""Groups threads into ropes in their order of assembly: an ear decomposition, strongest rope first."""

import numpy as np

from webcore.arrays import Ints
from webcore.generators.installation.network import Network


def label_ropes(network: Network) -> Ints:
    """Return each thread's rope index. A rope ends on anchors, on ropes with a lower index, or on itself."""
    threads, tension = network.threads.tolist(), network.tension.tolist()
    forces = network.vectors * network.force_density[:, None]
    links: list[list[tuple[int, int, float]]] = [[] for _ in network.nodes]
    for thread, (start, end) in enumerate(threads):
        links[start].append((thread, end, 1.0))
        links[end].append((thread, start, -1.0))
    labels, rope_count = [-1] * len(threads), 0
    is_assembled = [node < network.anchor_count for node in range(len(links))]
    for first_thread in sorted(range(len(threads)), key=tension.__getitem__, reverse=True):
        if labels[first_thread] >= 0:
            continue
        labels[first_thread] = rope_count
        rope_nodes = set(threads[first_thread])
        for node, sign in zip(threads[first_thread], (-1.0, 1.0), strict=True):
            direction = sign * forces[first_thread]
            while not is_assembled[node]:
                is_assembled[node] = True
                # The thread that takes most of the tension on, unless it closes a loop.
                _, _, thread, node, sign = max(
                    (other not in rope_nodes, sign * float(forces[thread] @ direction), thread, other, sign)
                    for thread, other, sign in links[node]
                    if labels[thread] < 0
                )
                labels[thread], direction = rope_count, sign * forces[thread]
                rope_nodes.add(node)
        rope_count += 1
    return np.array(labels)
