"""Server startup and shutdown."""

import logging
import signal
import threading
import time
from collections.abc import Callable

from server.app import create_app
from server.endpoints import Service
from server.engine import Engine
from server.instance import acquire_instance_lock
from server.jobs.kinds import JOB_KINDS
from server.jobs.scheduler import Scheduler
from server.listener import create_http_server
from server.logs import configure_logging
from server.routes import ENDPOINTS
from server.settings import Settings
from server.warmup import WARM_UP_STEPS, detect_device

RESPONSE_FLUSH_SECONDS = 0.2

log = logging.getLogger(__name__)


def run_server(settings: Settings, print_message: Callable[[str], None]) -> None:
    """Returns after Ctrl+C, a termination signal or a shutdown request."""
    with acquire_instance_lock(settings) as (listener, address):
        configure_logging(settings.data_directory / "server.log")
        stop_event = threading.Event()
        engine = Engine()
        jobs = Scheduler(settings.data_directory / "jobs", JOB_KINDS, settings.worker_count)
        server = create_http_server(
            create_app(Service(settings, engine, jobs, stop_event.set), ENDPOINTS), listener
        )
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, lambda *_: stop_event.set())
        threading.Thread(target=server.run, daemon=True).start()
        threading.Thread(target=engine.warm_up, args=(WARM_UP_STEPS, detect_device), daemon=True).start()
        log.info("Listening at %s", address.url)
        print_message(
            f"Webcore is running at {address.url} with its data in "
            f"{settings.data_directory}. Ctrl+C stops it."
        )
        try:
            jobs.start()
            # On Windows, a wait with no timeout cannot be interrupted.
            while not stop_event.wait(0.5):
                pass
        finally:
            jobs.stop()
        time.sleep(RESPONSE_FLUSH_SECONDS)
        log.info("Stopped")
