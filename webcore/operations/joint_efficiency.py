"""Joint efficiency by layer."""

from collections.abc import Sequence

import numpy as np

from webcore.errors import InputError
from webcore.io.layers import select_by_layer
from webcore.operations.reading import ImportResult


def resolve_layer_joint_efficiency(
    import_result: ImportResult, layer_efficiencies: Sequence[tuple[str, float]]
) -> tuple[float, ...]:
    """Convert pairs of a layer and its joint efficiency to `Simulation.curve_joint_efficiency`."""
    web, stated = import_result.web, import_result.build_result.targets
    by_source = np.zeros(len(stated.layer))
    for curves, efficiency in select_by_layer(stated.layer, layer_efficiencies, import_result.name):
        by_source[curves] = efficiency
    by_thread, by_curve = by_source[stated.source_curve], np.zeros(web.curve.max() + 1)
    by_curve[web.curve] = by_thread
    for curve in web.curve[by_curve[web.curve] != by_thread][:1]:
        raise InputError(
            f"Curve {curve} of {import_result.name} is on layers with different joint efficiencies.",
            "layer_joint_efficiency",
        )
    return tuple(by_curve.tolist())
