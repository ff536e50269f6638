"""Ten modes of the prestressed hypar, against OpenSees in the same run. Times are the best CPU seconds.

    python benchmarks/modal.py [--peers ../shared/peers]

Both programs solve the static state first, and both times include it. For a fair peer, set LD_PRELOAD to an
OpenBLAS.
"""

import argparse
import importlib
import sys
import time
from pathlib import Path

import numpy as np

from webcore.materials import Material
from webcore.mechanics.modal import find_modes
from webcore.parameters.modal import ModalAnalysis
from webcore.web import Web

DIAMETER = 0.01
AREA = np.pi / 4 * DIAMETER**2
REPEAT_COUNT = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--peers", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "peers"
    )
    sys.path.append(str(parser.parse_args().peers))
    peer, nets = importlib.import_module("opensees_peer"), importlib.import_module("timing_nets")
    print("| Threads | OpenSees, s | Its modes alone, s | Webcore, s | Times faster | Largest difference |")
    print("|---" * 6 + "|")
    for cell_count in (23, 71):
        model = nets.build_net(cell_count, 1.0) | {"mode_count": 10}
        model["loads"] = [[0, 0, 0]] * len(model["nodes"])
        density = model["node_mass"][0] / (2 * AREA * np.mean(model["rest_length"]))
        stress = 0.02 * model["axial_stiffness"][0] / AREA
        web = Web.build(
            model["nodes"],
            model["edges"],
            anchors=model["fixed"],
            diameter=DIAMETER,
            rest_length=model["rest_length"],
            materials=(Material(name="cable", strain=(0, 0.02), stress=(0, stress), density=density),),
        )
        end_mass = np.repeat(web.thread_mass / 2, 2)
        model["node_mass"] = np.bincount(web.threads.ravel(), end_mass).tolist()
        runs = [peer.solve_model(model) for _ in range(REPEAT_COUNT)]
        peer_seconds = min(run["solve_seconds"] + run["mode_seconds"] for run in runs)
        mode_seconds, times = min(run["mode_seconds"] for run in runs), []
        for _ in range(REPEAT_COUNT + 1):
            start_time = time.process_time()
            modes = find_modes(web, ModalAnalysis(self_weight=False))
            times.append(time.process_time() - start_time)
        difference = np.abs(modes.frequencies / runs[0]["frequencies"] - 1).max()
        print(
            f"| {len(web.threads):,} | {peer_seconds:.3g} | {mode_seconds:.3g} | {min(times):.3g} "
            f"| {peer_seconds / min(times):.1f} | {difference:.2%} |"
        )


if __name__ == "__main__":
    main()
