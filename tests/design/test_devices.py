import pytest

from tests.mechanics.conftest import emulator  # noqa: F401
from webcore import process_pool
from webcore.design import budget
from webcore.design.search import Search
from webcore.design.strategies.gradient import GradientSearch
from webcore.generators.tangles import tangle
from webcore.parameters.optimization import Optimization
from webcore.runs import Run


def get_population_metrics(search):
    return [individual.metrics for individual in search.state.population]


def test_ascents_in_worker_processes_reproduce_those_on_one_thread(run_search, small_web, monkeypatch):
    expected, _ = run_search(small_web, "thread", evaluations=20, designs=1)
    monkeypatch.setattr(budget, "MIN_PROCESS_SECONDS", 0)
    monkeypatch.setattr(process_pool, "MAX_PROCESS_COUNT", 2)
    try:
        actual, _ = run_search(small_web, "processes", worker_count=8, evaluations=20, designs=1)
        assert process_pool._pool is not None
    finally:
        process_pool.shut_down_process_pool()
    assert get_population_metrics(actual) == get_population_metrics(expected)


def test_time_budget_adds_restarts_for_spare_cores_and_resumes_on_fewer(small_web, tmp_path, monkeypatch):
    ascents, run_ascent = [], GradientSearch._run_ascent

    def record_ascent(*arguments):
        ascents.append(run_ascent(*arguments))
        return ascents[-1]

    monkeypatch.setattr(GradientSearch, "_run_ascent", record_ascent)

    def run_generation(worker_count):
        options = Optimization(time=1, retests=1)
        search = Search(small_web, options, Run(tmp_path), worker_count=worker_count, clock=lambda: 0.0)
        search._run_generation(1)
        search.checkpoint.save(search.run, 0)
        assert len(search.state.population) == sum(len(offspring) for _, offspring in ascents)
        return len(ascents)

    assert run_generation(12) == 6
    assert run_generation(1) == 6 + 4


@pytest.mark.usefixtures("emulator")
def test_retests_on_cuda_match_those_on_cpu(tmp_path):
    cpu, cuda = (
        Search(tangle(60, 0), Optimization(retests=1), Run(tmp_path), device=device).original
        for device in ("cpu", "cuda")
    )
    assert (cpu.result.device, cuda.result.device) == ("cpu", "cuda")
    for name in ("strength", "grip_strength"):
        assert cuda.metrics[name] == pytest.approx(cpu.metrics[name], rel=0.02)
