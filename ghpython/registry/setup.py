"""The Set-up panel."""

from ghpython.ports import Component, Port, build_button_port, build_option_port
from webcore.materials import BUILTIN_MATERIALS
from webcore.parameters.materials import DataSheet

PANEL_TITLE = "1 Set-up"

SERVER = Component(
    "Server",
    "components/server",
    PANEL_TITLE,
    "Starts the Webcore server and shows its state. Its address and token serve every Webcore component "
    "of the definition, with no wire.",
    inputs=(
        build_button_port("start", "Start a server that has stopped."),
        build_button_port("stop", "Stop the server. Searches resume when it next starts."),
        Port(
            "address",
            "host:port of the server, or a port on this machine. Default: the one on this machine.",
            "str",
        ),
        Port("token", "The token of a shared server. Text in a panel is saved with the definition.", "str"),
    ),
    outputs=(
        Port("ready", "True once the server takes requests."),
        Port("status", "Its version, its device, and the jobs that it is running."),
        Port("page", "The address of its page, for a browser."),
    ),
    whole_trees=True,
)

MATERIAL = Component(
    "Material",
    "components/material",
    PANEL_TITLE,
    "A built-in material, or a custom rope from four values on its data sheet.",
    inputs=(
        Port(
            "name",
            f"One of {', '.join(BUILTIN_MATERIALS)}; or a name for your rope. Default: dragline.",
            "str",
        ),
        build_option_port(DataSheet, "diameter"),
        build_option_port(DataSheet, "breaking_load"),
        build_option_port(DataSheet, "elongation", unit="a fraction, or text with %"),
        build_option_port(DataSheet, "mass_per_length"),
    ),
    outputs=(
        Port("material", "The material, for Web, Import or Generate."),
        Port("report", "Its strength, breaking strain and density, and where they come from."),
        Port("strain", "The strain at each point of its stress-strain curve.", unit="fraction"),
        Port("stress", "The stress at each point of its stress-strain curve.", unit="Pa"),
    ),
)

PANEL = (SERVER, MATERIAL)
