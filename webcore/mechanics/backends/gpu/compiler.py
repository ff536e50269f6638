"""Compiles the kernels and the plain Python functions that they call, the element among them."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, Literal

from numba_cuda_mlir import cuda

from webcore.mechanics.backends.gpu import bars
from webcore.mechanics.backends.gpu.failure import advance_failure_paths
from webcore.mechanics.backends.jit import Function, compute_source_digest

MAX_REGISTERS = 96
"""Per CUDA thread. A multiprocessor then holds 20 warps: two blocks of a tangle of 1,000 nodes."""
OPTIONS: dict[str, Any] = {"fastmath": True}

type KernelName = Literal["strain", "moving_load"]
KERNELS: dict[KernelName, tuple[Function, Mapping[str, Any]]] = {
    "strain": (advance_failure_paths, {}),
    "moving_load": (bars.solve_positions, bars.OVERRIDES),
}


def bind_callees(
    function: Function, decorate: Callable[[Function], Function], overrides: Mapping[str, Any]
) -> Function:
    """Return a copy of `function` that calls, transitively, decorated copies of Webcore's functions.

    `overrides` replaces globals by name, in `function` and in its callees.
    """

    @cache
    def build_callee(callee: Function) -> Function:
        return decorate(copy_function(callee))

    def copy_function(original: Function) -> Function:
        namespace = dict(original.__globals__)
        for name in namespace.keys() & original.__code__.co_names:
            value = overrides.get(name, namespace[name])
            is_callee = inspect.isfunction(value) and value.__module__.startswith("webcore.")
            namespace[name] = build_callee(value) if is_callee else value
        return FunctionType(original.__code__, namespace)

    return copy_function(function)


def build_kernel_function(name: KernelName) -> Function:
    function, overrides = KERNELS[name]
    return bind_callees(function, cuda.jit(device=True, **OPTIONS), overrides)


@cache
def build_kernel(name: KernelName) -> Any:
    """Return the kernel. Its first launch compiles it, or loads it from the cache on disk."""
    function = build_kernel_function(name)
    function.__qualname__ += "_" + compute_source_digest(Path(__file__))
    return cuda.jit(cache=True, max_registers=MAX_REGISTERS, **OPTIONS)(function)
