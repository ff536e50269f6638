"""The Impact component."""

from ghpython.ports import Component, Port, build_option_port, get_field_help
from ghpython.registry.common import DOCUMENT_UNITS, RUN, WEB
from webcore.io.colors import COLOR_RAMP
from webcore.parameters.impact import Impact


def build_impact_component(panel: str, wait: Port) -> Component:
    return Component(
        "Impact",
        "components/impact",
        panel,
        "Drops or throws a mass into one web. Move a slider on 'moment' to watch it, with no new simulation.",
        inputs=(
            WEB,
            *(build_option_port(Impact, field) for field in ("mass", "drop_height", "speed")),
            Port("direction", get_field_help(Impact, "direction"), "vector", unit="any length"),
            Port(
                "at", get_field_help(Impact, "at"), "point", unit=DOCUMENT_UNITS, option="at", measure="point"
            ),
            *(
                build_option_port(Impact, field)
                for field in (
                    "impactor_diameter",
                    "damping",
                    "air_drag",
                    "self_weight",
                    "joint_efficiency",
                    "accuracy",
                )
            ),
            Port(
                "moment",
                "The moment to show, from 0 at first contact to 1 at the end. Default: the peak deflection.",
                "float",
                unit="0 to 1",
            ),
            wait,
            RUN,
        ),
        outputs=(
            Port("shape", "A polyline for each thread that is intact at that moment.", unit=DOCUMENT_UNITS),
            Port("colours", "A colour for each polyline, from blue when slack to red at a utilisation of 1."),
            Port("impactor", "The impactor's centre at that moment.", unit=DOCUMENT_UNITS),
            Port("caught", "Whether the impactor was stopped and stayed on the web."),
            Port("outcome", "caught, broke_through, slipped_through, fell_off, or not_as_drawn."),
            Port("safety_factor", "Under 1, threads break. 0 unless the impactor is caught.", unit="ratio"),
            Port("peak_deflection", "The impactor's travel from first contact.", unit=DOCUMENT_UNITS),
            Port("clearance", "The free space that it needs beyond the web as drawn.", unit=DOCUMENT_UNITS),
            Port("peak_force", "On the impactor.", unit="N"),
            Port("peak_deceleration", "That force over its mass.", unit="m/s2"),
            Port(
                "position",
                "Where it was dropped; the worst point, if 'at' is not wired.",
                unit=DOCUMENT_UNITS,
            ),
            Port("utilisation", "For each curve, its peak tension over what it can carry.", unit="ratio"),
            Port("tension", "For each curve, its peak tension.", unit="N"),
            Port("broken", "The threads that break, in order, where they were drawn.", unit=DOCUMENT_UNITS),
            Port("supports", "The anchors.", unit=DOCUMENT_UNITS),
            Port("reactions", "The largest force of each support on the web.", unit="N"),
            Port("times", "The samples of the history, from first contact.", unit="s"),
            Port("deflections", "The deflection at each of them.", unit=DOCUMENT_UNITS),
            Port("forces", "The force on the impactor at each of them.", unit="N"),
            Port("report", "The outcome and the peaks with their units, and the moment that is shown."),
        ),
        whole_trees=True,
        constants=(("ramp", COLOR_RAMP),),
    )
