"""Device selection for the simulator and for the networks, with a fallback to the CPU."""

import ctypes
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal, cast, get_args

from webcore.errors import InputError

if TYPE_CHECKING:
    import torch

Device = Literal["auto", "cpu", "cuda"]
SimulatorDevice = Literal["cpu", "cuda"]

DEVICE_VARIABLE = "WEBCORE_DEVICE"
"""The environment variable that replaces "auto". The server sets it for itself and for its jobs."""

log = logging.getLogger(__name__)


class DeviceError(RuntimeError):
    """The GPU is out of memory or unusable. Callers continue on the CPU."""


@cache
def is_cuda_available() -> bool:
    """Return whether the `cuda` extra is installed and the driver reports a GPU, without importing either."""
    if find_spec("numba_cuda_mlir") is None:
        return False
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    device_count = ctypes.c_int()
    return (
        not (driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(device_count)))
        and device_count.value > 0
    )


def resolve_device(device: Device) -> Device:
    """Validate `device`, and replace "auto" with the value of `DEVICE_VARIABLE`, if it is set."""
    source, value = "device", str(device)
    if device == "auto":
        source, value = DEVICE_VARIABLE, os.environ.get(DEVICE_VARIABLE, "").strip().lower() or "auto"
    if value not in get_args(Device):
        raise InputError(f"{source} must be auto, cpu or cuda, not '{value}'.", "device")
    return cast(Device, value)


@cache
def warn_cuda_unavailable(requirement: str) -> None:
    """Logs once per process."""
    log.warning("Using the CPU, because the device cuda needs an NVIDIA GPU and %s.", requirement)


def warn_cuda_failed(error: DeviceError) -> None:
    log.warning("Using the CPU, because CUDA failed: %s", error)


def select_torch_device(device: Device = "auto") -> torch.device:
    """Under "auto", prefer CUDA, then MPS, then the CPU."""
    import torch

    device = resolve_device(device)
    if device != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if device == "cuda":
        warn_cuda_unavailable("a CUDA build of PyTorch")
    return torch.device("mps" if device == "auto" and torch.backends.mps.is_available() else "cpu")


def run_with_cpu_fallback[Result](
    function: Callable[[torch.device], Result], device: Device = "auto"
) -> Result:
    """Run `function` on the selected torch device, and retry on the CPU if it lacks memory or an operator."""
    import torch

    torch_device = select_torch_device(device)
    try:
        return function(torch_device)
    except RuntimeError as error:
        # torch raises a plain RuntimeError for these two causes.
        is_recoverable = isinstance(error, torch.OutOfMemoryError | NotImplementedError) or any(
            cause in str(error) for cause in ("out of memory", "deterministic implementation")
        )
        if torch_device.type == "cpu" or not is_recoverable:
            raise
        log.warning("Using the CPU, because %s failed: %s", torch_device.type, error)
    return function(torch.device("cpu"))


@contextmanager
def use_deterministic_algorithms(device: torch.device) -> Iterator[None]:
    """On CUDA, replace the operators that sum with atomics, whose order varies between runs."""
    import torch

    if device.type != "cuda":
        yield
        return
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    was_enabled = torch.are_deterministic_algorithms_enabled()
    was_warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(was_enabled, warn_only=was_warn_only)
