"""The cache of the point-load guard's sweeps."""

import numpy as np
import pytest

from webcore.design import point_load_sweep
from webcore.design.point_load_sweep import run_point_load_test
from webcore.generators.families import FAMILIES


def test_sweep_is_repeated_only_for_another_web_load_or_position(monkeypatch):
    calls, run_load_test = [], point_load_sweep.run_load_test

    def record_call(*arguments, **options):
        calls.append(arguments)
        return run_load_test(*arguments, **options)

    def compute_utilisation(load=500, diameter=0.0091, material="nylon", positions=None):
        web = FAMILIES["sheet"](60, 77, 3.0).with_material(material).with_diameter(diameter)
        return run_point_load_test(web, load, lambda: None, positions).utilisation.max()

    monkeypatch.setattr(point_load_sweep, "run_load_test", record_call)
    first = compute_utilisation()
    assert compute_utilisation() == first
    assert len(calls) == 1
    for change in ({"load": 600}, {"diameter": 0.008}, {"material": "steel"}, {"positions": np.ones((1, 3))}):
        assert compute_utilisation(**change) != pytest.approx(first, rel=0.02)
    assert len(calls) == 5
