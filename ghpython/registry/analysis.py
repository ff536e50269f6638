"""The Analyse panel."""

from dataclasses import replace

from ghpython.ports import Component, Port, build_option_port, build_quantity_port, get_field_help
from ghpython.registry import common
from ghpython.registry.common import DOCUMENT_UNITS, RUN, WEB, WEBS
from ghpython.registry.impact import build_impact_component
from webcore.io.colors import COLOR_RAMP, HIGHLIGHT_COLOR
from webcore.parameters.prediction import Prediction
from webcore.parameters.simulation import AreaLoad, Inspection, LoadCase, PointLoad, Simulation

PANEL_TITLE = "3 Analyse"
STRESS_UNIT = "Pa, or N/m for a flat web"
COLOR_CONSTANTS = (("ramp", COLOR_RAMP),)

WAIT = Port(
    "wait",
    "Block the canvas until the result is ready, as Galapagos and Wallacei need. Escape stops it.",
    "bool",
    default=False,
)
METRIC_PORTS = (
    Port("strength", "The peak stress, as a mean over the tested axes.", unit=STRESS_UNIT),
    Port("toughness", "The area under the stress-strain curve.", unit="J/m3, or J/m2 for a flat web"),
    Port("ductility", "Twice the toughness over the strength.", unit="ratio"),
    Port("mass", "Of all threads.", unit="kg"),
    Port(
        "sag", "Load test: the farthest that a point of a thread moves along the load.", unit=DOCUMENT_UNITS
    ),
    Port(
        "safety_factor",
        "Load test: under 1, the web fails. 0 if it does not keep the structure that was drawn.",
        unit="ratio",
    ),
)
REPORT = Port(
    "report", "The metrics with their units, and the material, diameter and anchors that they assume."
)

TEST = Component(
    "Test",
    "components/test",
    PANEL_TITLE,
    "Chooses a test: stretch, grip, shear, or load cases and their combinations.",
    inputs=(
        replace(
            build_option_port(Simulation, "test", "kind"),
            help=f"{get_field_help(Simulation, 'test')} Default: load if any load is wired, or else stretch.",
        ),
        Port(
            "points",
            "Where loads hang. Each acts on the nearest point of a thread.",
            "point",
            "list",
            DOCUMENT_UNITS,
            measure="point",
        ),
        Port("vectors", "The force at each point, or one for all.", "vector", "list", "N"),
        build_quantity_port(
            "pressure",
            f"{get_field_help(AreaLoad, 'pressure')} It acts downward, within the web's outline.",
            "pressure",
        ),
        build_quantity_port(
            "moving_load",
            "A downward force, such as 150kg, that may stand on any point of any thread. Each thread and "
            "anchor is reported at its own worst position.",
            "force",
        ),
        *(
            build_option_port(Simulation, field)
            for field in ("self_weight", "joint_efficiency", "push_to_failure", "accuracy")
        ),
        build_quantity_port(
            "normal_pressure",
            "A pressure normal to the deformed surface, such as wind. Positive acts on the upper side, and "
            "negative is suction.",
            "pressure",
        ),
        build_quantity_port("footprint", get_field_help(PointLoad, "footprint"), "length"),
        Port("name", "The name of this load case. A case that is combined needs one.", "str"),
        Port("cases", "From other Test components: their load cases are solved too.", "str", "tree"),
        Port(
            "combination",
            "Lines of a factor and the name of one of those cases, such as 1.5 snow. Their factored loads "
            "are added to this case's, and solved together.",
            "str",
            "list",
        ),
        Port("self_weight_factor", f"{get_field_help(LoadCase, 'self_weight_factor')} Default: 1.", "float"),
        build_option_port(Simulation, "curve_joint_efficiency"),
    ),
    outputs=(Port("test", "The test, for Predict, Simulate, Inspect or Optimize."),),
)

PREDICT = Component(
    "Predict",
    "components/predict",
    PANEL_TITLE,
    "Estimates strength and toughness quickly. A web or a test outside the model's domain is simulated.",
    inputs=(
        WEBS,
        common.TEST,
        build_option_port(Prediction, "model"),
        build_option_port(Prediction, "per_thread", "per_curve", "Also give first_to_break."),
        WAIT,
        RUN,
    ),
    outputs=(
        *METRIC_PORTS,
        Port(
            "first_to_break",
            "For each curve, the highest probability that one of its threads is among the first to break.",
            unit="0 to 1",
        ),
        Port("source", "predicted or simulated."),
        REPORT,
    ),
    whole_trees=True,
)

