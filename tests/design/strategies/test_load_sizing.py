from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from tests.mechanics.load_cases import subdivide_threads
from webcore.design import verification
from webcore.errors import InputError
from webcore.generators.grids import generate_cable_net
from webcore.materials import get_material
from webcore.mechanics.load_test import run_load_test
from webcore.mechanics.loading.pushover import Pushover
from webcore.mechanics.loading.solver import compute_prestress
from webcore.operations.optimization import optimize
from webcore.parameters.optimization import Optimization
from webcore.parameters.simulation import Simulation
from webcore.web import Web

NYLON = get_material("nylon")
STOCK = [2e-3, 3e-3, 4e-3, 5e-3, 6e-3, 8e-3, 10e-3]
ANY_DIAMETERS = {"max_diameter_count": 0}
MOVING_LOAD_SIMULATION = {"test": "load", "cases": [{"moving": {"force": "100kg"}}]}


def build_hanger(diameter):
    return Web.build([[0, 0, 1], [0, 0, 0]], [[0, 1]], diameter=diameter, materials=(NYLON,), anchors=[0])


def build_point_simulation(*forces):
    cases = [{"points": [{"at": [0, 0, 0], "force": force}]} for force in forces]
    return {"test": "load", "self_weight": False, "cases": cases}


@pytest.fixture(scope="module")
def net():
    return generate_cable_net(50, 1, 3.0, "square").with_material(NYLON).with_diameter(8e-3)


@pytest.mark.parametrize("diameter", [1.5e-3, 10e-3])
def test_load_sizing_matches_closed_form_area_for_governing_case(run_search, diameter):
    search, (best,) = run_search(
        build_hanger(diameter),
        simulation=build_point_simulation(300, 1000),
        constraints={"min_safety_factor": 3} | ANY_DIAMETERS,
        evaluations=90,
    )
    expected_area = 1000 * 3 / (0.5 * NYLON.strength)
    assert expected_area <= best.verified.web.area[0] <= 1.03 * expected_area
    assert search.violations == (("min_safety_factor",) if diameter < 2e-3 else ())


def test_load_sizing_matches_closed_form_area_with_max_sag(run_search):
    _, (best,) = run_search(
        build_hanger(10e-3),
        simulation=build_point_simulation(1000),
        constraints={"max_sag": "10mm"} | ANY_DIAMETERS,
        evaluations=120,
    )
    expected_area = 1000 / float(NYLON.compute_stress(np.array([0.01]))[0])
    assert expected_area <= best.verified.web.area[0] <= 1.05 * expected_area


def test_load_sizing_is_lighter_than_uniform_stock_with_moving_load(run_search, net):
    constraints = {"stock": STOCK, "min_safety_factor": 2, "max_sag": "0.3m", "max_reaction": "3kN"}
    _, (best,) = run_search(net, simulation=MOVING_LOAD_SIMULATION, constraints=constraints, evaluations=80)

    def is_feasible(web):
        result = run_load_test(web, Simulation.model_validate(MOVING_LOAD_SIMULATION))
        return result.safety_factor >= 2 and result.sag <= 0.3 and result.greatest_reaction <= 3000

    web = best.verified.web
    assert is_feasible(web) and set(web.diameter) <= set(STOCK) and (web.nodes == net.nodes).all()
    assert all(np.ptp(web.diameter[web.curve == curve]) == 0 for curve in web.curve)
    assert web.mass < min(uniform.mass for uniform in map(net.with_diameter, STOCK) if is_feasible(uniform))


def test_load_sizing_stops_on_stall_without_explicit_budget(run_search):
    search, (best,) = run_search(
        build_hanger(10e-3),
        simulation=build_point_simulation(1000),
        constraints={"stock": STOCK},
        evaluations=None,
    )
    assert search.state.evaluations < 300
    assert best.verified.web.diameter[0] == min(
        size for size in STOCK if np.pi / 4 * size**2 * NYLON.strength > 4000
    )


