"""Progress reporting and cancellation of long operations."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Progress = Callable[[str, float, float], None]
"""Called often with (stage, done, total), from any thread. It cancels by raising `Cancelled`."""


def ignore_progress(stage: str, done: float, total: float) -> None:
    """The default `Progress`: shows nothing and never cancels."""


_cancellation_callback: ContextVar[Progress] = ContextVar("cancellation_callback", default=ignore_progress)


@contextmanager
def enable_cancellation(progress: Progress) -> Iterator[None]:
    """Within this block and thread, `check_cancelled` calls `progress`."""
    token = _cancellation_callback.set(progress)
    try:
        yield
    finally:
        _cancellation_callback.reset(token)


def check_cancelled() -> None:
    """A cancellation point for loops that report no progress. A no-op outside `enable_cancellation`."""
    _cancellation_callback.get()("Working", 0, 0)
