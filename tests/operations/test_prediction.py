import json
from pathlib import Path

import pytest

from webcore.errors import Cancelled, InputError
from webcore.generators.sheets import generate_sheet
from webcore.generators.tangles import tangle
from webcore.materials import DRAGLINE
from webcore.mechanics.strain_test import run_strain_test
from webcore.operations.prediction import predict
from webcore.operations.reading import read_web
from webcore.parameters.prediction import Prediction
from webcore.parameters.reading import ReadOptions
from webcore.web import Web

SMALL_TANGLE = Path(__file__).parents[1] / "reference" / "tangle_small"
ROPE = Web.build([[0, 0, 0], [1, 0, 0], [2, 0, 0]], [[0, 1], [1, 2]], anchors=[0, 2])


def test_predict_preserves_order_and_reports_source_in_batch():
    spatial, rope, flat = predict(
        [tangle(400, 1), ROPE, generate_sheet(600, 1)], Prediction(per_thread=True), worker_count=2
    )
    assert [result.source for result in (spatial, rope, flat)] == ["model", "simulation", "model"]
    assert [result.units["strength"] for result in (spatial, rope, flat)] == ["Pa", "N", "N/m"]
    assert list(flat.axes) == ["x", "y"]
    assert spatial.strength == pytest.approx(sum(axis.strength for axis in spatial.axes.values()) / 3)
    assert (
        spatial.intervals["ductility"][0]
        < 2 * spatial.toughness / spatial.strength
        < spatial.intervals["ductility"][1]
    )
    assert rope.strength == pytest.approx(DRAGLINE.strength * ROPE.area[0], rel=0.01)
    assert (rope.first_to_break, rope.intervals) == ([1, 1], {})
    assert "straight line" in rope.notes[0]


def test_predict_rejects_out_of_domain_web_without_fallback():
    with pytest.raises(InputError, match="Web 2 of 2"):
        predict([tangle(400, 1), ROPE], Prediction(hand_over=False))


def test_predict_returns_simulated_zero_without_load_path():
    web = tangle(200, 1)
    (result,) = predict([web.with_anchors([int(web.anchors.argmax())])])
    assert (result.source, result.strength, result.ductility) == ("simulation", 0, 0)


def test_predict_propagates_cancellation():
    def cancel(stage, done, total):
        if done >= 1:
            raise Cancelled("Stopped.")

    with pytest.raises(Cancelled):
        predict([tangle(200, 1)] * 3, progress=cancel)


def test_predict_warns_without_fallback_for_named_model():
    (result,) = predict([ROPE], Prediction(model="gcn"))
    assert (result.source, result.model) == ("model", "gcn")
    assert result.notes


def test_predict_rejects_directory_as_model_name():
    with pytest.raises(InputError, match="No model is named"):
        predict([ROPE], Prediction(model="tests"))


def test_predict_command_prints_public_keys(cli):
    status, output, _ = cli("predict", SMALL_TANGLE, SMALL_TANGLE, "--json", "--threads", 1)
    first, second = map(json.loads, output.splitlines())
    assert status == 0 and first["source"] == "model"
    assert {"strength", "toughness", "ductility", "source", "seconds"} <= set(first)
    assert first["strength"] == second["strength"] == pytest.approx(7.54, rel=0.08)
    assert "90 % interval" in cli("predict", SMALL_TANGLE, "--per-thread")[1]
    assert cli("predict", SMALL_TANGLE, "--model", "nonsense")[0] == 2


def assert_within_interval_or_simulated(web):
    (result,) = predict([web])
    if result.source == "model":
        low, high = result.intervals["strength"]
        assert low < run_strain_test(web).strength < high
    else:
        assert "simulated" in result.notes[0]


@pytest.mark.parametrize(("name", "units"), [("reference/orb", None), ("data/webs/tangle06", "mm")])
def test_predict_is_within_interval_or_simulates_for_real_web(shared, name, units):
    assert_within_interval_or_simulated(read_web(shared / name, ReadOptions(units=units)).web)


@pytest.mark.parametrize("name", ["orb_generated", "tangle_small", "tangle_medium"])
def test_predict_is_within_interval_or_simulates_for_reference_web(name):
    assert_within_interval_or_simulated(read_web(SMALL_TANGLE.parent / name).web)
