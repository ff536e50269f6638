from itertools import count

import numpy as np
import pytest

from webcore.design import verification
from webcore.design.budget import is_long_search
from webcore.design.checkpoint import read_history
from webcore.design.evaluation import Individual
from webcore.design.search import Search
from webcore.design.strategies.paper import parse_history
from webcore.generators.node_addition import add_nodes
from webcore.generators.tangles import tangle
from webcore.mechanics.strain_test import run_strain_test
from webcore.parameters.optimization import Optimization
from webcore.parameters.simulation import Simulation
from webcore.parameters.synthesis import NodeAddition
from webcore.runs import Run

OBJECTIVES = ("strength", "toughness")


def summarize_search(search, front):
    return search.state.evaluations, [
        (finalist.verified.metrics, finalist.verified.web.nodes.tolist()) for finalist in front
    ]


@pytest.mark.parametrize("method", ["guided", "node-addition"])
def test_search_is_deterministic_across_worker_counts_and_resumes(run_search, small_web, method):
    options = {"method": method, "designs": 2, "evaluations": 30}
    expected = summarize_search(*run_search(small_web, "uninterrupted", **options))
    first = run_search(small_web, "resumed", **options | {"evaluations": 1})
    assert summarize_search(*run_search(small_web, "resumed", worker_count=3, **options)) == expected
    assert summarize_search(
        *run_search(small_web, "uninterrupted", **options | {"evaluations": 1})
    ) == summarize_search(*first)
    assert summarize_search(
        *run_search(small_web, "other", seed=1, **options | {"evaluations": 1})
    ) != summarize_search(*first)


def test_time_budget_includes_time_before_resume(small_web, tmp_path):
    def run_with_budget(seconds):
        options, ticks = Optimization(time=seconds, retests=1), count()
        search = Search(small_web, options, Run(tmp_path), clock=lambda: next(ticks) / 3000)
        search.run_generations()
        return search.state.generations, search.seconds

    generations, seconds = run_with_budget(6)
    assert generations > 1 and 3 < seconds < 7
    assert run_with_budget(4)[0] == generations


def test_population_size_is_constant_while_history_grows(run_search):
    search, _ = run_search(
        tangle(50), method="node-addition", evaluations=200, surrogate=lambda web: {"strength": web.length}
    )
    assert len(search.state.population) == 20
    assert len(read_history(search.run)["seed"]) == 200


def test_verify_designs_reports_mean_and_std_of_converged_retests(small_web):
    (design,) = verification.verify_designs([small_web], Optimization(seed=4), 2, 1, "", lambda *_: None)
    copies = [
        verification.perturb_nodes(small_web, Optimization(seed=4), copy_index) for copy_index in range(3)
    ]
    strengths = [run_strain_test(web, Simulation(accuracy="converged")).strength for web in copies]
    assert design.metrics["strength"] == pytest.approx(np.mean(strengths))
    assert (
        design.metric_std["strength"] == pytest.approx(np.std(strengths, ddof=1)) and len(set(strengths)) == 3
    )
    assert 0 < np.abs(copies[1].nodes - small_web.nodes).max() < 0.05 * np.median(small_web.chord)


def test_select_designs_starts_with_extremes_and_balanced_design():
    pairs = [(3.9, 1.1), (4, 1), (1, 1), (1, 3), (2, 2), (9, 9)]
    individuals = [
        Individual(index, dict(zip(OBJECTIVES, pair, strict=True)), float(index == 5), {})
        for index, pair in enumerate(pairs)
    ]
    baseline = dict.fromkeys(OBJECTIVES, 1.0)
    selection = verification.select_designs(individuals, baseline, OBJECTIVES, 8)
    assert [individual.index for individual in selection] == [1, 4, 3, 0, 2]
    roles = verification.assign_roles(
        [individual.metrics for individual in selection[:3]], baseline, OBJECTIVES
    )
    assert roles == ["strongest", "balanced", "toughest"]


def test_node_addition_reports_simulated_metrics_with_surrogate(run_search, small_web):
    def surrogate(web):
        return {"strength": 1e6 * web.mass, "ductility": 1e3} if len(web.nodes) % 2 else None

    search, front = run_search(small_web, method="node-addition", surrogate=surrogate, evaluations=20)
    history = parse_history("node-addition", read_history(search.run))
    assert (
        0 < history.is_predicted.sum() < 20
        and ((history.metrics["ductility"] == 1e3) == history.is_predicted).all()
    )
    for finalist in (*front, *search.get_current_front()):
        rebuilt = add_nodes(small_web, NodeAddition(**finalist.changes["variables"]))
        assert np.array_equal(rebuilt.nodes, finalist.verified.web.nodes)
        assert finalist.verified.runs[0]["strength"] == pytest.approx(
            run_strain_test(rebuilt).strength, rel=0.1
        )


def test_cube_composition_respects_max_mass(run_search):
    web = tangle(150, 2)
    _, front = run_search(
        web, method="cube-composition", evaluations=1, constraints={"max_mass": web.mass / 2}
    )
    for finalist in front:
        assert finalist.verified.web.mass <= web.mass / 2 and finalist.verified.metrics["strength"] > 0
        assert set(finalist.changes["variables"]) == {"reach", "share", "nearest", "connectivity", "seed"}


@pytest.mark.parametrize(
    ("budget", "expected"),
    [
        ({"time": 8}, False),
        ({"evaluations": 500}, False),
        ({"time": 30, "evaluations": 10**6}, False),
        ({"time": 120}, True),
    ],
)
def test_search_uses_worker_processes_only_with_long_budget(small_web, budget, expected):
    assert is_long_search(small_web, Optimization(**budget)) == expected
