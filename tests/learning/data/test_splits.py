from itertools import combinations

import numpy as np
import pytest

from webcore.errors import InputError
from webcore.generators.tangles import tangle
from webcore.learning.data.dataset import Sample, SampleRecord
from webcore.learning.data.sample_specs import build_generated_specs, build_provided_specs
from webcore.learning.data.splits import split_samples
from webcore.parameters.dataset import Dataset


def build_unlabeled_samples(specs):
    return [Sample(SampleRecord(origin=spec.origin), spec.build_web()) for spec in specs]


def test_split_keeps_siblings_together_except_under_paper_protocol():
    samples = build_unlabeled_samples(build_generated_specs(Dataset(count=10, slices=5, threads=(60, 60))))

    def get_parent_sets(split):
        return [
            {samples[index].record.origin.parent for index in indices}
            for indices in split.indices_by_name.values()
        ]

    clean, paper = (split_samples(samples, protocol, 0) for protocol in ("clean", "paper"))
    assert (clean.method, paper.method) == ("parent", "random")
    assert [len(indices) for split in (clean, paper) for indices in split.indices_by_name.values()] == [
        30,
        10,
        10,
    ] * 2
    assert not any(first & second for first, second in combinations(get_parent_sets(clean), 2))
    assert get_parent_sets(paper)[0] & get_parent_sets(paper)[2]
    assert np.array_equal(split_samples(samples, "clean", 0).test, clean.test)
    assert not np.array_equal(split_samples(samples, "clean", 1).test, clean.test)


@pytest.mark.parametrize("seed", range(3))
def test_split_uses_disjoint_blocks_for_crops_of_one_web(seed):
    samples = build_unlabeled_samples(
        build_provided_specs({"scan": tangle(5000, seed)}, {}, Dataset(crops=80, seed=seed))
    )
    split = split_samples(samples, "clean", seed)
    threads = [
        set(np.concatenate([samples[index].web.curve for index in indices]))
        for indices in split.indices_by_name.values()
    ]
    assert split.method == "blocks"
    assert not any(first & second for first, second in combinations(threads, 2))
    assert len(split.train) >= 12 and min(len(split.validation), len(split.test)) >= 4


def test_split_rejects_inseparable_slices():
    samples = build_unlabeled_samples(build_generated_specs(Dataset(count=1, slices=10, threads=(60, 60))))
    with pytest.raises(InputError, match="free of shared threads"):
        split_samples(samples, "clean", 0)


def test_split_keeps_duplicate_webs_together():
    webs = {f"{seed}{copy}": tangle(60, seed) for seed in range(10) for copy in "ab"}
    split = split_samples(build_unlabeled_samples(build_provided_specs(webs, {}, Dataset())), "clean", 0)
    assert all(np.array_equal(indices[::2] + 1, indices[1::2]) for indices in split.indices_by_name.values())
