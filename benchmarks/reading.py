"""Time to read, clean and describe loose segments, and the start-up time of `webcore info`.

    python benchmarks/reading.py [--segments 100000 1000000] [--formats csv 3dm] [--shapes tangle grid]

Each case runs in a new process, with the libraries loaded first. Times are CPU seconds.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil
from scipy.spatial import cKDTree

from webcore.arrays import Floats

SegmentGenerator = Callable[[int, np.random.Generator], Floats]


def generate_tangle(count: int, rng: np.random.Generator) -> Floats:
    """Random points joined to their neighbours, with noise on every endpoint."""
    points = rng.uniform(0, 10 * (count / 1.8) ** (1 / 3), (int(count / 1.8), 3))
    neighbors = cKDTree(points).query(points, k=4)[1]
    pairs = np.unique(np.sort(np.column_stack([neighbors[:, 0].repeat(3), neighbors[:, 1:].ravel()])), axis=0)
    endpoints = points[pairs[:count]]
    return endpoints + rng.uniform(-2e-4, 2e-4, endpoints.shape)


def generate_grid(count: int, rng: np.random.Generator) -> Floats:
    """A cubic lattice at survey coordinates."""
    side = int(np.ceil((count / 3) ** (1 / 3)))
    starts = np.indices((side,) * 3).reshape(3, -1).T.repeat(3, axis=0)[:count]
    return 10.0 * np.stack([starts, starts + np.eye(3)[np.arange(count) % 3]], axis=1) + (5e8, 4e9, 0)


def generate_sticks(count: int, rng: np.random.Generator) -> Floats:
    """Random planar segments of mixed lengths, with about 0.5 crossings per segment."""
    midpoints = np.pad(rng.uniform(0, 12 * count**0.5, (count, 2)), ((0, 0), (0, 1)))
    angle, half_length = rng.uniform(0, np.pi, count), rng.lognormal(1.3, 0.8, count)
    half_vectors = half_length[:, None] * np.column_stack([np.cos(angle), np.sin(angle), np.zeros(count)])
    return np.stack([midpoints - half_vectors, midpoints + half_vectors], axis=1)


SHAPES: dict[str, SegmentGenerator] = {
    "tangle": generate_tangle,
    "grid": generate_grid,
    "sticks": generate_sticks,
}
FORMATS = ("csv", "3dm", "obj", "dxf", "json", "curves")


def write_segments(path: Path, endpoints: Floats) -> None:
    rows = endpoints.reshape(-1, 6).round(6).tolist()
    if path.suffix == ".3dm":
        import rhino3dm

        model = rhino3dm.File3dm()
        model.Layers.Add(rhino3dm.Layer())
        for row in rows:
            model.Objects.AddLine(rhino3dm.Point3d(*row[:3]), rhino3dm.Point3d(*row[3:]))
        model.Write(str(path), 7)
        return
    header, row_format, separator, footer = {
        ".csv": ("x1,y1,z1,x2,y2,z2\n", "{},{},{},{},{},{}\n", "", ""),
        ".obj": ("", "v {} {} {}\nv {} {} {}\nl -2 -1\n", "", ""),
        ".dxf": (
            "  0\nSECTION\n  2\nENTITIES\n",
            "  0\nLINE\n  8\nweb\n 10\n{}\n 20\n{}\n 30\n{}\n 11\n{}\n 21\n{}\n 31\n{}\n",
            "",
            "  0\nENDSEC\n  0\nEOF\n",
        ),
        ".json": (
            "[",
            '{{"dtype":"compas.geometry/Line","data":{{"start":[{},{},{}],"end":[{},{},{}]}}}}',
            ",",
            "]",
        ),
        ".curves": ('{"units":"mm","curves":[', "[[{},{},{}],[{},{},{}]]", ",", "]}"),
    }[path.suffix]
    path.write_text(
        header + separator.join(row_format.format(*row) for row in rows) + footer, encoding="utf-8"
    )


def measure_reading(path: Path, warmup_path: Path) -> dict[str, float]:
    from webcore.operations.reading import read_web, web_from_curves
    from webcore.parameters.reading import Curves

    for file in (warmup_path, path):
        start = time.process_time()
        if file.suffix == ".curves":
            imported = web_from_curves(Curves.model_validate_json(file.read_bytes()), purpose="describe")
        else:
            imported = read_web(file, purpose="describe")
        read_end_time = time.process_time()
        thread_count = imported.info.threads
    return {
        "read": read_end_time - start,
        "describe": time.process_time() - read_end_time,
        "threads": thread_count,
        "peak": get_peak_memory_bytes(),
    }


def get_peak_memory_bytes() -> int:
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    if sys.platform == "linux":
        # getrusage would report the parent's peak, which a new process inherits.
        status = Path("/proc/self/status").read_text(encoding="ascii")
        return 1024 * int(status.split("VmHWM:")[1].split()[0])
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure_startup(*arguments: str) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--segments", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--start-up", action="store_true", help="also time `webcore info` on a small web")
    parser.add_argument("--measure", type=Path, nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        print(json.dumps(measure_reading(*options.measure)))
        return
    with tempfile.TemporaryDirectory() as directory:
        for shape in options.shapes:
            for count in options.segments:
                endpoints = SHAPES[shape](count, np.random.default_rng(0))
                endpoints = endpoints[np.random.default_rng(1).permutation(len(endpoints))]
                for suffix in options.formats:
                    paths = Path(directory, f"web.{suffix}"), Path(directory, f"small.{suffix}")
                    write_segments(paths[0], endpoints)
                    write_segments(paths[1], endpoints[:100])
                    command = [sys.executable, __file__, "--measure", *map(str, paths)]
                    metrics = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
                    print(
                        f"{shape:7}{suffix:7}{len(endpoints):>10,} segments -> "
                        f"{metrics['threads']:>10,} threads: "
                        f"read and clean {metrics['read']:.2f} s, describe {metrics['describe']:.2f} s, "
                        f"peak {metrics['peak'] / 1e9:.2f} GB",
                        flush=True,
                    )
    if options.start_up:
        web = Path(__file__).parents[1] / "tests" / "reference" / "tangle_small"
        print(f"import pandas, scipy: {measure_startup('-c', 'import pandas, scipy'):.2f} s")
        print(f"webcore info: {measure_startup('-m', 'webcore', 'info', str(web)):.2f} s")


if __name__ == "__main__":
    main()
