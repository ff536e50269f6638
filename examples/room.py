"""From ten anchor points to a web that can be built. The steps of docs/tutorials/room.md.

python examples/room.py DIRECTORY
"""

import shlex
import shutil
import sys
from contextlib import chdir
from pathlib import Path

from webcore.cli.main import run_command

STEPS = (
    "generate installation --anchors room_points.3dm --keep-clear -1m 2.3m -1m 9m 3.7m 2.2m"
    " --material nylon --diameter 2mm --threads 2000 --max-reaction 500N --out room.3dm",
    "simulate room.3dm --test load --load 1kg --at 4m 3m 3m",
)

if __name__ == "__main__":
    directory = Path(sys.argv[1] if len(sys.argv) > 1 else "room")
    directory.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("room_points.3dm"), directory)
    with chdir(directory):
        for step in STEPS:
            print(f"\n$ webcore {step}", flush=True)
            if status := run_command(shlex.split(step)):
                sys.exit(status)
