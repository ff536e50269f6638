import numpy as np
import pytest

from webcore.design.constraints import ResolvedConstraints
from webcore.design.operators.size_update import project_diameters
from webcore.design.space import DesignSpace
from webcore.design.stock import count_diameters, list_standard_diameters
from webcore.generators.tangles import tangle
from webcore.parameters.optimization import Optimization

ROPE_WEB = tangle(300, 1, 4.0).with_material("nylon").with_diameter(7e-3)


@pytest.mark.parametrize(
    ("is_printed", "low", "high", "expected"),
    [
        (False, 2, 20, [2, 2.5, 3, 4, 5, 6, 8, 10, 12, 14, 16, 18, 20]),
        (True, 1.7, 2.4, [1.7, 1.8, 1.9, 2, 2.2, 2.4]),
    ],
)
def test_list_standard_diameters_gives_trade_sizes(is_printed, low, high, expected):
    sizes = (list_standard_diameters(is_printed) * 1e3).round(6)
    assert sizes[(sizes >= low) & (sizes <= high)].tolist() == expected


def test_count_diameters_ignores_rounding_errors():
    assert count_diameters(np.array([3e-3, 3e-3 * (1 + 1e-12), 3.01e-3])) == 2


@pytest.mark.parametrize("seed", range(6))
def test_project_diameters_respects_count_locks_and_mass(seed):
    rng, max_count = np.random.default_rng(seed), 2 + seed % 4
    options = Optimization(
        edits=["resize"], constraints={"max_diameter_count": max_count, "locked_threads": [3]}
    )
    space = DesignSpace.from_constraints(ResolvedConstraints.from_options(ROPE_WEB, options))
    target = np.log(ROPE_WEB.diameter) + rng.normal(0, 0.4, len(ROPE_WEB.threads))
    web = space.build_web(project_diameters(space, space.original_variables, target, ROPE_WEB.mass))
    assert 1 < len(set(web.diameter)) <= max_count and web.diameter[3] == 7e-3
    assert set(web.diameter) <= {7e-3, *list_standard_diameters(False)}
    assert 0.95 * ROPE_WEB.mass < web.mass <= ROPE_WEB.mass


def test_project_diameters_only_rounds_up_to_meet_count_without_mass():
    def project(max_count):
        constraints = {"max_diameter_count": max_count}
        options = Optimization(simulation={"test": "load"}, constraints=constraints)
        space = DesignSpace.from_constraints(ResolvedConstraints.from_options(ROPE_WEB, options))
        target = np.linspace(np.log(2e-3), np.log(30e-3), len(ROPE_WEB.threads))
        return project_diameters(space, space.original_variables, target).diameter

    assert len(set(project(5))) == 5 < len(set(project(100))) and (project(5) >= project(100)).all()
