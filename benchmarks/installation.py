"""Installations: CPU time, filled volume and tautness; with SCAN, the distance to its held-out half.

python benchmarks/installation.py [SCAN]
"""

import sys
import time
from dataclasses import replace

import numpy as np

import webcore
from webcore.generators.installation.exemplar import compute_distances, compute_statistics
from webcore.operations.generation import add_nodes, generate
from webcore.operations.installation import generate_installation
from webcore.parameters.generation import Generation
from webcore.parameters.installation import Installation
from webcore.parameters.synthesis import NodeAddition

ANCHORS = [(x, y, z) for x in (0, 8) for y, z in ((0, 4), (6, 4), (1, 0), (5, 0))] + [(4, 0, 2), (4, 6, 2)]
SEEDS = range(3)
CASES = {
    "The whole room": {},
    "With a walkway": {"keep_clear": [{"points": [(-1, 2.3, -1), (9, 3.7, 2.2)]}]},
    "A 4 x 3 x 2 m cloud": {"fill": {"points": [(2, 1.5, 1.5), (6, 4.5, 3.5)]}},
    "Steel, 1 mm": {"material": "steel", "diameter": "1mm"},
}


def build_options(**fields: object) -> Installation:
    return Installation.model_validate({"anchor_points": ANCHORS, "threads": 2000} | fields)


def print_cases() -> None:
    print("| 2,000 threads | Filled | Largest sag | Largest anchor force | CPU time |\n|---|---|---|---|---|")
    generate_installation(build_options(threads=100))
    for name, fields in CASES.items():
        start = time.process_time()
        summaries = [generate_installation(build_options(seed=seed, **fields)).summary for seed in SEEDS]
        seconds, filled = (time.process_time() - start) / len(SEEDS), [s.filled_fraction for s in summaries]
        print(
            f"| {name} | {100 * min(filled):.0f} to {100 * max(filled):.0f} % "
            f"| {100 * max(s.max_sag_ratio for s in summaries):.2f} % "
            f"| {max(s.greatest_reaction for s in summaries):.0f} N | {seconds:.1f} s |"
        )


def print_distances(path: str) -> None:
    scan = webcore.read_web(path, purpose="describe").web
    midpoints = scan.nodes[scan.threads].mean(axis=1)[:, np.ptp(scan.nodes, axis=0).argmax()]
    is_lower = midpoints < np.median(midpoints)
    rows: dict[str, list[list[float]]] = {}
    for selection in (is_lower, ~is_lower):
        given, held_out = (scan.with_only_threads(s).without_unused_nodes() for s in (selection, ~selection))
        given = replace(given, box=type(given.box).from_points(given.nodes, given.threads))
        reference = compute_statistics(held_out)
        for seed in SEEDS[:2]:
            webs = {
                "`--like` the given half": generate_installation(build_options(seed=seed), like=given).web,
                "Plain installation": generate_installation(build_options(seed=seed)).web,
                "Plain `tangle`": generate(Generation(threads=2000, seed=seed)),
                "Node addition, 500 nodes": add_nodes(given, NodeAddition(new_nodes=500, seed=seed)),
                "Node addition, 37 nodes": add_nodes(given, NodeAddition(seed=seed)),
                "The given half itself": given,
            }
            for name, web in webs.items():
                distances = compute_distances(compute_statistics(web), reference)
                rows.setdefault(name, []).append(list(distances.values()))
    print("| Web | Degree | Length | Angle | Density | Mean |\n|---|---|---|---|---|---|")
    for name, values in rows.items():
        means = np.mean(values, axis=0)
        print(f"| {name} | {' | '.join(f'{value:.2f}' for value in (*means, means.mean()))} |")


if __name__ == "__main__":
    print_distances(sys.argv[1]) if len(sys.argv) > 1 else print_cases()
