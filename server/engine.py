"""Library warm-up and admission control for compute-bound requests."""

import gc
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from server.errors import ApiError
from server.limits import LARGE_BODY_BYTES, MAX_COMPUTING_REQUESTS, MAX_REQUEST_SECONDS
from webcore.errors import Cancelled
from webcore.progress import Progress

POLL_INTERVAL_SECONDS = 0.25
GC_THRESHOLD = 100_000
"""Parsing allocates a list per node and thread; at the default threshold, garbage collection dominates."""

log = logging.getLogger(__name__)


class Engine:
    def __init__(self) -> None:
        self.device: str | None = None
        self.warm_up_errors: list[str] = []
        self.ready = threading.Event()
        self._request_slots = threading.BoundedSemaphore(MAX_COMPUTING_REQUESTS)
        self._large_request_lock = threading.Lock()

    def warm_up(
        self, steps: Sequence[tuple[str, Callable[[], object]]], detect_device: Callable[[], str]
    ) -> None:
        """Run all `steps`. A step that raises is recorded in `warm_up_errors` and does not stop the rest."""

        def set_device() -> None:
            self.device = detect_device()

        for name, step in (*steps, ("choice of device", set_device)):
            try:
                step()
            except Exception as error:
                log.exception("The %s did not load", name)
                self.warm_up_errors.append(f"The {name} did not load: {error}")
        # Otherwise each full collection traverses every object of torch and Numba during a request.
        gc.collect()
        gc.freeze()
        gc.set_threshold(GC_THRESHOLD)
        self.ready.set()
        log.info("Ready, on %s", self.device)

    @contextmanager
    def acquire_request_slot(self, body_bytes: int, progress: Progress) -> Iterator[None]:
        """Limit concurrent requests, so that threads remain for health and cancel requests."""
        if not self._request_slots.acquire(blocking=False):
            raise ApiError(
                "busy",
                f"The server is processing {MAX_COMPUTING_REQUESTS} requests, which is the limit. "
                "Try again shortly, or send the webs as one batch.",
            )
        try:
            # Importing a library from two threads concurrently can expose a partially initialized module.
            while not self.ready.wait(POLL_INTERVAL_SECONDS):
                progress("Warming up", 0, 0)
            with self._serialize_large_request(body_bytes, progress):
                yield
        finally:
            self._request_slots.release()

    @contextmanager
    def _serialize_large_request(self, body_bytes: int, progress: Progress) -> Iterator[None]:
        if body_bytes < LARGE_BODY_BYTES:
            yield
            return
        while not self._large_request_lock.acquire(timeout=POLL_INTERVAL_SECONDS):
            progress("Waiting", 0, 0)
        try:
            yield
        finally:
            self._large_request_lock.release()


def create_request_progress(is_client_disconnected: Callable[[], bool]) -> Progress:
    """Return a callback that raises once the client disconnects or MAX_REQUEST_SECONDS elapse."""
    deadline = time.monotonic() + MAX_REQUEST_SECONDS

    def check_request(stage: str, done: float, total: float) -> None:
        if is_client_disconnected():
            raise Cancelled("The client disconnected.")
        if time.monotonic() > deadline:
            raise ApiError(
                "too_long",
                f"This takes longer than the limit of {MAX_REQUEST_SECONDS} s for one request. "
                "Submit it as a job.",
            )

    return check_request
