"""Ports that several components share."""

from ghpython.ports import Port

WEB = Port("web", "A web, from Web, Import or Generate.", "str", required=True)
WEBS = Port(
    "web",
    "Webs, from Web, Import or Generate. A tree goes as one batch and keeps its paths.",
    "str",
    "tree",
    required=True,
)
TEST = Port("test", "From Test. Default: the stretch test.", "str")
MATERIAL = Port(
    "material", "From Material, or the name of a built-in material. Default: dragline silk.", "str"
)
RUN = Port("run", "Turn it off to cancel the work.", "bool", default=True)

WEB_OUTPUT = Port("web", "The web.")
WEB_REPORT = Port("report", "Its size and anchors, what was assumed, and what cleaning changed.")

DOCUMENT_UNITS = "document units"
