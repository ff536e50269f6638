"""From a generated orb web to a tougher one in TPU. The steps of docs/tutorials/printed-web.md.

python examples/printed_web.py DIRECTORY
"""

import shlex
import sys
from contextlib import chdir
from pathlib import Path

from webcore.cli.main import run_command

STEPS = (
    "generate orb --threads 200 --size 160mm --material tpu --diameter 1.2mm --out orb.3dm",
    "optimize orb.3dm --preset print --objectives toughness --evaluations 200 --out designs"
    " --min-point-load-ratio 0 --min-volume-ratio 0 --max-diameter-count 0 --max-opening-ratio 0",
    "simulate orb.3dm designs/design-01 --test grip",
    "convert designs/design-01 toughest.3mf --support plates",
)


def main(directory: Path, steps: tuple[str, ...] = STEPS) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    with chdir(directory):
        for step in steps:
            print(f"\n$ webcore {step}", flush=True)
            if status := run_command(shlex.split(step)):
                sys.exit(status)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "printed-web"))
