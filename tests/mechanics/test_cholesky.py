import pytest

from tests.mechanics.load_cases import NYLON, build_point_case, run_cases
from webcore.generators.grids import generate_lattice
from webcore.mechanics.solvers import cholesky


@pytest.mark.parametrize("pattern", ["cubic", "octet"])
def test_load_test_without_fill_matches_complete_factorization(pattern, monkeypatch):
    web = generate_lattice(1500, 0, 4.0, pattern).with_material(NYLON).with_diameter(4e-3)
    case, factors = build_point_case((2, 2, 2), 200), []
    (expected,) = run_cases(web, case).cases

    def record_factor(*arguments):
        factors.append(cholesky.analyze_pattern(*arguments))
        return factors[-1]

    monkeypatch.setattr(cholesky, "MAX_PRODUCTS_PER_EDGE", 0)
    monkeypatch.setattr("webcore.mechanics.loading.solver.analyze_pattern", record_factor)
    (actual,) = run_cases(web, case).cases
    assert not factors[0].is_complete
    assert len(factors[0].rows) <= len(web.threads)
    assert actual.worst_tension == pytest.approx(expected.worst_tension, rel=1e-3, abs=1e-3)
    assert actual.sag == pytest.approx(expected.sag, rel=1e-3)
