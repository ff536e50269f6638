"""Times each command on a small web and on one ten times as large. Linux only.

    python benchmarks/commands.py

The process time includes startup. The library time is the same command with its modules already imported.
"""

import io
import subprocess
import sys
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from webcore.cli.main import run_command

THREAD_COUNTS = (1_000, 10_000)
ROPE_OPTIONS = "--material nylon --diameter"
ROOM_CORNERS = " ".join(f"{x}m {y}m {z}m" for x in (0, 8) for y in (0, 6) for z in (0, 4))
COMMANDS = (
    "generate tangle --threads {size} --seed 77 --out web.3dm",
    "generate cable-net --pattern square --threads {size} --size 10m " + ROPE_OPTIONS + " 8mm --out net.3dm",
    "info web.3dm",
    "view web.3dm --no-show",
    "convert web.3dm web",
    "convert net.3dm cuts.csv --format cutlist",
    "convert net.3dm net.3mf --print-size 500mm",
    "predict web.3dm",
    "predict web.3dm --model pna",
    "simulate web.3dm",
    "simulate web.3dm --test grip",
    "simulate web.3dm --test shear",
    "simulate web.3dm --out results",
    "view web.3dm --no-show --test stretch",
    "simulate net.3dm --test load --area-load 0.5kN/m2",
    "simulate net.3dm --test load --load 150kg --region 2m 2m 0 3m 3m 0",
    "form-find net.3dm --force-density 2kN/m --out form.3dm",
    "modes form.3dm",
    "modes form.3dm --out modes",
    "impact form.3dm --mass 50kg --drop-height 1m --at 5m 5m 0",
    "impact form.3dm --mass 50kg --drop-height 1m --at 5m 5m 0 --out drop",
    "generate installation --anchor-points " + ROOM_CORNERS + " --threads {size} --out room.3dm",
)


def measure_process(*arguments: str) -> tuple[float, float]:
    """Return the duration in seconds and the peak memory in MB."""
    start_time = time.perf_counter()
    null_device = subprocess.DEVNULL
    process = subprocess.Popen([sys.executable, *arguments], stdout=null_device, stderr=null_device)
    peak_kilobytes = 0
    while process.poll() is None:
        peak_kilobytes = max(peak_kilobytes, _read_peak_kilobytes(process.pid))
        time.sleep(0.01)
    assert process.returncode == 0, arguments
    return time.perf_counter() - start_time, peak_kilobytes / 1e3


def _read_peak_kilobytes(pid: int) -> int:
    """Read VmHWM: a child's `ru_maxrss` starts at this process's size."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) for line in lines if line.startswith("VmHWM")), 0)


def measure_library(arguments: list[str]) -> float:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        start_time = time.perf_counter()
        assert run_command(arguments) == 0, arguments
        return time.perf_counter() - start_time


def main() -> None:
    for title, arguments in {
        "import pandas, scipy": ("-c", "import pandas, scipy.sparse, scipy.spatial"),
        "webcore --help": ("-m", "webcore", "--help"),
    }.items():
        print(f"{title}: {min(measure_process(*arguments)[0] for _ in range(5)):.2f} s")
    cells: dict[str, list[str]] = {command: [] for command in COMMANDS}
    for size in THREAD_COUNTS:
        with TemporaryDirectory() as directory, chdir(directory):
            for command in COMMANDS:
                arguments = command.format(size=size).split()
                if size == THREAD_COUNTS[0]:
                    measure_library(arguments)
                library_seconds = measure_library(arguments)
                process_seconds, peak_megabytes = measure_process("-m", "webcore", *arguments)
                cells[command] += [
                    f"{library_seconds:.2f} s",
                    f"{process_seconds:.1f} s",
                    f"{peak_megabytes:.0f} MB",
                ]
    columns = (f"{title}, {size:,}" for size in THREAD_COUNTS for title in ("Library", "Process", "Memory"))
    print(f"| Command | {' | '.join(columns)} |")
    for command, row in cells.items():
        print(f"| `{command}` | {' | '.join(row)} |")


if __name__ == "__main__":
    main()
