import numpy as np
import pytest

from webcore.design.constraints import ResolvedConstraints
from webcore.design.space import DesignSpace
from webcore.design.strategies.load_paths import build_path_design
from webcore.design.strategies.path_routing import find_paths
from webcore.generators.tangles import tangle
from webcore.mechanics.strain_test import run_strain_test
from webcore.parameters.optimization import Optimization
from webcore.web import Web


def build_space(web, **constraints):
    return DesignSpace.from_constraints(
        ResolvedConstraints.from_options(web, Optimization(constraints=constraints))
    )


@pytest.mark.parametrize(("max_move", "is_routed"), [(0.5, True), (0.25, False)])
def test_find_path_straightens_zigzag_only_within_max_move(max_move, is_routed):
    nodes = [[0, 0, 0], [1, 0.3, 0], [2, -0.3, 0], [3, 0, 0]]
    web = Web.build(nodes, [[0, 1], [1, 2], [2, 3]], anchors=[0, 3])
    space = build_space(web, max_move=max_move)
    path = find_paths(space, space.original_variables, web, np.array([[0, 3]]), lambda: None).get(0)
    assert (path is not None) == is_routed
    if path:
        assert path.nodes.tolist() == [0, 1, 2, 3] and path.added_fraction == 0
        assert not path.positions[:, 1:].any()
        assert np.linalg.norm(path.positions - web.nodes, axis=1).max() <= max_move


def test_path_design_meets_constraints_and_approaches_closed_form_bound():
    web = tangle(200, 5)
    space, material = build_space(web), web.materials[0]
    design = build_path_design(space, space.original_variables, 0.0, lambda: None)
    assert not space.compute_violations(design)
    assert np.linalg.norm(design.nodes - web.nodes, axis=1).max() <= space.limits.max_move
    # All the mass in ropes along a body diagonal, at their breaking strain.
    stretch = 1 + material.breaking_strain
    efficiency = np.sqrt(3 * stretch**2 - 2) / (3 * stretch)
    bound = efficiency * material.strength * web.mass / material.density / web.box.measure
    assert 0.5 * bound < run_strain_test(space.build_web(design)).strength < bound


def test_search_resumes_deterministically_during_path_ascent(run_search, small_web):
    options = {"objectives": ["strength"], "designs": 1}
    expected, _ = run_search(small_web, "whole", evaluations=100, **options)
    interrupted, _ = run_search(small_web, "resumed", evaluations=70, **options)
    assert len(interrupted.state.strategy_state["grip.step_scale"]) == 2
    actual, _ = run_search(small_web, "resumed", evaluations=100, **options)
    assert [member.metrics for member in actual.state.population] == [
        member.metrics for member in expected.state.population
    ]
