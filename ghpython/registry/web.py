"""The Web panel."""

from ghpython.ports import Component, Port, build_option_port, get_field_help
from ghpython.registry import common
from ghpython.registry.common import DOCUMENT_UNITS, WEB_OUTPUT, WEB_REPORT
from webcore.materials import DEFAULT_DIAMETER
from webcore.parameters.generation import Generation
from webcore.parameters.reading import Curves, ReadOptions
from webcore.units import SI_PER_UNIT

PANEL_TITLE = "2 Web"
PER_CURVE_HELP = "One for all, or one for each curve."
DEFAULT_DIAMETER_HELP = f"Default: {DEFAULT_DIAMETER * 1e6:g} um, as spider silk."

WEB = Component(
    "Web",
    "components/web",
    PANEL_TITLE,
    "Makes a web from curves: ends within the document's tolerance are welded, and crossings are joined. "
    "Each branch of curves gives one web.",
    inputs=(
        Port(
            "curves",
            "The threads: lines, polylines or curves.",
            "curve",
            "tree",
            DOCUMENT_UNITS,
            required=True,
        ),
        Port(
            "anchors",
            f"{get_field_help(Curves, 'anchors')} Default: the loose ends.",
            "point",
            "tree",
            DOCUMENT_UNITS,
        ),
        Port(
            "diameter",
            f"{PER_CURVE_HELP} {DEFAULT_DIAMETER_HELP}",
            "none",
            "tree",
            f"{DOCUMENT_UNITS}, or text with a unit",
        ),
        Port("material", f"{common.MATERIAL.help} {PER_CURVE_HELP}", "str", "tree"),
        Port(
            "pretension",
            f"{get_field_help(Curves, 'pretension')} {PER_CURVE_HELP}",
            "none",
            "tree",
            "N, or text with a unit",
        ),
        Port("support", get_field_help(Curves, "anchor_surface"), "mesh", unit=DOCUMENT_UNITS),
        build_option_port(Curves, "anchor_rule"),
        build_option_port(Curves, "split_crossings"),
        Port("struts", f"{get_field_help(Curves, 'struts')} {PER_CURVE_HELP}", "bool", "tree"),
        Port(
            "wall_thickness",
            f"{get_field_help(Curves, 'wall_thickness')} {PER_CURVE_HELP}",
            "none",
            "tree",
            f"{DOCUMENT_UNITS}, or text with a unit",
        ),
    ),
    outputs=(WEB_OUTPUT, WEB_REPORT),
    whole_trees=True,
)

IMPORT = Component(
    "Import",
    "components/import_web",
    PANEL_TITLE,
    "Reads a web from a Rhino, DXF, OBJ or JSON file, or from tables in an Excel workbook or CSV files.",
    inputs=(
        Port(
            "files",
            "A file; a directory with nodes.csv and edges.csv; or a nodes file and an edges file. A relative "
            "path starts at the definition.",
            "str",
            "list",
            required=True,
        ),
        build_option_port(ReadOptions, "units"),
        build_option_port(ReadOptions, "layers"),
        Port("material", f"{get_field_help(ReadOptions, 'material')} From Material, or a name.", "str"),
        build_option_port(ReadOptions, "diameter"),
        build_option_port(ReadOptions, "anchor_points", "anchors"),
        build_option_port(ReadOptions, "anchor_rule"),
        build_option_port(ReadOptions, "up_axis"),
        build_option_port(ReadOptions, "strut_layers"),
        build_option_port(ReadOptions, "wall_thickness"),
    ),
    outputs=(WEB_OUTPUT, WEB_REPORT),
)

GENERATE = Component(
    "Generate",
    "components/generate",
    PANEL_TITLE,
    "Makes a web from a seed, with its anchors.",
    inputs=(
        *(build_option_port(Generation, field) for field in ("family", "threads", "seed", "size", "pattern")),
        common.MATERIAL,
        build_option_port(Generation, "diameter", help=f"Of every thread. {DEFAULT_DIAMETER_HELP}"),
    ),
    outputs=(WEB_OUTPUT, WEB_REPORT),
)

DECONSTRUCT = Component(
    "Deconstruct",
    "components/deconstruct",
    PANEL_TITLE,
    "Shows a web, and gives its parts.",
    inputs=(common.WEB,),
    outputs=(
        Port("lines", "A line for each thread.", unit=DOCUMENT_UNITS),
        Port("nodes", "Its nodes.", unit=DOCUMENT_UNITS),
        Port("anchors", "The nodes that are held.", unit=DOCUMENT_UNITS),
        Port("diameter", "Of each thread.", unit=DOCUMENT_UNITS),
        Port("rest_length", "Of each thread, with no tension in it.", unit=DOCUMENT_UNITS),
        Port("material", "The name of each thread's material."),
        Port("curve", "For each thread, the index of the curve that it came from."),
        Port("start", "For each thread, the index of its first node."),
        Port("end", "For each thread, the index of its second node."),
        Port("is_strut", "For each thread, whether it is a strut."),
    ),
)

CHECK = Component(
    "Check",
    "components/check",
    PANEL_TITLE,
    "Shows where a drawing or a web is not joined up. It needs no anchors.",
    inputs=(
        Port("curves", "A drawing to check.", "curve", "list", DOCUMENT_UNITS),
        Port(
            "anchors",
            "Its anchors, which are then not listed as loose ends.",
            "point",
            "list",
            DOCUMENT_UNITS,
        ),
        Port("web", "A web to check, in place of curves.", "str"),
    ),
    outputs=(
        Port("loose_ends", "Ends of threads that are not marked as anchors.", unit=DOCUMENT_UNITS),
        Port("near_misses", "A line across each gap where threads almost touch.", unit=DOCUMENT_UNITS),
        Port("pieces", "Lines of the pieces that are not joined to the largest.", unit=DOCUMENT_UNITS),
        Port("stray_anchors", "Anchor points that touch no thread.", unit=DOCUMENT_UNITS),
        WEB_REPORT,
    ),
    constants=(("meters_per_unit", tuple(SI_PER_UNIT["length"].items())),),
)

PANEL = (WEB, IMPORT, GENERATE, DECONSTRUCT, CHECK)
