import pytest
import torch

from webcore import devices
from webcore.errors import InputError


@pytest.fixture
def set_available_devices(monkeypatch):
    def set_availability(cuda, mps):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)

    monkeypatch.delenv(devices.DEVICE_VARIABLE, raising=False)
    devices.warn_cuda_unavailable.cache_clear()
    return set_availability


@pytest.mark.parametrize(
    ("cuda", "mps", "name"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_select_torch_device_prefers_available_accelerator(set_available_devices, cuda, mps, name):
    set_available_devices(cuda, mps)
    assert devices.select_torch_device().type == name
    assert devices.select_torch_device("cpu").type == "cpu"


def test_missing_cuda_selects_cpu_with_one_warning(set_available_devices, caplog):
    set_available_devices(False, True)
    assert [devices.select_torch_device("cuda").type for _ in range(2)] == ["cpu", "cpu"]
    assert caplog.text.count("Using the CPU") == 1


def test_environment_variable_replaces_only_auto(monkeypatch):
    monkeypatch.setenv(devices.DEVICE_VARIABLE, " CPU")
    assert [devices.resolve_device(device) for device in ("auto", "cuda")] == ["cpu", "cuda"]


def test_unknown_device_raises_error_that_names_its_source(monkeypatch):
    monkeypatch.setenv(devices.DEVICE_VARIABLE, "gpu")
    with pytest.raises(InputError, match="WEBCORE_DEVICE must be auto, cpu or cuda, not 'gpu'"):
        devices.resolve_device("auto")
    with pytest.raises(InputError, match=r"^device must be"):
        devices.resolve_device("gpu")


def build_cpu_only_function(error):
    def run_on_device(torch_device):
        if torch_device.type != "cpu":
            raise error
        return torch_device.type

    return run_on_device


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError(),
        RuntimeError("MPS backend out of memory"),
        RuntimeError("put_ does not have a deterministic implementation"),
        NotImplementedError(),
    ],
)
def test_cpu_fallback_retries_after_recoverable_error(set_available_devices, error):
    set_available_devices(True, False)
    assert devices.run_with_cpu_fallback(build_cpu_only_function(error)) == "cpu"


def test_cpu_fallback_propagates_other_errors(set_available_devices):
    set_available_devices(True, False)
    with pytest.raises(RuntimeError, match="shapes"):
        devices.run_with_cpu_fallback(build_cpu_only_function(RuntimeError("shapes differ")))


def test_deterministic_algorithms_are_enabled_only_inside_context(monkeypatch):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":16:8")
    with devices.use_deterministic_algorithms(torch.device("cuda")):
        assert torch.are_deterministic_algorithms_enabled()
    assert not torch.are_deterministic_algorithms_enabled()
