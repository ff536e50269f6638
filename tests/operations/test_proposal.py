import json
from unittest.mock import patch

import numpy as np
import pytest
from pydantic import ValidationError

import webcore as wc
from webcore.design.point_load import compute_capacity
from webcore.design.quick import ascent, simulated_design
from webcore.design.stock import count_diameters
from webcore.generators.orbs import generate_orb
from webcore.generators.tangles import tangle
from webcore.mechanics.strain_test import run_strain_test
from webcore.web import WebDocument

WEB = tangle(120, 301)
GRIP = wc.Simulation(test="grip")


def propose_design(web=WEB, **options):
    return wc.propose_design(web, wc.DesignProposal(**options))


def test_proposal_more_than_doubles_strength_in_ten_simulations():
    gains = []
    for seed in (301, 302, 303):
        web = tangle(600, seed)
        with patch.object(simulated_design, "run_strain_test", wraps=run_strain_test) as counter:
            result = propose_design(web, balance=0)
        assert result.summary.simulations == counter.call_count
        gain = run_strain_test(result.web).strength / run_strain_test(web).strength
        assert result.summary.ratio["strength"] == pytest.approx(gain, rel=0.03)
        assert result.web.mass <= web.mass
        gains.append(gain if counter.call_count <= 10 else 1)
    assert np.median(gains) > 2.3


def test_proposal_trades_strength_for_toughness_along_balance():
    strong, tough = (propose_design(balance=balance).summary.ratio for balance in (0, 1))
    assert strong["strength"] > tough["strength"]
    assert tough["toughness"] > max(strong["toughness"], 1.2)
    assert min(strong["grip_strength"], tough["grip_strength"]) >= 1


def test_proposal_respects_edits_locks_and_budget():
    constraints = {"locked_threads": [0, 5], "max_mass": 0.8 * WEB.mass}
    design = propose_design(balance=0, edits=["resize"], constraints=constraints).web
    assert np.array_equal(design.nodes[design.threads], WEB.nodes[WEB.threads])
    assert design.diameter[[0, 5]] == pytest.approx(WEB.diameter[[0, 5]], rel=1e-9)
    assert design.mass == pytest.approx(0.8 * WEB.mass, rel=1e-3)


def test_proposal_keeps_guards_on_nylon_web():
    web = generate_orb(70, 2, 4.0).with_material("nylon").with_diameter(0.01)
    result = propose_design(web)
    assert result.summary.ratio["strength"] > 1.1
    assert count_diameters(result.web.diameter) <= 5
    assert compute_capacity(result.web, lambda: None) >= 0.95 * compute_capacity(web, lambda: None)


def test_proposal_returns_original_if_design_is_worse(monkeypatch):
    monkeypatch.setattr(ascent, "SIZE_STEP", -ascent.SIZE_STEP)
    result = propose_design(balance=0)
    assert result.web is WEB
    assert set(result.summary.ratio.values()) == {1}
    assert "this is the original" in result.summary.notes[0]


def test_proposal_names_constraint_that_neither_design_nor_original_meets():
    with pytest.raises(wc.InputError, match="min_grip_ratio"):
        propose_design(balance=0, constraints={"min_grip_ratio": 50})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"balance": 0.5}, "balance needs the method 'quick'"),
        ({"method": "quick", "balance": 0.5, "objectives": ["strength"]}, "balance needs"),
        ({"method": "quick", "objectives": ["mass"]}, "has no objective mass"),
        ({"method": "quick", "simulation": GRIP}, "only the stretch test"),
        ({"method": "quick", "constraints": {"preset": "print"}}, "only the stretch test"),
    ],
)
def test_quick_method_refuses_unsupported_options(options, message):
    with pytest.raises(ValidationError, match=message):
        wc.Optimization(**options)


def test_quick_command_retests_design_and_continues_with_larger_budget(cli, tmp_path):
    wc.save_web(WEB, tmp_path / "web")
    arguments = ("optimize", tmp_path / "web", "--out", tmp_path / "out", "--method", "quick", "--json")
    results = []
    for budget in ((), ("--evaluations", 25)):
        status, output, _ = cli(*arguments, "--balance", 0, "--retests", 1, "--designs", 1, *budget)
        assert status == 0
        results.append(json.loads(output))
    first, second = results
    assert first["evaluations"] <= 18 < second["evaluations"]
    assert (first["method"], first["run"], first["designs"][0]["retests"]) == ("quick", second["run"], 1)
    assert min(result["designs"][0]["ratio"]["strength"] for result in results) > 1.8


def test_proposal_route_matches_library(live_server):
    body = {"web": WebDocument.from_web(WEB).model_dump(mode="json"), "options": {"balance": 0}}
    response = live_server.post("/v1/propose", body).successful_json
    assert response["summary"]["metrics"] == pytest.approx(propose_design(balance=0).summary.metrics)
    assert response["summary"]["source"] == "simulation"
