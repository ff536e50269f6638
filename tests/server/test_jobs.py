"""Real jobs through the real server."""

import shutil
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest

from server.jobs.kinds import JOB_KINDS
from server.jobs.scheduler import Scheduler
from server.jobs.submissions import SimulateJob
from server.simulation import (
    CHECKPOINT_WEBS_PER_WORKER,
    SimulateOptions,
    SimulationBatchResponse,
    run_resumable_batch,
)
from tests.server.live_server import wait_until
from webcore.errors import Cancelled
from webcore.learning.data.dataset import read_dataset
from webcore.operations.reading import web_from_curves
from webcore.parameters.reading import Curves
from webcore.runs import Run
from webcore.web import WebDocument

STORED_JOBS = Path(__file__).parents[1] / "stored" / "job-1"


def test_simulate_job_is_idempotent_and_matches_direct_request(live_server, document):
    submission = {"webs": [document], "options": {"test": "shear"}}
    assert live_server.post("/v1/jobs/simulate", submission | {"start": False}).status == 404
    job = live_server.post("/v1/jobs/simulate", submission | {"name": "Сетка"}).successful_json
    job_path = f"/v1/jobs/{job['id']}"
    assert live_server.wait_for_job(job)["state"] == "done"

    equivalent_submission = {
        "start": False,
        "options": {"accuracy": "default", "test": "shear"},
        "webs": [document],
    }
    existing_job = live_server.post("/v1/jobs/simulate", equivalent_submission).successful_json
    assert (existing_job["id"], existing_job["name"]) == (job["id"], "Сетка")
    assert existing_job in live_server.get("/v1/jobs").successful_json["jobs"]
    expected_summary = live_server.post("/v1/simulate/batch", submission).successful_json["results"][0][
        "summary"
    ]
    assert (
        live_server.get(f"{job_path}/result").successful_json["results"][0]["summary"]["axes"]
        == expected_summary["axes"]
    )
    assert live_server.get(f"{job_path}/files/request.json").status == 404
    assert live_server.post("/v1/jobs/train", {"dataset": job["id"]}).json["error"]["field"] == "dataset"

    assert live_server.request("DELETE", job_path).status == 204
    assert live_server.get(job_path).status == 404


def test_resumable_batch_continues_from_checkpoint(tmp_path, hanging_v):
    web = web_from_curves(Curves(**hanging_v)).web
    webs = [web.with_diameter(1e-3 * size) for size in range(1, 7)]
    progress_values = []

    def cancel_at_last_web(stage, done, total):
        if done > len(webs) - 1:
            raise Cancelled("Stopped.")

    with pytest.raises(Cancelled):
        run_resumable_batch(webs, SimulateOptions(), Run(tmp_path), cancel_at_last_web, 1)
    batch = run_resumable_batch(
        webs, SimulateOptions(), Run(tmp_path), lambda _, done, __: progress_values.append(done), 1
    )
    assert (min(progress_values), max(progress_values)) == (CHECKPOINT_WEBS_PER_WORKER, len(webs))
    assert [result.summary.mass for result in batch.results] == [web.mass for web in webs]


def test_optimize_job_reports_front_and_keeps_designs_when_cancelled(live_server, tangle, document):
    options = {"evaluations": 1_000_000, "designs": 2, "retests": 1}
    job = live_server.post("/v1/jobs/optimize", {"web": document, "options": options}).successful_json
    job_path = f"/v1/jobs/{job['id']}"
    wait_until(lambda: (live_server.get(job_path).successful_json["front"] or {}).get("designs"))
    assert (
        live_server.get(f"{job_path}/result").status == live_server.get(f"{job_path}/archive").status == 409
    )
    assert live_server.get(f"{job_path}/designs/0").successful_json["design"]["strength"] > 0

    live_server.post(f"{job_path}/cancel")
    status = live_server.wait_for_job(job)
    result = live_server.get(f"{job_path}/result")
    assert (status["state"], result.successful_json["status"]) == ("cancelled", "cancelled")
    assert status["front"] == result.successful_json
    assert live_server.data_directory.name.encode() not in result.content
    assert {"pareto.3dm", "report.html"} <= set(status["files"])

    best_design = result.successful_json["designs"][0]
    design_response = live_server.get(f"{job_path}/designs/{best_design['name']}").successful_json
    assert WebDocument(**design_response["web"]).to_web().mass == pytest.approx(best_design["mass"])
    assert design_response["user_text"]
    assert live_server.get(f"{job_path}/designs/original").successful_json["web"] == document
    assert live_server.get(f"{job_path}/designs/99").status == 404
    assert live_server.get(f"{job_path}/files/pareto.3dm").content.startswith(b"3D Geometry File Format")
    assert "sandbox" in live_server.get(f"{job_path}/files/report.html").headers["Content-Security-Policy"]
    names = ZipFile(BytesIO(live_server.get(f"{job_path}/archive").content)).namelist()
    assert {"pareto.3dm", f"{best_design['path']}/nodes.csv", f"{best_design['path']}/cut_list.csv"} <= set(
        names
    )
    assert not [name for name in names if name.startswith(".")]
    live_server.request("DELETE", job_path)


def test_trained_model_from_dataset_job_serves_predictions(live_server, document, tmp_path):
    dataset = live_server.post(
        "/v1/jobs/dataset", {"options": {"count": 20, "threads": [50, 80]}}
    ).successful_json
    training = {
        "dataset": dataset["id"],
        "options": {"model": "gcn", "epochs": 1, "properties": ["strength"]},
    }
    assert live_server.wait_for_job(dataset)["state"] == "done"
    job = live_server.post("/v1/jobs/train", training).successful_json
    assert (
        "still needs" in live_server.request("DELETE", f"/v1/jobs/{dataset['id']}").json["error"]["message"]
    )
    train_status = live_server.wait_for_job(job)
    assert (train_status["state"], "report.html" in train_status["files"]) == ("done", True)

    models = live_server.get("/v1/models").successful_json
    assert set(models["paper"]) == {"gcn", "pna", "perceiver"}
    assert train_status["id"] in [job["id"] for job in models["trained"]]
    custom_result = live_server.post(
        "/v1/predict", {"web": document, "trained": train_status["id"]}
    ).successful_json
    pretrained_result = live_server.post(
        "/v1/predict", {"web": document, "options": {"model": "gcn"}}
    ).successful_json
    assert custom_result["source"] == pretrained_result["source"] == "model"
    assert custom_result["strength"] != pretrained_result["strength"]
    assert custom_result["model"] == train_status["id"]

    ZipFile(BytesIO(live_server.get(f"/v1/jobs/{dataset['id']}/archive").content)).extractall(tmp_path)
    assert len(read_dataset(tmp_path).samples) == 20


def test_scheduler_loads_stored_job_of_version_1(tmp_path):
    scheduler = Scheduler(shutil.copytree(STORED_JOBS, tmp_path / "jobs"), JOB_KINDS, 1)
    (job,) = scheduler.list_jobs()
    directory = scheduler.get_job_directory(job.id)
    assert (job.kind, job.name, job.state) == ("simulate", "V", "done")
    assert len(SimulateJob.from_directory(directory).webs[0].threads) == 2
    assert (
        SimulationBatchResponse.model_validate_json(directory.result_path.read_bytes())
        .results[0]
        .summary.strength
        > 0
    )
