"""Compiles the kernels, or loads them from Numba's cache, before anything is timed."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager

from numba.core import event

from webcore.mechanics.strain_test import run_strain_test, state_at
from webcore.progress import Progress
from webcore.web import Web

_locks: dict[str, threading.Lock] = {}
_compiled: set[str] = set()


class _CompilationListener(event.Listener):
    def __init__(self, component: str, progress: Progress) -> None:
        self.component, self.progress = component, progress

    def on_start(self, _: event.Event) -> None:
        self.progress(f"Compiling the {self.component}, which happens once", 0, 0)

    def on_end(self, _: event.Event) -> None:
        pass


def report_compilation(component: str, progress: Progress) -> AbstractContextManager[object]:
    """Call `progress` whenever Numba compiles inside the context. Cache hits are not reported."""
    return event.install_listener("numba:compile", _CompilationListener(component, progress))


def compile_once(component: str, progress: Progress, run_example: Callable[[], object]) -> None:
    """Call `run_example` unless it has finished for `component`. Concurrent callers wait for it."""
    with _locks.setdefault(component, threading.Lock()):
        if component not in _compiled:
            with report_compilation(component, progress):
                run_example()
            _compiled.add(component)


def build_minimal_web() -> Web:
    """Return two threads in series, with different diameters so that reduction keeps the free node."""
    return Web.build([[0, 0, 0], [1, 1, 0], [2, 0, 0]], [[0, 1], [1, 2]], diameter=[1, 2], anchors=[0, 2])


def compile_kernels(progress: Progress) -> None:
    compile_once("simulator", progress, lambda: run_strain_test(build_minimal_web()))


def compile_state_solver(progress: Progress) -> None:
    """Only a result's details need this kernel."""
    web = build_minimal_web()
    with report_compilation("simulator", progress):
        state_at(web, run_strain_test(web), 0, 0.5)
