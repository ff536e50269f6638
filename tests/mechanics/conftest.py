import pytest

from webcore.devices import is_cuda_available
from webcore.mechanics.batch import run_strain_tests
from webcore.mechanics.strain_test import STRETCH


@pytest.fixture
def emulator(monkeypatch):
    pytest.importorskip("numba_cuda_mlir", reason="the cuda extra is not installed")
    from tests.mechanics.emulator import install_emulator

    return install_emulator(monkeypatch)


@pytest.fixture(params=["cpu", "emulated", "cuda"])
def device(request):
    """The `device` argument for each back end."""
    if request.param == "emulated":
        request.getfixturevalue("emulator")
    elif request.param == "cuda" and not is_cuda_available():
        pytest.skip("no CUDA GPU")
    return "cpu" if request.param == "cpu" else "cuda"


@pytest.fixture
def run_strain_test(device):
    """Test one web on each back end, and check that it did not fall back to another."""

    def run_on_device(web, simulation=STRETCH):
        (result,) = run_strain_tests([web], simulation, device=device)
        assert result.device == device
        return result

    return run_on_device
