import numpy as np
import pytest
import rhino3dm
from rhino3dm import Point3d, Transform

from tests.io.webs import get_node_and_thread_counts, import_for_description
from webcore.errors import InputError
from webcore.operations.reading import import_web
from webcore.parameters.reading import ReadOptions


class ModelBuilder:
    def __init__(self, unit="Meters"):
        self.file = rhino3dm.File3dm()
        self.file.Settings.ModelUnitSystem = getattr(rhino3dm.UnitSystem, unit)
        self.add_layer("Default")

    def add_layer(self, name, parent=None, visible=True, **text):
        layer = rhino3dm.Layer()
        layer.Name, layer.IsVisible = name, visible
        if parent is not None:
            layer.ParentLayerId = self.file.Layers.FindIndex(parent).Id
        for key, value in text.items():
            layer.SetUserString(key, value)
        self.file.Layers.Add(layer)
        return len(self.file.Layers) - 1

    def add(self, shape, **attributes):
        self.file.Objects.Add(shape, create_attributes(**attributes))

    def add_block(self, *members):
        shapes, attributes = zip(*members, strict=True)
        name = f"block {len(self.file.InstanceDefinitions)}"
        index = self.file.InstanceDefinitions.Add(name, "", Point3d(0, 0, 0), shapes, attributes)
        return self.file.InstanceDefinitions.FindIndex(index).Id

    def to_bytes(self, version=7):
        options = rhino3dm.File3dmWriteOptions()
        options.Version = version
        return self.file.ToByteArray(options)

    def read(self, **options):
        return import_for_description({"model.3dm": self.to_bytes()}, **options)


def create_attributes(layer=0, visible=True, name="", **text):
    attributes = rhino3dm.ObjectAttributes()
    attributes.LayerIndex, attributes.Visible, attributes.Name = layer, visible, name
    for key, value in text.items():
        attributes.SetUserString(key, value)
    return attributes


def create_line(length=1.0, y=0.0):
    return rhino3dm.LineCurve(Point3d(0, y, 0), Point3d(length, y, 0))


def create_semicircle():
    return rhino3dm.ArcCurve(rhino3dm.Arc(Point3d(1, 0, 0), Point3d(2, 1, 0), Point3d(3, 0, 0)))


def create_polycurve():
    curve = rhino3dm.PolyCurve()
    curve.Append(create_line())
    curve.Append(create_semicircle())
    return curve


def create_square_mesh():
    mesh = rhino3dm.Mesh()
    for y, z in [(-1, -1), (2, -1), (2, 2), (-1, 2)]:
        mesh.Vertices.Add(0, y, z)
    mesh.Faces.AddFace(0, 1, 2, 3)
    return mesh


CORNERS = [Point3d(0, 0, 0), Point3d(3, 0, 0), Point3d(3, 4, 0)]
PARABOLA = [Point3d(-1, 1, 0), Point3d(0, -1, 0), Point3d(1, 1, 0)]


@pytest.mark.parametrize("version", [3, 4, 5, 6, 7, 8, 9])
@pytest.mark.parametrize(
    ("curve", "length"),
    [
        (lambda: rhino3dm.PolylineCurve(CORNERS), 7),
        (lambda: rhino3dm.NurbsCurve.Create(False, 1, CORNERS), 7),
        (create_semicircle, np.pi),
        (create_polycurve, 1 + np.pi),
        (lambda: create_polycurve().ToNurbsCurve(), 1 + np.pi),
        (lambda: rhino3dm.Circle(2).ToNurbsCurve(), 4 * np.pi),
        (lambda: rhino3dm.NurbsCurve.Create(False, 2, PARABOLA), 5**0.5 + np.arcsinh(2) / 2),
    ],
)
def test_rhino_reader_preserves_length_for_each_curve_type(curve, length, version):
    model = ModelBuilder("Inches")
    model.add(curve())
    imported = import_for_description({"model.3dm": model.to_bytes(version)})
    assert (imported.info.length, imported.info.units) == (pytest.approx(length, rel=1e-5), "in")
    assert imported.web.length == pytest.approx(length * 0.0254, rel=1e-5)


def test_rhino_reader_welds_within_model_tolerance():
    model = ModelBuilder()
    model.add(create_line())
    model.add(rhino3dm.LineCurve(Point3d(1.005, 0, 0), Point3d(1, 1, 0)))
    assert (model.read().info.nodes, model.read().info.near_miss_count) == (4, 1)
    assert model.read(tolerance="6mm").info.nodes == 3
    model.file.Settings.ModelAbsoluteTolerance = 0.01
    assert model.read().info.nodes == 3


@pytest.mark.parametrize(("unit", "expected"), [("Miles", ("m", 1609.344)), ("None", (None, 1))])
def test_rhino_reader_handles_miles_and_unitless_models(unit, expected):
    model = ModelBuilder(unit)
    model.add(create_line())
    assert (model.read().info.units, model.read().info.length) == pytest.approx(expected)


def test_rhino_reader_expands_nested_blocks_and_skips_hidden_members():
    model = ModelBuilder()
    hidden_layer = model.add_layer("Off", visible=False)
    inner = model.add_block(
        (create_line(), create_attributes()),
        (create_line(50, 1), create_attributes(hidden_layer)),
        (create_line(70, 2), create_attributes()),
    )
    # Adding a block shows its members again.
    list(model.file.Objects)[2].Attributes.Visible = False
    scaled_instance = rhino3dm.InstanceReferenceGeometry(inner, Transform.Scale(Point3d(0, 0, 0), 2))
    outer = model.add_block((scaled_instance, create_attributes()))
    transform = Transform.Multiply(Transform.Translation(5, 6, 7), Transform.Diagonal(3, 1, 1))
    model.add(rhino3dm.InstanceReferenceGeometry(outer, transform), diameter="4 mm")
    model.add(rhino3dm.InstanceReferenceGeometry(outer, Transform.Identity), layer=hidden_layer)
    web = model.read().web
    assert (web.nodes.tolist(), web.diameter.tolist()) == ([[5, 6, 7], [11, 6, 7]], [0.004])


