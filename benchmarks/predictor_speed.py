"""Times a prediction, features included, against the simulator and LAMMPS. One thread each.

python benchmarks/predictor_speed.py
"""

from lammps import measure_median_seconds, read_reference_web, run_lammps

from webcore.generators.tangles import tangle
from webcore.mechanics.strain_test import run_strain_test
from webcore.operations.prediction import predict
from webcore.parameters.prediction import Prediction

MAX_LAMMPS_THREAD_COUNT = 2000


def main() -> None:
    webs = {f"tangle_{size}": read_reference_web(size) for size in ("small", "medium", "large")}
    webs |= {
        f"tangle, {thread_count:,}": tangle(thread_count, 11) for thread_count in (300, 1500, 3000, 15_000)
    }
    print(
        "| Web | Threads | Prediction, ms | Times the simulator's speed | Times LAMMPS's |\n"
        + "|---" * 5
        + "|"
    )
    for name, web in webs.items():
        seconds = measure_median_seconds(lambda web: predict([web], Prediction(hand_over=False)), web, 15)
        is_small = len(web.threads) <= MAX_LAMMPS_THREAD_COUNT
        simulator_speedup = measure_median_seconds(run_strain_test, web, 5 if is_small else 1) / seconds
        lammps_speedup = f"{run_lammps(web).seconds / seconds:,.0f}" if is_small else ""
        print(
            f"| {name} | {len(web.threads):,} | {seconds * 1e3:.2f} "
            f"| {simulator_speedup:.1f} | {lammps_speedup} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
