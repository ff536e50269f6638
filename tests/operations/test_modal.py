import base64
import json

import numpy as np
import pandas as pd
import pytest

from tests.mechanics.load_cases import build_grid
from webcore.operations.export import save_web
from webcore.operations.modal import RESULT_FILES, compute_modes
from webcore.parameters.modal import ModalAnalysis
from webcore.web import WebDocument

WEB = build_grid(5)


def test_modes_command_matches_library_and_writes_tables(cli, tmp_path):
    save_web(WEB, tmp_path / "net")
    status, output, _ = cli("modes", tmp_path / "net", "--count", 3, "--json", "--out", tmp_path / "modes")
    summary, expected = json.loads(output), compute_modes(WEB, ModalAnalysis(count=3))
    assert (status, summary["source"], summary["units"]["frequencies"]) == (0, "simulation", "Hz")
    assert summary["frequencies"] == pytest.approx(expected.frequencies, rel=1e-4)
    assert pd.read_csv(tmp_path / "modes/modes.csv").frequency_Hz.tolist() == pytest.approx(
        summary["frequencies"]
    )
    shapes = pd.read_csv(tmp_path / "modes/mode_shapes.csv")
    amplitudes = pd.Series(np.linalg.norm(shapes[["ux", "uy", "uz"]], axis=1)).groupby(shapes["mode"]).max()
    assert amplitudes.tolist() == pytest.approx([1, 1, 1])


def test_modes_command_refuses_slack_web(cli, tmp_path):
    save_web(WEB, tmp_path / "net")
    status, output, errors = cli("modes", tmp_path / "net", "--no-self-weight")
    assert (status, output) == (2, "")
    assert "The web is slack" in errors


def test_modes_route_matches_library(live_server):
    body = {"web": WebDocument.from_web(WEB).model_dump(mode="json"), "options": {"count": 2}, "report": True}
    response = live_server.post("/v1/modes", body | {"name": "<b>net</b>"}).successful_json
    assert response["summary"]["frequencies"] == pytest.approx(
        compute_modes(WEB, ModalAnalysis(count=2)).frequencies
    )
    assert tuple(response["files"]) == RESULT_FILES
    assert b"&lt;b&gt;net" in base64.b64decode(response["files"]["report.html"])