def test_load_sizing_passes_retests_with_active_constraints(run_search, net):
    _, (best,) = run_search(
        net,
        simulation=MOVING_LOAD_SIMULATION,
        constraints={"min_safety_factor": 2} | ANY_DIAMETERS,
        retests=2,
    )
    assert 2 <= best.verified.metrics["safety_factor"] < 2.3
    uniform = net.with_diameter(net.diameter * np.sqrt(best.verified.web.mass / net.mass))
    assert run_load_test(uniform, Simulation.model_validate(MOVING_LOAD_SIMULATION)).safety_factor < 2


def test_load_sizing_front_trades_mass_for_sag_and_breaking_load(run_search, net):
    simulation = {
        "test": "load",
        "cases": [{"points": [{"at": net.nodes.mean(axis=0).tolist(), "force": 500}]}],
    }
    edits = ["resize", "remove", "add", "move"]
    _, front = run_search(
        net, simulation=simulation, objectives=["mass", "sag", "breaking_load"], edits=edits
    )
    lightest, heaviest = front[0].verified.metrics, front[-1].verified.metrics
    assert lightest["mass"] < heaviest["mass"] and lightest["safety_factor"] >= 2
    assert lightest["sag"] > heaviest["sag"] or lightest["breaking_load"] < heaviest["breaking_load"]


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"stock": [0.5e-3, 1e-3]}, "min_safety_factor cannot be met: with every rope at 1 mm"),
        ({"stock": STOCK, "max_sag": "0.01mm"}, "max_sag cannot be met"),
        ({"max_reaction": 500}, "No design met max_reaction"),
    ],
)
def test_load_sizing_names_infeasible_constraint(run_search, constraints, message):
    with pytest.raises(InputError, match=message):
        run_search(build_hanger(4e-3), simulation=build_point_simulation(1000), constraints=constraints)


def build_grid(row_count, column_count, rng, material=NYLON, diameter=12e-3):
    """Unevenly spaced crossing ropes, each drawn as one curve between two anchors."""
    x, y = (np.cumsum(rng.uniform(0.5, 1.5, count + 2)) for count in (column_count, row_count))
    x, y = np.meshgrid(x - x.mean(), y - y.mean())
    nodes = np.column_stack([x.ravel(), y.ravel(), np.zeros(x.size)])
    index = np.arange(x.size).reshape(x.shape)
    ropes = [*index[1:-1], *index.T[1:-1]]
    return Web.build(
        nodes,
        np.vstack([np.column_stack([rope[:-1], rope[1:]]) for rope in ropes]),
        curve=np.repeat(np.arange(len(ropes)), [len(rope) - 1 for rope in ropes]),
        anchors=[rope[end] for rope in ropes for end in (0, -1)],
        diameter=diameter,
        materials=(material,),
    ).without_unused_nodes()


def build_area_simulation(pressure):
    return {"test": "load", "cases": [{"areas": [{"pressure": pressure}]}]}


@pytest.mark.parametrize(
    ("simulation", "explicit", "expected"),
    [
        (MOVING_LOAD_SIMULATION, None, 5),
        (MOVING_LOAD_SIMULATION, 2, 2),
        (build_point_simulation(100), None, 2),
        (build_point_simulation(100), 7, 7),
    ],
)
def test_min_safety_factor_defaults_to_five_with_a_moving_load(simulation, explicit, expected):
    options = Optimization(simulation=simulation, constraints={"min_safety_factor": explicit})
    assert options.with_resolved_simulation().constraints.min_safety_factor == expected


@pytest.mark.parametrize("stock", [(), (6e-3, 8e-3, 10e-3, 12e-3, 14e-3)])
def test_load_sizing_holds_on_finer_subdivisions_with_a_moving_load(run_search, stock):
    web = build_grid(2, 2, np.random.default_rng(1), diameter=14e-3)
    search, (best,) = run_search(
        web, simulation=MOVING_LOAD_SIMULATION, constraints={"stock": stock}, evaluations=30
    )
    design, simulation = best.verified.web, Simulation.model_validate(MOVING_LOAD_SIMULATION)
    converged = simulation.model_copy(update={"accuracy": "converged"})
    assert design.mass < 0.8 * web.mass
    assert run_load_test(design, converged).safety_factor >= 5
    assert run_load_test(subdivide_threads(design, 5), converged).safety_factor >= 5
    for individual in search.state.population:
        result = run_load_test(search.strategy.build_web(individual.variables), simulation)
        assert (individual.metrics["safety_factor"], individual.metrics["sag"]) == (
            result.safety_factor,
            result.sag,
        )