def test_rhino_reader_rejects_oversized_blocks_before_expansion():
    model = ModelBuilder()
    block = model.add_block((create_line(), create_attributes()))
    for _ in range(12):
        block = model.add_block(
            *[(rhino3dm.InstanceReferenceGeometry(block, Transform.Identity), create_attributes())] * 10
        )
    model.add(rhino3dm.InstanceReferenceGeometry(block, Transform.Identity))
    with pytest.raises(InputError, match="limit"):
        model.read()


def create_layered_model():
    model = ModelBuilder()
    net = model.add_layer("Net", Material="nylon", Diameter="4mm")
    edge, old = model.add_layer("Edge", net), model.add_layer("Old", visible=False)
    model.add(create_line(1, 0), layer=net)
    model.add(create_line(2, 1), layer=edge, name="rim", **{"Diameter (mm)": "1,5", "MATERIAL": "Steel"})
    model.add(create_line(4, 2), layer=old)
    model.add(create_line(8, 3), layer=model.add_layer("Under", old))
    model.add(create_line(16, 4), layer=net, visible=False)
    return model


@pytest.mark.parametrize(
    ("layers", "length"), [((), 3), (["net"], 3), (["Edge"], 2), (["Net::E*"], 2), (["Old"], 12), (["*"], 3)]
)
def test_rhino_reader_selects_layers_by_pattern_and_visibility(layers, length):
    assert create_layered_model().read(layers=layers).info.length == length


def test_unknown_layer_error_lists_existing_layers():
    with pytest.raises(InputError, match=r"no layer 'Nett'.*Net::Edge"):
        create_layered_model().read(layers=["Nett"])


def test_property_precedence_is_option_then_object_then_layer():
    web = create_layered_model().read().web
    assert web.diameter.tolist() == [0.004, 0.0015]
    assert [web.materials[index].name for index in web.material] == ["nylon", "steel"]
    assert (web.curve_names, web.assumed) == (("", "rim"), frozenset())
    overridden_web = (
        create_layered_model()
        .read(diameter="3mm", layer_diameter=[("Edge", "9mm")], layer_material=[("Net", "pla")])
        .web
    )
    assert overridden_web.diameter == pytest.approx([0.003, 0.009])
    assert [material.name for material in overridden_web.materials] == ["pla"]


def test_import_rejects_partial_or_implausible_diameters():
    model = ModelBuilder()
    model.add(create_line(), diameter="4 mm")
    model.add(create_line(1, 1))
    with pytest.raises(InputError, match=r"no diameter for 1 of its 2 curves.*--default-diameter"):
        import_web({"model.3dm": model.to_bytes()})
    imported = import_web({"model.3dm": model.to_bytes()}, ReadOptions(default_diameter="2mm"))
    assert imported.web.diameter.tolist() == [0.004, 0.002]
    model = ModelBuilder()
    model.add(create_line(), diameter="12")
    with pytest.raises(InputError, match="12 m is more than the threads are long"):
        import_web({"model.3dm": model.to_bytes()})


def test_rhino_reader_anchors_at_points_and_surfaces():
    model = ModelBuilder()
    model.add(create_line())
    model.add(create_line(1, 1))
    model.add(rhino3dm.Point(Point3d(1, 1, 0)))
    model.add(create_square_mesh(), layer=model.add_layer("Wall"))
    point_anchored_web, wall_anchored_web = model.read().web, model.read(anchor_layers=["Wall"]).web
    assert point_anchored_web.nodes[point_anchored_web.anchors].tolist() == [[1, 1, 0]]
    assert wall_anchored_web.nodes[wall_anchored_web.anchors].tolist() == [[0, 0, 0], [0, 1, 0]]


def test_no_curves_error_lists_object_types():
    model = ModelBuilder()
    model.add(create_square_mesh())
    model.add(rhino3dm.Sphere(Point3d(0, 0, 0), 1).ToBrep())
    with pytest.raises(InputError, match=r"no curves.*mesh \(1\), surface \(1\).*--mesh-edges"):
        model.read()
    assert get_node_and_thread_counts(model.read(mesh_edges=True)) == (4, 4)


def test_anchor_points_fall_back_to_unselected_layers():
    model = ModelBuilder()
    net, pins, loads = (model.add_layer(name) for name in ("Net", "Pins", "Loads"))
    model.add(rhino3dm.PolylineCurve(CORNERS), layer=net)
    model.add(rhino3dm.Point(CORNERS[0]), layer=pins)
    model.add(rhino3dm.Point(CORNERS[1]), layer=loads)
    assert model.read(layers=["Net"]).web.anchors.tolist() == [True, True, False]
    assert model.read(layers=["Net", "Pins"]).web.anchors.tolist() == [True, False, False]


def test_rhino_reader_rejects_anchor_surface_without_render_mesh():
    model = ModelBuilder()
    model.add(create_line())
    model.add(rhino3dm.Brep.CreateFromMesh(create_square_mesh(), True), layer=model.add_layer("Wall"))
    with pytest.raises(InputError, match="'Wall' was saved without its mesh"):
        model.read(anchor_layers=["Wall"])
