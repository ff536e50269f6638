"""The Design panel."""

from ghpython.ports import Component, Port, build_button_port, build_option_port, get_field_help
from ghpython.registry.analysis import COLOR_CONSTANTS, WAIT
from ghpython.registry.common import DOCUMENT_UNITS, RUN, TEST, WEB, WEB_OUTPUT, WEB_REPORT
from webcore.parameters.constraints import Constraints
from webcore.parameters.optimization import DROP_FIELDS, DesignProposal, Optimization
from webcore.parameters.synthesis import CubeComposition, NodeAddition

PANEL_TITLE = "4 Design"
CONVEX_HULL_HELP = "Each counts as its convex hull."
CONSTRAINTS_INPUT = Port("constraints", "From Constraints. Default: no more than the original's mass.", "str")

ADD_NODES = Component(
    "Add Nodes",
    "components/add_nodes",
    PANEL_TITLE,
    "The paper's node addition: scatters new nodes, and links each to its neighbours.",
    inputs=(
        Port("original", WEB.help, "str", required=True),
        *(
            build_option_port(NodeAddition, field)
            for field in ("new_nodes", "extension", "nearest", "connectivity", "seed")
        ),
    ),
    outputs=(WEB_OUTPUT, WEB_REPORT),
)

COMPOSE_CUBES = Component(
    "Compose Cubes",
    "components/compose_cubes",
    PANEL_TITLE,
    "The paper's cube composition: stacks cubes of web, and links them across the seams.",
    inputs=(
        Port("first", "A cube of web. With no second, two cubes are cropped from it.", "str", required=True),
        Port("second", "Another cube of web.", "str"),
        *(
            build_option_port(CubeComposition, field)
            for field in ("stack", "reach", "share", "nearest", "connectivity", "seed")
        ),
    ),
    outputs=(WEB_OUTPUT, WEB_REPORT),
)

_CONSTRAINT_FIELDS = (
    "preset max_mass max_length stock min_diameter max_diameter min_thread_length max_thread_length "
    "max_degree max_move clearance whole_ropes min_grip_ratio min_safety_factor max_sag max_reaction"
)

CONSTRAINTS = Component(
    "Constraints",
    "components/constraints",
    PANEL_TITLE,
    "What every design of a search must respect.",
    inputs=(
        *(build_option_port(Constraints, field) for field in _CONSTRAINT_FIELDS.split()),
        build_option_port(Constraints, "locked_threads_at", "locked_threads"),
        build_option_port(Constraints, "locked_nodes_at", "locked_nodes"),
        Port(
            "stay_in",
            f"{get_field_help(Constraints, 'stay_in')} It counts as its convex hull.",
            "mesh",
            unit=DOCUMENT_UNITS,
        ),
        Port(
            "keep_clear",
            f"{get_field_help(Constraints, 'keep_clear')} {CONVEX_HULL_HELP}",
            "mesh",
            "list",
            DOCUMENT_UNITS,
        ),
        *(
            build_option_port(Constraints, field)
            for field in ("min_point_load_ratio", "min_volume_ratio", "max_diameter_count")
        ),
        *(build_option_port(Constraints, field) for field in DROP_FIELDS[:2]),
        Port(
            "drop_at",
            get_field_help(Constraints, "drop_at"),
            "point",
            unit=DOCUMENT_UNITS,
            option="drop_at",
            measure="point",
        ),
        *(build_option_port(Constraints, field) for field in DROP_FIELDS[3:]),
        build_option_port(Constraints, "max_opening_ratio"),
    ),
    outputs=(Port("constraints", "The constraints, for Optimize."),),
)

OPTIMIZE = Component(
    "Optimize",
    "components/optimize",
    PANEL_TITLE,
    "Searches for better designs without blocking the canvas. Every design shown is simulated. The same "
    "inputs find their search again, also after Rhino is closed.",
    inputs=(
        WEB,
        build_button_port("start", "Start the search, or resume one that was stopped."),
        build_button_port("stop", "Stop it, and keep the best so far."),
        TEST,
        CONSTRAINTS_INPUT,
        build_option_port(Optimization, "objectives"),
        build_option_port(Optimization, "time", "time_budget"),
        *(
            build_option_port(Optimization, field)
            for field in ("evaluations", "designs", "retests", "method", "edits", "seed")
        ),
    ),
    outputs=(
        Port("search", "The front so far, for Pick Design."),
        Port("report", "The original and each design, with their metrics."),
        Port(
            "figures",
            "A branch for each design, with a value for each objective.",
            unit="SI, as in the report",
        ),
        Port("gains", "The same, as multiples of the original's.", unit="ratio"),
        Port("progress", "How much of the present stage is done.", unit="0 to 1"),
        Port("page", "The address of the finished report, for a browser."),
    ),
    whole_trees=True,
)

PICK_DESIGN = Component(
    "Pick Design",
    "components/pick_design",
    PANEL_TITLE,
    "Takes designs from a search's front, also while it runs.",
    inputs=(
        Port("search", "From Optimize.", "str", required=True),
        Port("index", "Indices on the front, from 0, as in the report. Default: all.", "int", "list"),
    ),
    outputs=(
        Port("web", "The designs. Bake writes their names and metrics."),
        Port("name", "Their names."),
        Port("report", "Their simulated metrics."),
    ),
)

PROPOSE = Component(
    "Propose",
    "components/propose",
    PANEL_TITLE,
    "Redesigns one web in about ten simulations. Move a slider on 'balance'.",
    inputs=(
        WEB,
        build_option_port(DesignProposal, "balance"),
        CONSTRAINTS_INPUT,
        *(build_option_port(DesignProposal, field) for field in ("edits", "seed")),
        WAIT,
        RUN,
    ),
    outputs=(
        Port("design", "The design, as a web. Bake writes its metrics."),
        Port("shape", "Its threads, as lines.", unit=DOCUMENT_UNITS),
        Port("colours", "A colour for each line, by its diameter, for Custom Preview."),
        Port("gains", "Simulated strength and toughness, as multiples of the original's.", unit="ratio"),
        Port("report", "Its simulated metrics."),
    ),
    whole_trees=True,
    constants=COLOR_CONSTANTS,
)

PANEL = (ADD_NODES, COMPOSE_CUBES, CONSTRAINTS, OPTIMIZE, PICK_DESIGN, PROPOSE)
