"""Splits samples 6:2:2 into training, validation and test."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.sparse import csr_array

from webcore.arrays import Ints, Mask
from webcore.errors import InputError
from webcore.learning.card import SplitMethod
from webcore.learning.data.dataset import Sample
from webcore.parameters.training import Protocol

SPLIT_NAMES = ("train", "validation", "test")
HELD_OUT_FRACTION = 0.2
MIN_PARENT_COUNT = 5
BLOCK_SIZE_COUNT = 12


@dataclass(frozen=True, eq=False)
class Split:
    """Sample indices. With method `blocks`, samples that overlap two blocks are omitted."""

    method: SplitMethod
    train: Ints
    validation: Ints
    test: Ints

    @property
    def indices_by_name(self) -> dict[str, Ints]:
        return {name: getattr(self, name) for name in SPLIT_NAMES}


def split_samples(samples: Sequence[Sample], protocol: Protocol, seed: int) -> Split:
    if len(samples) < len(SPLIT_NAMES):
        raise InputError(f"Training needs at least 3 webs, and the data set has {len(samples)}.", "dataset")
    rng = np.random.default_rng(seed)
    if protocol == "paper":
        return _split_by_group("random", np.arange(len(samples)), rng)
    parent_indices = _compute_parent_indices(samples)
    parent_count = parent_indices.max() + 1
    if parent_count < MIN_PARENT_COUNT and (block_split := _split_by_blocks(samples, parent_indices, rng)):
        return block_split
    if parent_count < len(SPLIT_NAMES):
        raise InputError(
            f"The samples come from {parent_count} parent web(s), and no three groups of them are free of "
            "shared threads. Add webs, cut more and smaller crops, or use protocol 'paper', which leaks.",
            "protocol",
        )
    return _split_by_group("parent", parent_indices, rng)


def exclude_seen_test_samples(
    split: Split, samples: Sequence[Sample], seen_fingerprints: Collection[str]
) -> Split:
    """Remove from the test split the samples in `seen_fingerprints`, and those with the same parent."""
    is_seen = np.array([sample.fingerprint in seen_fingerprints for sample in samples])
    if split.method == "parent":
        parent_indices = _compute_parent_indices(samples)
        is_seen = np.isin(parent_indices, parent_indices[is_seen])
    if is_seen[split.test].all():
        raise InputError(
            "The model to fine-tune has already learned from all the test webs. Add new webs, or use the "
            "split seed that it was trained with.",
            "start_from",
        )
    return replace(split, test=split.test[~is_seen[split.test]])


def _compute_parent_indices(samples: Sequence[Sample]) -> Ints:
    """Index parents in order of appearance. Duplicate geometry merges its parents."""
    from scipy.sparse.csgraph import connected_components

    first_indices: dict[tuple[str, str], int] = {}
    edges = [
        (index, first_indices.setdefault(key, index))
        for index, sample in enumerate(samples)
        for key in (("parent", sample.record.origin.parent), ("geometry", sample.fingerprint))
    ]
    graph = csr_array((np.ones(len(edges)), tuple(np.transpose(edges))), shape=(len(samples),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1], dtype=np.int64)


def _split_by_group(method: SplitMethod, groups: Ints, rng: np.random.Generator) -> Split:
    rank = rng.permutation(groups.max() + 1)[groups]
    held_out_count = max(1, round(HELD_OUT_FRACTION * (groups.max() + 1)))
    masks = (
        rank >= 2 * held_out_count,
        (rank >= held_out_count) & (rank < 2 * held_out_count),
        rank < held_out_count,
    )
    return Split(method, *map(np.flatnonzero, masks))


def _split_by_blocks(
    samples: Sequence[Sample], parent_indices: Ints, rng: np.random.Generator
) -> Split | None:
    """Put test and validation on the opposite sides or corners that maximize the split sizes."""
    if not all(sample.record.origin.is_cut for sample in samples):
        return None
    stride = 1 + max(int(sample.web.curve.max()) for sample in samples)
    threads = [
        sample.web.curve + stride * parent_index
        for sample, parent_index in zip(samples, parent_indices, strict=True)
    ]
    row_offsets = np.cumsum([0, *map(len, threads)])
    incidence = csr_array((np.ones(row_offsets[-1], dtype=np.float32), np.concatenate(threads), row_offsets))

    def find_disjoint_samples(selection: Mask) -> Mask:
        return np.asarray(incidence @ (selection @ incidence) == 0)

    positions = np.array([np.array(sample.web.box.frame) @ sample.web.box.origin for sample in samples])
    for parent_index in range(parent_indices.max() + 1):
        sibling_positions = positions[parent_indices == parent_index]
        positions[parent_indices == parent_index] = (sibling_positions - sibling_positions.mean(axis=0)) / (
            np.ptp(sibling_positions, axis=0).max() or 1
        )

    directions = rng.permutation([offset for offset in product((-1, 0, 1), repeat=3) if any(offset)])
    sizes = np.unique(
        np.geomspace(1, max(1, HELD_OUT_FRACTION * len(samples)), BLOCK_SIZE_COUNT).round().astype(int)
    )
    best_split, best_score = None, (0.0, 0)
    for direction in directions:
        rank = np.argsort(np.argsort(positions @ direction, kind="stable"))
        for size in sizes:
            test = rank < size
            is_disjoint = find_disjoint_samples(test)
            validation = is_disjoint & (rank >= len(samples) - size)
            train = is_disjoint & find_disjoint_samples(validation)
            score = (min(train.sum() / 3, validation.sum()), int(train.sum()))
            if score[0] > 0 and score > best_score:
                best_split, best_score = (
                    Split("blocks", *map(np.flatnonzero, (train, validation, test))),
                    score,
                )
    return best_split
