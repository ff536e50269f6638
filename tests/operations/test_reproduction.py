import pytest

from webcore.errors import Cancelled
from webcore.learning import trainer
from webcore.operations.reproduction import reproduce
from webcore.paper import published_values
from webcore.paper.plan import STUDIES, ReproductionPlan
from webcore.parameters.reproduction import Reproduction


def test_reproduction_report_contains_all_experiments_and_published_values(tmp_path):
    options = Reproduction(webs=20, threads=(100, 120), epochs=2, designs=0)
    result = reproduce(options, tmp_path)
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    main_experiments = [outcome for outcome in result.outcomes if not outcome.changes]
    assert len(main_experiments) == 2 * 3 * 2 * 2
    assert all(
        f"{100 * outcome.test.accuracy:.1f} %, {outcome.test.r2:.2f}" in report for outcome in result.outcomes
    )
    assert all(f"{accuracy}, {r2}" in report for accuracy, r2 in published_values.SCORES.values())
    assert all(f"<h2>{title}</h2>" in report for title in [*STUDIES, "Node stress against degree"])
    assert "labels are simulated" in report


def test_reproduction_resumes_after_cancellation_with_full_preset(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "CHECKPOINT_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(trainer, "CHECKPOINT_TIME_FRACTION", float("inf"))
    options = Reproduction(preset="full", webs=10, threads=(50, 80))
    experiments = ReproductionPlan(options).list_experiments()
    assert {experiment.training.epochs for experiment in experiments} == {500}

    def run_until_epoch(last_epoch):
        reported_epochs = []

        def progress(stage, done, total):
            if stage.startswith("Run 1 of"):
                reported_epochs.append(round(done * 500))
                if reported_epochs[-1] == last_epoch:
                    raise Cancelled("Stopped.")

        with pytest.raises(Cancelled):
            reproduce(options, tmp_path, progress)
        return reported_epochs

    assert run_until_epoch(2) == [0, 1, 2]
    assert run_until_epoch(4) == [2, 3, 4]