def test_load_sizing_enlarges_ropes_without_free_nodes_under_an_area_load(run_search):
    nodes = [[x, y, 0] for y in range(7) for x in (0, 6)]
    parallel_ropes = Web.build(
        nodes, np.arange(14).reshape(7, 2), diameter=8e-3, materials=(NYLON,), anchors=range(14)
    )
    simulation = build_area_simulation("2kN/m2")
    search, (best,) = run_search(parallel_ropes, simulation=simulation)
    assert search.violations == ("min_safety_factor",) and best.verified.web.diameter.min() > 8e-3
    subdivided = subdivide_threads(best.verified.web, 10)
    assert 2 <= run_load_test(subdivided, Simulation.model_validate(simulation)).safety_factor < 2.2


@pytest.mark.parametrize("seed", range(4))
def test_load_sizing_is_within_three_percent_of_the_enumerated_optimum(run_search, seed):
    rng = np.random.default_rng(seed)
    web, stock = build_grid(2, 3, rng), [4e-3, 6e-3, 8e-3, 12e-3]
    simulation = build_area_simulation(rng.uniform(200, 600))
    if seed % 2:
        simulation["cases"].append(
            {"points": [{"at": web.nodes[~web.anchors][seed].tolist(), "force": 2000}]}
        )
    max_sag = 0.3 if seed > 1 else None
    designs = [web.with_diameter(np.array(sizes)[web.curve]) for sizes in product(stock, repeat=5)]
    for optimum in sorted(designs, key=lambda design: design.mass):
        result = run_load_test(optimum, Simulation.model_validate(simulation))
        # The documented margins: the search does not accept a design that only just meets a limit.
        if result.safety_factor >= 2 * 1.01 and result.sag * 1.004 <= (max_sag or np.inf):
            break
    constraints = {"stock": stock, "max_sag": max_sag}
    _, (best,) = run_search(web, simulation=simulation, constraints=constraints, evaluations=None)
    assert best.verified.web.mass <= 1.03 * optimum.mass < 0.9 * web.mass


def test_load_sizing_keeps_prestress_forces_when_ropes_must_grow(run_search):
    web = build_grid(2, 2, np.random.default_rng(0), get_material("steel"), 6e-3)
    web = web.with_rest_length(web.chord / (1 + 0.3 * web.get_material_property("breaking_strain")))
    constraints = {"stock": [4e-3, 6e-3, 8e-3, 12e-3, 20e-3]}
    search, (best,) = run_search(web, simulation=build_area_simulation(100), constraints=constraints)
    assert search.violations == ("min_safety_factor",) and best.verified.metrics["safety_factor"] >= 2
    assert compute_prestress(best.verified.web) == pytest.approx(compute_prestress(web))


def test_strain_test_search_keeps_its_mass_budget_with_prestress(run_search, net):
    web = net.with_rest_length(net.chord / 1.03)
    constraints = {"min_grip_ratio": 0, "min_point_load_ratio": 0} | ANY_DIAMETERS
    search, _ = run_search(web, edits=["resize"], constraints=constraints, evaluations=12)
    designs = [search.strategy.build_web(individual.variables) for individual in search.state.population]
    assert any(np.ptp(design.diameter) > 1e-4 for design in designs)
    for design in designs:
        assert 0.99 * web.mass < design.mass <= web.mass
        assert compute_prestress(design) == pytest.approx(compute_prestress(web))


def build_mast():
    nodes = [[0, 0, 0], [0, 0, 3], [3, 0, 0], [-2, 2, 0], [-2, -2, 0]]
    threads = [[0, 1], [1, 2], [1, 3], [1, 4]]
    return Web.build(nodes, threads, diameter=10e-3, materials=(NYLON,), anchors=[0, 2, 3, 4])


