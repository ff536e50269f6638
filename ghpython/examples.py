"""The example definitions."""

from ghpython.builtin_objects import LEGEND, PREVIEW, Button, Display, Slider, TextPanel, ValueList
from ghpython.containers import ScriptFormat
from ghpython.definition import Definition, PlacedComponent
from ghpython.ports import Component, Port
from ghpython.registry import analysis, design, form_finding, output, setup, web
from ghpython.registry.common import DOCUMENT_UNITS

_DRAWING_OUTPUTS = (
    Port("curves", "The threads.", unit=DOCUMENT_UNITS),
    Port("anchors", "Where they are tied.", unit=DOCUMENT_UNITS),
)
_SAMPLE_HELP = "A sample drawing. Wire your own curves in its place."

ORB = Component(
    "Sample Orb",
    "samples/orb",
    "",
    _SAMPLE_HELP,
    inputs=(
        Port("spokes", "How many spokes.", "int", required=True),
        Port("rings", "How many rings.", "int", required=True),
        Port("radius", "To the anchors.", "float", unit="mm", required=True),
    ),
    outputs=_DRAWING_OUTPUTS,
)

NET = Component(
    "Sample Net",
    "samples/net",
    "",
    _SAMPLE_HELP,
    inputs=(
        Port("span", "The side of the square.", "float", unit="m", required=True),
        Port("ropes", "How many run each way.", "int", required=True),
        Port("person", "What stands on it.", "float", unit="kg", required=True),
    ),
    outputs=(
        *_DRAWING_OUTPUTS,
        Port("middle", "Where the person stands.", unit=DOCUMENT_UNITS),
        Port("weight", "Their weight, as a vector.", unit="N"),
        Port("force", "Its size.", unit="N"),
    ),
)

HYPAR = Component(
    "Sample Hypar",
    "samples/hypar",
    "",
    _SAMPLE_HELP,
    inputs=(
        Port("span", "The side of the square.", "float", unit="m", required=True),
        Port("rise", "From the low corners to the high ones.", "float", unit="m", required=True),
        Port("ropes", "How many run each way, between the edge cables.", "int", required=True),
        Port("mesh_force", "The target of those ropes.", "float", unit="kN", required=True),
        Port("edge_force", "The target of the edge cables.", "float", unit="kN", required=True),
    ),
    outputs=(
        *_DRAWING_OUTPUTS,
        Port("diameter", "Of each curve."),
        Port("prestress", "The target of each curve.", unit="N"),
    ),
)


def _create_definition(
    name: str, description: str, script_format: ScriptFormat, title: str, note: str
) -> Definition:
    definition = Definition(name, description, script_format)
    definition.add_stage(
        title, f"{note} The Server component starts Webcore by itself; wait until it says Ready."
    )
    definition.add_component(setup.SERVER, start=Button())
    return definition


def _add_tangle(definition: Definition, thread_count: int) -> PlacedComponent:
    return definition.add_component(
        web.GENERATE,
        family=ValueList(("tangle", "tent", "orb", "sheet", "lattice"), "tangle"),
        threads=Slider(100, thread_count, 2000),
        seed=Slider(0, 1, 100),
    )


def build_prediction_example(script_format: ScriptFormat) -> Definition:
    definition = _create_definition(
        "1-predict-a-drawing",
        "Curves in, strength and toughness out.",
        script_format,
        "1 Draw",
        "Move the sliders, or wire your own curves in place of the sample.",
    )
    orb = definition.add_component(
        ORB, spokes=Slider(5, 16, 40), rings=Slider(2, 10, 30), radius=Slider(20, 100, 500)
    )
    definition.add_stage(
        "2 Make a web",
        "Web joins the curves where they cross. With no diameter or material it assumes spider silk. "
        "Check shows where a drawing is not joined up.",
    )
    web_component = definition.add_component(web.WEB, curves=orb["curves"], anchors=orb["anchors"])
    definition.add_component(web.CHECK, curves=orb["curves"], anchors=orb["anchors"])
    definition.add_stage(
        "3 Predict", "The label says whether a model or the simulator answered, and what was assumed."
    )
    prediction = definition.add_component(analysis.PREDICT, web=web_component["web"])
    definition.add_stage(
        "4 Read",
        "A flat web's strength is a force on each metre of its width. To search with Galapagos, set "
        "Predict's wait to True and use strength as the fitness.",
    )
    definition.add_output_panel("Metrics", prediction["report"], 14)
    return definition