SIMULATE = Component(
    "Simulate",
    "components/simulate",
    PANEL_TITLE,
    "Tests webs in the simulator. A long run shows its progress, and is found again after the definition "
    "is reopened.",
    inputs=(
        WEBS,
        common.TEST,
        Port(
            "details", "Also give the outputs for curves and anchors. Off is quicker.", "bool", default=True
        ),
        WAIT,
        RUN,
    ),
    outputs=(
        Port(
            "shape",
            "Load test: each thread under the least safe loading, as a line, or a polyline where it sags.",
            unit=DOCUMENT_UNITS,
        ),
        Port(
            "colours",
            "Load test: a colour for each thread in that shape, from blue when slack to red at a utilisation "
            "of 1. Magenta marks the threads that make the verdict not_as_drawn.",
        ),
        *METRIC_PORTS,
        Port("stiffness", "The secant stiffness; under shear, the shear modulus.", unit=STRESS_UNIT),
        Port("verdict", "Load test: within_capacity, overloaded, not_as_drawn, or unstable."),
        Port(
            "first_break_load",
            "If pushed to failure: the load at which the first thread fails at a joint.",
            unit="N",
        ),
        Port("first_break_energy", "The work of the load up to that break.", unit="J"),
        Port("breaking_load", "The peak load of the whole push, which may come after breaks.", unit="N"),
        Port(
            "load_points",
            "Load test: where in the shape the point loads act, then the moving load's governing position.",
            unit=DOCUMENT_UNITS,
        ),
        Port("utilisation", "For each curve, its worst tension over what it can carry.", unit="ratio"),
        Port("tension", "For each curve, its worst tension under the loads, or at the peak force.", unit="N"),
        Port("supports", "The anchors that carry load.", unit=DOCUMENT_UNITS),
        Port(
            "reactions",
            "The force of each support on the web under the loads, or at the weakest axis's peak. Under "
            "a moving load, each support's own largest.",
            unit="N",
        ),
        Port("weak_points", "The most stressed free nodes, worst first.", unit=DOCUMENT_UNITS),
        Port("tested", "The webs with their metrics, for Bake."),
        REPORT,
    ),
    whole_trees=True,
    constants=(*COLOR_CONSTANTS, ("highlight", HIGHLIGHT_COLOR)),
)

INSPECT = Component(
    "Inspect",
    "components/inspect_state",
    PANEL_TITLE,
    "Shows one web at one strain of its simulated tear. Move a slider to watch it fail.",
    inputs=(
        WEB,
        common.TEST,
        build_option_port(Inspection, "strain", unit="fraction"),
        build_option_port(Inspection, "axis"),
        RUN,
    ),
    outputs=(
        Port("shape", "A line for each thread that is intact.", unit=DOCUMENT_UNITS),
        Port("colours", "A colour for each line, by its tension, for Custom Preview."),
        Port("swatches", "The legend's colours, for Legend."),
        Port("legend", "The tension of each swatch."),
        Port("chart", "The stress-strain curve and its axes, drawn beside the web.", unit=DOCUMENT_UNITS),
        Port("marker", "This strain's position on the chart.", unit=DOCUMENT_UNITS),
        Port("broken", "The threads that have broken, in order, where they were drawn.", unit=DOCUMENT_UNITS),
        Port("tension", "In each line of the shape.", unit="N"),
        Port("curve", "For each line of the shape, the index of the curve that it came from."),
        Port("strains", "The points of the stress-strain curve.", unit="fraction"),
        Port("stresses", "The stress at each of them.", unit=STRESS_UNIT),
        Port("report", "The strain, stress and force, and how many threads have broken."),
    ),
    whole_trees=True,
    constants=COLOR_CONSTANTS,
)

PANEL = (TEST, PREDICT, SIMULATE, INSPECT, build_impact_component(PANEL_TITLE, WAIT))
