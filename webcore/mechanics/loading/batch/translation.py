"""In a regular net, the displacements under a load are nearly those under a neighbor, translated."""

from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline
from webcore.mechanics.loading.model import System
from webcore.mechanics.solvers.blocks import Vector, add_scaled, compute_square, load_vector, subtract_vectors

PROBE_COUNT = 32
MAX_MISMATCH = 0.05
"""Of the mean rest length: how far a translated node may lie from another."""


@jit_inline(fastmath=STRICT_MATH)
def find_translated_node(
    system: System, node: int, translation: Vector, tolerance: float
) -> tuple[int, bool]:
    """The node nearest to `node` plus `translation`, by greedy descent, and whether it is a match."""
    positions, adjacency = system.drawn_positions, system.adjacency
    target = add_scaled(load_vector(positions, node), 1.0, translation)
    current, nearest, min_square = -1, node, compute_square(translation)
    while nearest != current and min_square > tolerance * tolerance:
        current = nearest
        for link in range(adjacency.offsets[current], adjacency.offsets[current + 1]):
            neighbor = adjacency.neighbors[link]
            square = compute_square(subtract_vectors(load_vector(positions, neighbor), target))
            if square < min_square:
                nearest, min_square = neighbor, square
    return nearest, min_square <= tolerance * tolerance


@jit_inline(fastmath=STRICT_MATH)
def is_invariant(system: System, translation: Vector, tolerance: float) -> bool:
    """Whether `translation` maps most of a sample of the nodes onto other nodes."""
    match_count = 0
    for probe in range(PROBE_COUNT):
        node = probe * (len(system.factor.row_offsets) - 1) // PROBE_COUNT
        match_count += find_translated_node(system, node, translation, tolerance)[1]
    return 2 * match_count > PROBE_COUNT
