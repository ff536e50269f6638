"""File logging: a server started from Grasshopper has no terminal."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

MAX_LOG_BYTES = 2**20


def configure_logging(path: Path) -> None:
    handler = RotatingFileHandler(path, maxBytes=MAX_LOG_BYTES, backupCount=1, encoding="utf-8", delay=True)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s", handlers=[handler])
    logging.getLogger("server").setLevel(logging.INFO)
    logging.captureWarnings(True)
    # A full disk must not make each log call raise another error.
    logging.raiseExceptions = False
