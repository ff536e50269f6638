"""Modules loaded and kernels compiled before the first request."""

from webcore.devices import select_torch_device
from webcore.operations import prediction, simulation
from webcore.operations.reading import web_from_curves
from webcore.parameters.reading import Curves


def _warm_up_cleaning() -> object:
    crossing_curves = Curves(curves=[[(-1, 0, 0), (1, 0, 0)], [(0, -1, 0), (0, 1, 0)]], units="m")
    return web_from_curves(crossing_curves).info


def detect_device() -> str:
    return select_torch_device().type


WARM_UP_STEPS = (
    ("simulator", simulation.warm_up),
    ("cleaning of drawings", _warm_up_cleaning),
    ("default model", prediction.warm_up),
)
