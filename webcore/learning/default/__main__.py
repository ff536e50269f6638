"""Rebuilds the pretrained default predictor from seeds: python -m webcore.learning.default DIRECTORY."""

import argparse
import logging
import os
from pathlib import Path

from webcore.learning.default.build import (
    DEFAULT_EPOCH_COUNT,
    DEFAULT_SEED_COUNTS,
    SeedCounts,
    build_predictor,
)
from webcore.learning.default.predictor import PRETRAINED_STEM

logger = logging.getLogger(__name__)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="the label cache, from which a stopped run resumes")
    parser.add_argument(
        "--out", type=Path, default=PRETRAINED_STEM, help="the model's path, without a suffix"
    )
    for name, seed_count in DEFAULT_SEED_COUNTS._asdict().items():
        parser.add_argument(f"--{name}", type=int, default=seed_count)
    parser.add_argument("--epochs", type=int, default=DEFAULT_EPOCH_COUNT)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    last_line = ""

    def log_progress(stage: str, done: float, total: float) -> None:
        nonlocal last_line
        line = f"{stage}: {int(50 * done / total) * 2} %"
        if line != last_line:
            last_line = line
            logger.info(line)

    predictor = build_predictor(
        options.directory,
        SeedCounts(options.parents, options.scans, options.ascents),
        options.epochs,
        worker_count=options.threads,
        progress=log_progress,
    )
    predictor.save(options.out)
    logger.info("Wrote %s.safetensors and its card.", options.out)


if __name__ == "__main__":
    main()
