"""The Find Form component."""

from ghpython.ports import Component, Port, build_option_port, build_quantity_port
from ghpython.registry.analysis import COLOR_CONSTANTS
from ghpython.registry.common import DOCUMENT_UNITS, RUN, WEB
from ghpython.registry.web import PANEL_TITLE, PER_CURVE_HELP
from webcore.parameters.form_finding import FormFinding

FIND_FORM = Component(
    "Find Form",
    "components/find_form",
    PANEL_TITLE,
    "Moves one web's free nodes to the shape in which each rope has its target, and sets its rest lengths.",
    inputs=(
        WEB,
        build_quantity_port(
            "prestress",
            f"The target force. {PER_CURVE_HELP} 0 leaves a curve unset. Default: the web's pretension.",
            "force",
            "list",
        ),
        Port(
            "force_density",
            f"The target force per length, instead of a force. {PER_CURVE_HELP} 0 leaves a curve unset.",
            access="list",
            unit="N/m, or text with a unit",
        ),
        build_option_port(FormFinding, "self_weight"),
        RUN,
    ),
    outputs=(
        Port("form", "The prestressed web, for Simulate, Bake or Export."),
        Port("shape", "A line for each thread.", unit=DOCUMENT_UNITS),
        Port("colours", "A colour for each line, by its tension, for Custom Preview."),
        Port("tension", "Simulated, for each line. A strut in compression is negative.", unit="N"),
        Port("report", "The range of tension, and the ropes along which it varies."),
    ),
    whole_trees=True,
    constants=COLOR_CONSTANTS,
)
