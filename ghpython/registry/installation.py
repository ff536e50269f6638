"""The Installation component."""

from ghpython.ports import Component, Port, build_option_port, get_field_help
from ghpython.registry.analysis import COLOR_CONSTANTS
from ghpython.registry.common import DOCUMENT_UNITS, RUN
from ghpython.registry.design import CONVEX_HULL_HELP
from ghpython.registry.web import PANEL_TITLE
from webcore.parameters.installation import Installation

_FIELDS = "diameter threads length max_reaction min_safety_factor clearance anchor_count seed"

INSTALLATION = Component(
    "Installation",
    "components/installation",
    PANEL_TITLE,
    "Fills a room with a taut web, from the points or surfaces at which it may be anchored.",
    inputs=(
        build_option_port(Installation, "anchor_points", "anchors"),
        Port("surface", "A mesh, anywhere on which the web may be anchored.", "mesh", unit=DOCUMENT_UNITS),
        Port(
            "fill",
            f"{get_field_help(Installation, 'fill')} A mesh counts as its convex hull.",
            "mesh",
            unit=DOCUMENT_UNITS,
        ),
        Port(
            "keep_clear",
            f"{get_field_help(Installation, 'keep_clear')} {CONVEX_HULL_HELP}",
            "mesh",
            "list",
            DOCUMENT_UNITS,
        ),
        Port("like", "A scanned web, from Import, whose statistics are copied.", "str"),
        Port("material", "From Material, or the name of a built-in material. Default: nylon.", "str"),
        *(build_option_port(Installation, field) for field in _FIELDS.split()),
        RUN,
    ),
    outputs=(
        Port("web", "The prestressed web, for Simulate, Bake or Export, which writes its cut list."),
        Port("shape", "A line for each thread, in the order of assembly.", unit=DOCUMENT_UNITS),
        Port("colours", "A colour for each line, by its tension, for Custom Preview."),
        Port("tension", "Simulated under self-weight, for each line.", unit="N"),
        Port("schedule", "Each anchor's position, simulated force and ropes, as lines of CSV."),
        Port("assembly", "What each rope is tied to, in the order of assembly, as lines of CSV."),
        Port("report", "The filled volume, the largest anchor force and the safety factor."),
    ),
    whole_trees=True,
    constants=COLOR_CONSTANTS,
)