def build_tear_example(script_format: ScriptFormat) -> Definition:
    definition = _create_definition(
        "2-watch-a-web-tear",
        "A slider stretches a web until it fails.",
        script_format,
        "1 Choose a web",
        "It is 76 mm wide, at the origin: zoom in on it.",
    )
    tangle = _add_tangle(definition, 400)
    test = definition.add_component(analysis.TEST, kind=ValueList(("stretch", "grip", "shear"), "stretch"))
    definition.add_stage(
        "2 Stretch it",
        "Move the strain slider. The tear is simulated once, and each move shows another moment of it.",
    )
    state = definition.add_component(
        analysis.INSPECT, hidden=True, web=tangle["web"], test=test["test"], strain=Slider(0, 0.8, 3, 2)
    )
    definition.add_stage(
        "3 Look",
        "Red threads carry the most. The stress-strain curve lies beside the web, with a point at this "
        "strain.",
    )
    definition.add_display(PREVIEW, state["shape"], state["colours"])
    definition.add_display(LEGEND, state["swatches"], state["legend"])
    definition.add_display(Display("Curve", "chart"), state["chart"])
    definition.add_display(Display("Point", "marker"), state["marker"])
    definition.add_output_panel("Now", state["report"], 5)
    return definition


def build_optimization_example(script_format: ScriptFormat) -> Definition:
    definition = _create_definition(
        "3-optimise-and-bake",
        "Stronger designs of the same mass, baked to layers.",
        script_format,
        "1 Choose a web",
        "Any web will do in place of this one.",
    )
    tangle = _add_tangle(definition, 200)
    constraints = definition.add_component(design.CONSTRAINTS, max_degree=Slider(3, 5, 8))
    definition.add_stage(
        "2 Search",
        "Press start. The canvas stays responsive, and the front fills in as the search runs. Stop keeps the "
        "best so far. A search is found again when this file is reopened.",
    )
    search = definition.add_component(
        design.OPTIMIZE,
        web=tangle["web"],
        start=Button(),
        stop=Button(),
        constraints=constraints["constraints"],
        time_budget=TextPanel("1 min"),
    )
    definition.add_stage(
        "3 Pick", "Choose a design by its number in the panel. Unwire the slider to take them all."
    )
    selection = definition.add_component(design.PICK_DESIGN, search=search["search"], index=Slider(0, 0, 7))
    definition.add_output_panel("The front", search["report"], 20)
    definition.add_stage(
        "4 Bake",
        "Each design gets a layer under Webcore, with its metrics in user text. One Undo takes it back.",
    )
    definition.add_component(output.BAKE, web=selection["web"], bake=Button())
    definition.add_component(web.DECONSTRUCT, web=selection["web"])
    return definition


