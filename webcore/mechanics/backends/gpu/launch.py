"""Kernel launches, and the conversion of CUDA's errors."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from webcore.devices import DeviceError
from webcore.mechanics.backends.gpu.compiler import KernelName, build_kernel

_launch_lock = threading.Lock()
"""The first launch compiles the kernel, and each sets the kernel's limit of shared memory."""

# Other streams fill the GPU when a grid is small.
warnings.filterwarnings("ignore", "(?s).*Grid size .* under-utilization")


@contextmanager
def convert_errors() -> Iterator[None]:
    """The driver, the compiler and the launcher raise exceptions that have no narrower common base."""
    try:
        yield
    except Exception as error:
        raise DeviceError(f"{type(error).__name__}: {error}") from error


def run_kernel(
    name: KernelName, block_count: int, block_size: int, stream: Any, shared_bytes: int, *arguments: Any
) -> None:
    """Launch on `stream`, and wait for the end."""
    with _launch_lock:
        build_kernel(name)[block_count, block_size, stream, shared_bytes](*arguments)
    stream.synchronize()
