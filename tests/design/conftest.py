import pytest

from webcore.design.search import Search
from webcore.generators.tangles import tangle
from webcore.parameters.optimization import Optimization
from webcore.runs import Run


@pytest.fixture(scope="session")
def small_web():
    return tangle(110, 3)


@pytest.fixture
def run_search(tmp_path):
    """Run a short search, and return it with its re-tested front."""

    def run_short_search(web, directory="run", worker_count=1, surrogate=None, **options):
        options = Optimization.model_validate({"evaluations": 40, "designs": 3, "retests": 1} | options)
        search = Search(
            web, options.with_resolved_simulation(), Run(tmp_path / directory), surrogate, worker_count
        )
        search.run_generations()
        return search, search.verify_front()

    return run_short_search
