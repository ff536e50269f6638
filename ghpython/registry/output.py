"""The Output panel."""

from dataclasses import replace

from ghpython.ports import Component, Port, build_button_port, build_option_port
from ghpython.registry.common import RUN, WEBS
from webcore.parameters.export import Export

PANEL_TITLE = "5 Output"
DESIGNS = replace(WEBS, help="Webs or designs. Those from Pick Design and Simulate bring their metrics.")
NAMES = Port("names", "A name for each web. Default: the design's own, or Web.", "str", "list")

BAKE = Component(
    "Bake",
    "components/bake",
    PANEL_TITLE,
    "Bakes each web to a layer and a group of its own, with its metrics in user text, as one undo step. "
    "Baking again replaces only what this component baked under the same layer.",
    inputs=(
        DESIGNS,
        build_button_port("bake", "Bake once."),
        Port(
            "layer",
            "The layer above those of the webs. Change it to keep an earlier bake.",
            "str",
            default="Webcore",
        ),
        NAMES,
    ),
    outputs=(Port("layers", "The layers that hold the current webs."),),
    whole_trees=True,
)

EXPORT = Component(
    "Export",
    "components/export",
    PANEL_TITLE,
    "Writes webs as files: tables, drawings, a cut list, a solid for printing, or input for LAMMPS.",
    inputs=(
        replace(WEBS, help="Webs or designs."),
        build_button_port("write", "Write the files once."),
        Port("folder", "Where to write. A relative path starts at the definition.", "str", required=True),
        NAMES,
        build_option_port(Export, "format", "file_format", help="Default: csv. web is Webcore's own JSON."),
        *(
            build_option_port(Export, field)
            for field in (
                "to_units",
                "end_allowance",
                "stock_diameters",
                "join_lines",
                "print_size",
                "least_diameter",
                "support",
            )
        ),
        Port(
            "overwrite",
            "Also replace files that you wrote or edited, but never an imported one.",
            "bool",
            default=False,
        ),
        RUN,
    ),
    outputs=(Port("files", "The files that hold the current webs."),),
    whole_trees=True,
)

PANEL = (BAKE, EXPORT)
