"""Simulated webs for training and scoring the default predictor.

Only the labels are cached, under a hash of the web, since generating a web is faster than reading it.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol, Self

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.errors import InputError, SolveError
from webcore.learning.default import training_distribution
from webcore.learning.default.canonical_model import build_canonical_model
from webcore.learning.default.design_ascent import DesignAscent
from webcore.mechanics.results import StrainResult
from webcore.mechanics.sensitivity import compute_sensitivity
from webcore.mechanics.strain_test import run_strain_test
from webcore.parallel import TaskProgress, map_parallel
from webcore.progress import Progress, check_cancelled, ignore_progress
from webcore.runs import Run
from webcore.web import Web

FIRST_FAILURE_COUNT = 10
"""The number of threads per axis that count as first failures."""
SEEDS_PER_SHARD = 50
EDIT_PROBABILITY, MAX_EDITED_THREAD_COUNT = 0.4, 1200
MIN_ASCENT_STEPS, MAX_ASCENT_STEPS, THREAD_STEP_BUDGET = 24, 96, 12_000
"""An ascent takes THREAD_STEP_BUDGET / thread count steps, within these limits."""
ASCENT_SAMPLING_INTERVAL = 4


@dataclass(frozen=True, eq=False)
class Label:
    """The field names are keys of cached labels."""

    figures: Floats
    """(axes, 2): strength and toughness."""
    first: Ints
    """(axes, FIRST_FAILURE_COUNT): thread indices in order of failure, padded with -1."""
    demand: Floats
    """(threads,): tension at the peak over breaking force, as a mean over the axes."""
    sensitivity: Floats = field(default_factory=lambda: np.empty((0, 2)))
    """(threads, 2): from `compute_sensitivity`. Empty unless the labeler received objective weights."""

    @classmethod
    def from_result(cls, web: Web, result: StrainResult) -> Self:
        first_failures = np.full((len(result.axes), FIRST_FAILURE_COUNT), -1)
        for row, axis in zip(first_failures, result.axes, strict=True):
            broken_threads = axis.tear.broken_threads[:FIRST_FAILURE_COUNT]
            row[: len(broken_threads)] = broken_threads
        tension = np.mean([axis.tear.peak_tension for axis in result.axes], axis=0)
        metrics = np.array([(axis.strength, axis.toughness) for axis in result.axes])
        return cls(metrics, first_failures, (tension / web.breaking_force).astype(np.float32))

    def find_first_failures(self, web: Web) -> Mask:
        """Return a mask, shape (threads,). Identical threads in series with a failed one are included."""
        index_map = build_canonical_model(web).thread_index_map
        return np.isin(index_map, index_map[self.first[self.first >= 0]])


@dataclass(frozen=True, eq=False)
class Case:
    seed: int
    family: str
    edits: tuple[str, ...]
    web: Web
    label: Label


class Labeler(Protocol):
    def __call__(self, web: Web, objective_weights: Mapping[str, float] | None = None) -> Label: ...


CaseGenerator = Callable[[int, Labeler], Iterator[Case]]


def generate_training_cases(seed: int, label_web: Labeler) -> Iterator[Case]:
    """Yield a parent, then a chain of edited variants of random length."""
    rng = np.random.default_rng([seed, 103])
    family, web = training_distribution.sample_parent(seed)
    case = Case(seed, family, (), web, label_web(web))
    yield case
    while len(web.threads) < MAX_EDITED_THREAD_COUNT and rng.random() < EDIT_PROBABILITY:
        edit = str(rng.choice(training_distribution.EDITS))
        web = training_distribution.sample_variant(case.web, case.label.demand, edit, rng)
        case = Case(seed, family, (*case.edits, edit), web, label_web(web))
        yield case


def generate_scan_cases(seed: int, label_web: Labeler) -> Iterator[Case]:
    web = training_distribution.sample_scan(seed)
    yield Case(seed, "scan", (), web, label_web(web))


def generate_design_cases(seed: int, label_web: Labeler) -> Iterator[Case]:
    """Yield some iterates of a gradient ascent on a random balance of strength and toughness."""
    rng = np.random.default_rng([seed, 108])
    ascent = DesignAscent(training_distribution.sample_design_parent(seed), rng)
    strength_weight = float(rng.choice([0.3, 1, 0.5, 0.1]))
    objective_weights = {"strength": strength_weight, "toughness": 1 - strength_weight}
    step_count = min(max(THREAD_STEP_BUDGET // len(ascent.web.threads), MIN_ASCENT_STEPS), MAX_ASCENT_STEPS)
    for step in range(step_count):
        label = label_web(ascent.web, objective_weights)
        if step % ASCENT_SAMPLING_INTERVAL == ASCENT_SAMPLING_INTERVAL - 1:
            yield Case(seed, "design", (), ascent.web, label)
        ascent.apply_step(label.sensitivity)


def collect_cases(
    run: Run,
    generate_cases: CaseGenerator,
    seeds: Sequence[int],
    convert_case: Callable[[Case], Any] = lambda case: case,
    worker_count: int = 1,
    progress: Progress = ignore_progress,
) -> list[Any]:
    """Return `convert_case` of each case. Labels cached in `run` are not simulated again."""
    shards = [seeds[start : start + SEEDS_PER_SHARD] for start in range(0, len(seeds), SEEDS_PER_SHARD)]
    entries = map_parallel(
        partial(_collect_shard, run, generate_cases, convert_case),
        shards,
        worker_count,
        "Labelling",
        progress,
    )
    return [entry for shard in entries for entry in shard]


def _collect_shard(
    run: Run,
    generate_cases: CaseGenerator,
    convert_case: Callable[[Case], Any],
    seeds: Sequence[int],
    report_progress: TaskProgress,
) -> list[Any]:
    file_name = f"{generate_cases.__name__}-{seeds[0]}.npz"
    cached_arrays = run.read_arrays(file_name) or {}
    initial_array_count = len(cached_arrays)

    def label_web(web: Web, objective_weights: Mapping[str, float] | None = None) -> Label:
        key = _compute_fingerprint(web)
        if f"{key}.figures" not in cached_arrays:
            label = _simulate_label(web, objective_weights)
            cached_arrays.update(
                {f"{key}.{name}": array for name, array in vars(label).items() if array.size}
            )
        keys = {name: f"{key}.{name}" for name in Label.__dataclass_fields__}
        return Label(**{name: cached_arrays[key] for name, key in keys.items() if key in cached_arrays})

    entries = []
    for index, seed in enumerate(seeds):
        report_progress(index / len(seeds))
        try:
            for case in generate_cases(seed, label_web):
                if case.label.figures.min() > 0:
                    entries.append(convert_case(case))
        except InputError, SolveError:
            # An edit occasionally leaves no load path; skip the rest of this seed.
            continue
    if len(cached_arrays) > initial_array_count:
        run.write_arrays(file_name, cached_arrays)
    return entries


def _simulate_label(web: Web, objective_weights: Mapping[str, float] | None) -> Label:
    result = run_strain_test(web)
    label = Label.from_result(web, result)
    if objective_weights is None:
        return label
    rng = np.random.default_rng(int(_compute_fingerprint(web), 16))
    return replace(
        label, sensitivity=compute_sensitivity(web, web, result, objective_weights, rng, check_cancelled)
    )


def _compute_fingerprint(web: Web) -> str:
    digest = hashlib.sha256(repr([(material.strain, material.stress) for material in web.materials]).encode())
    for array in (web.nodes, web.threads, web.anchors, web.diameter, web.rest_length, web.material):
        digest.update(array.tobytes())
    return digest.hexdigest()[:20]
