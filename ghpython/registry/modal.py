"""The Modes component."""

from ghpython.ports import Component, Port, build_option_port
from ghpython.registry.analysis import COLOR_CONSTANTS, PANEL_TITLE
from ghpython.registry.common import DOCUMENT_UNITS, RUN, WEB
from webcore.parameters.modal import ModalAnalysis

MODES = Component(
    "Modes",
    "components/modes",
    PANEL_TITLE,
    "Finds the natural frequencies of one prestressed web. Move a slider on 'phase' to watch a mode.",
    inputs=(
        WEB,
        build_option_port(ModalAnalysis, "count"),
        build_option_port(ModalAnalysis, "self_weight"),
        Port("mode", "The mode to show, from 1.", "int", default=1),
        Port("phase", "The time within one period, from 0 to 1.", "float", default=0.0, unit="fraction"),
        Port(
            "amplitude",
            "The largest displacement, over the web's longest side.",
            "float",
            default=0.08,
            unit="fraction",
        ),
        RUN,
    ),
    outputs=(
        Port("frequencies", "Simulated, ascending.", unit="Hz"),
        Port("shape", "The displaced web, as lines.", unit=DOCUMENT_UNITS),
        Port("colours", "A colour for each line, by its amplitude, for Custom Preview."),
        Port("curve", "For each line of the shape, the index of the curve that it came from."),
    ),
    whole_trees=True,
    constants=COLOR_CONSTANTS,
)