def test_load_sizing_refuses_an_original_that_is_not_as_drawn(run_search):
    with pytest.raises(InputError, match=r"cannot be sized.*needs compression.*thread"):
        run_search(build_mast(), simulation={"test": "load"})


def test_load_sizing_rejects_designs_that_are_not_as_drawn(run_search, monkeypatch):
    changes = run_load_test(build_mast(), Simulation(test="load")).changes

    def run_with_verdict(web, *arguments, **options):
        result = run_load_test(web, *arguments, **options)
        cases = tuple(replace(case, changes=changes) for case in result.cases)
        return replace(result, cases=cases) if web.diameter[0] < 8e-3 else result

    for module in ("verification", "strategies.load_sizing"):
        monkeypatch.setattr(f"webcore.design.{module}.run_load_test", run_with_verdict)
    _, (best,) = run_search(
        build_hanger(10e-3), simulation=build_point_simulation(100), constraints={"stock": STOCK}
    )
    assert best.verified.web.diameter[0] == 8e-3


def test_breaking_load_is_the_first_break_with_parallel_ropes(run_search):
    web = Web.build(
        [[0, 0, 1], [0, 0, 0]],
        [[0, 1], [0, 1]],
        diameter=[4e-3, 12e-3],
        rest_length=[1, 2],
        materials=(NYLON,),
        anchors=[0],
    )
    search, _ = run_search(
        web, simulation=build_point_simulation(100), objectives=["breaking_load"], evaluations=1
    )
    assert search.base_metrics["breaking_load"] == pytest.approx(0.5 * web.breaking_force[0], rel=0.01)


def test_only_reported_curves_continue_beyond_first_break(run_search, net, monkeypatch):
    break_counts, trace_path = [], Pushover.trace_path

    def record_break_count(pushover, loads, **options):
        result = trace_path(pushover, loads, **options)
        break_counts.append(len(result[0].broken_threads))
        return result

    monkeypatch.setattr(Pushover, "trace_path", record_break_count)
    simulation = {"test": "load", "cases": [{"areas": [{"pressure": 200}]}]}
    search, front = run_search(
        net, simulation=simulation, objectives=["mass", "breaking_load"], evaluations=12
    )
    assert len(search.original.result.push.broken_threads) > 1
    assert len(break_counts) > 12
    assert sum(count > 1 for count in break_counts) <= 1 + search.options.designs
    for finalist in front:
        expected = run_load_test(finalist.verified.web, search.options.simulation).first_break.load
        assert finalist.verified.runs[0]["breaking_load"] == pytest.approx(expected, rel=0.01)


def test_search_for_least_mass_retests_only_lightest_design(run_search, net, monkeypatch):
    masses, perturb_nodes = [], verification.perturb_nodes

    def record_mass(web, options, copy_index):
        masses.extend([web.mass] * (copy_index == 0))
        return perturb_nodes(web, options, copy_index)

    monkeypatch.setattr(verification, "perturb_nodes", record_mass)
    search, (best,) = run_search(net.with_diameter(0.02), simulation=MOVING_LOAD_SIMULATION)
    feasible_masses = [individual.metrics["mass"] for individual in search.state.feasible_individuals]
    assert len(feasible_masses) > 1
    assert masses[1:] == pytest.approx([min(feasible_masses)]) == [best.verified.web.mass]


@pytest.mark.parametrize(("max_evaluations", "has_note"), [(None, True), (1, False)])
def test_note_names_time_budget_that_ends_search_early(tmp_path, monkeypatch, max_evaluations, has_note):
    monkeypatch.setattr("webcore.design.budget.Budget.compute_deadline", lambda *_: 1e-9)
    options = Optimization(simulation=build_point_simulation(300), time=1000, evaluations=max_evaluations)
    notes = optimize(build_hanger(0.01), options, tmp_path / "out").notes
    assert any("time budget of 1000 s ended the search at evaluation 1" in note for note in notes) == has_note