def build_nylon_net_example(script_format: ScriptFormat) -> Definition:
    definition = _create_definition(
        "4-size-a-nylon-net",
        "Will it hold, how far does it sag, and what is lighter?",
        script_format,
        "1 Draw",
        "A net with a person in the middle, at true size in any document unit.",
    )
    net = definition.add_component(
        NET, span=Slider(2, 6, 12, 1), ropes=Slider(3, 11, 29), person=Slider(20, 150, 400)
    )
    nylon = definition.add_component(setup.MATERIAL, name=ValueList(("nylon", "dyneema", "steel"), "nylon"))
    definition.add_stage(
        "2 Rope and load",
        "The built-in nylon is indicative. Before you build, give Material the values from your rope's data "
        "sheet.",
    )
    sizes = [f"{size} mm" for size in (6, 8, 10, 12, 14, 16)]
    web_component = definition.add_component(
        web.WEB,
        curves=net["curves"],
        anchors=net["anchors"],
        diameter=ValueList(sizes, "16 mm"),
        material=nylon["material"],
        pretension=TextPanel("1%"),
    )
    test = definition.add_component(analysis.TEST, points=net["middle"], vectors=net["weight"])
    definition.add_stage(
        "3 Will it hold?",
        "Under a safety factor of 1 it fails. Knots are taken to keep half a rope's strength. The load is "
        "static: a jump gives several times more.",
    )
    result = definition.add_component(
        analysis.SIMULATE, hidden=True, web=web_component["web"], test=test["test"]
    )
    definition.add_stage("4 Look", "The net under load. Red ropes are at their limit.")
    definition.add_display(PREVIEW, result["shape"], result["colours"])
    definition.add_output_panel("As drawn", result["report"], 10)
    definition.add_stage(
        "5 What it must do",
        "A lighter net must hold the person wherever they stand, so this test moves the load along every "
        "rope.",
        below=2,
    )
    moving_load_test = definition.add_component(analysis.TEST, moving_load=net["force"])
    constraints = definition.add_component(
        design.CONSTRAINTS,
        stock=TextPanel("8mm 10mm 12mm 14mm 16mm"),
        min_safety_factor=Slider(1, 5, 10, 1),
        max_sag=TextPanel("0.8 m"),
    )
    definition.add_stage(
        "6 Find a lighter net",
        "Press start for the lightest net in stock diameters that keeps the safety factor and the sag.",
    )
    search = definition.add_component(
        design.OPTIMIZE,
        web=web_component["web"],
        start=Button(),
        stop=Button(),
        test=moving_load_test["test"],
        constraints=constraints["constraints"],
        time_budget=TextPanel("30 s"),
    )
    definition.add_stage("7 Pick", "The lightest design comes first.")
    selection = definition.add_component(design.PICK_DESIGN, search=search["search"], index=Slider(0, 0, 7))
    definition.add_output_panel("Lighter", search["report"], 10)
    definition.add_stage(
        "8 Bake it, and list the ropes",
        "Save this definition, then press write: the cut list is written to a directory beside it.",
    )
    definition.add_component(output.BAKE, web=selection["web"], bake=Button())
    definition.add_component(
        output.EXPORT,
        web=selection["web"],
        write=Button(),
        folder=TextPanel("nylon-net"),
        file_format=TextPanel("cutlist"),
    )
    return definition


def build_roof_example(script_format: ScriptFormat) -> Definition:
    definition = _create_definition(
        "5-form-find-a-roof",
        "From a sketch to a prestressed roof, checked under snow, and its cut list.",
        script_format,
        "1 Sketch",
        "Straight lines will do: only their connections and anchors must be right.",
    )
    hypar = definition.add_component(
        HYPAR,
        hidden=True,
        span=Slider(4, 10, 20, 1),
        rise=Slider(1, 4, 8, 1),
        ropes=Slider(3, 9, 21),
        mesh_force=Slider(1, 5, 10, 1),
        edge_force=Slider(40, 100, 150),
    )
    definition.add_stage("2 Cables", "Steel wire rope, clamped where the curves cross.")
    sketch = definition.add_component(
        web.WEB,
        curves=hypar["curves"],
        anchors=hypar["anchors"],
        diameter=hypar["diameter"],
        material=TextPanel("steel"),
    )
    definition.add_stage("3 Find the form", "Move the sliders: a lower edge force gives deeper scallops.")
    form = definition.add_component(
        form_finding.FIND_FORM, hidden=True, web=sketch["web"], prestress=hypar["prestress"]
    )
    test = definition.add_component(
        analysis.TEST, pressure=TextPanel("0.75 kN/m2"), joint_efficiency=Slider(0.5, 0.9, 1, 2)
    )
    definition.add_stage("4 Look", "The form, coloured by its prestress.")
    definition.add_display(PREVIEW, form["shape"], form["colours"])
    definition.add_output_panel("Prestress", form["report"], 8)
    definition.add_stage("5 Snow", "The load test starts from the found form and its rest lengths.", below=4)
    result = definition.add_component(analysis.SIMULATE, hidden=True, web=form["form"], test=test["test"])
    definition.add_stage(
        "6 List the cables",
        "Save this definition, then press write: the unstressed lengths and clamp marks go beside it.",
    )
    definition.add_output_panel("Under snow", result["report"], 10)
    definition.add_component(
        output.EXPORT,
        web=form["form"],
        write=Button(),
        folder=TextPanel("roof"),
        file_format=TextPanel("cutlist"),
    )
    return definition


EXAMPLES = (
    build_prediction_example,
    build_tear_example,
    build_optimization_example,
    build_nylon_net_example,
    build_roof_example,
)
