"""Options for reading a web, and the curves that Grasshopper sends."""

from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, FailFast, Field

from webcore.parameters.base import Length, Model, Vector
from webcore.parameters.groups import Points, build_grouping_validator
from webcore.units import normalize_unit

LengthUnit = Annotated[str, AfterValidator(normalize_unit)]
PositiveLength = Annotated[Length, Field(gt=0)]
PositiveFloat = Annotated[float, Field(gt=0)]
AnchorRuleName = Literal["sample", "ends", "faces"]
UpAxis = Literal["y", "z"]
Item = TypeVar("Item")
FailFastList = Annotated[list[Item], FailFast()]
VertexIndex = Annotated[int, Field(ge=0, lt=2**31)]


class ReadOptions(Model):
    units: LengthUnit | None = None
    """Length unit of a file that states none, such as mm, m or in."""
    force_units: bool = False
    """Use the given units even where the file states others."""
    scale: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = None
    """Factors on x, y and z. For a scan in pixels: the size of a pixel, in the given units."""
    up_axis: UpAxis | None = None
    """The file's vertical axis, which is rotated to z. Default: y for an OBJ file from Blender, else z."""
    material: str | None = None
    """Material of every thread. Overrides the file."""
    diameter: PositiveLength | None = None
    """Diameter of every thread, such as 2mm. Overrides the file."""
    default_material: str | None = None
    """Material of the threads that state none."""
    default_diameter: PositiveLength | None = None
    """Diameter of the threads that state none."""
    layers: tuple[str, ...] = ()
    """Read only this layer and its sublayers. * is a wildcard. Repeatable."""
    layer_material: Annotated[tuple[tuple[str, str], ...], build_grouping_validator(2)] = ()
    """A layer and the material of its threads."""
    layer_diameter: Annotated[tuple[tuple[str, PositiveLength], ...], build_grouping_validator(2)] = ()
    """A layer and the diameter of its threads."""
    strut_layers: tuple[str, ...] = ()
    """The curves on these layers are struts: pin-jointed bars that also take compression. Repeatable."""
    wall_thickness: PositiveLength | None = None
    """Every strut is a tube with this wall thickness, such as 4mm. Overrides the file."""
    layer_wall_thickness: Annotated[tuple[tuple[str, PositiveLength], ...], build_grouping_validator(2)] = ()
    """A layer and the wall thickness of its struts."""
    mesh_edges: bool = False
    """Read the edges of meshes as threads."""
    tolerance: PositiveLength | None = None
    """Ends this close are one node. Default: the model's tolerance, or 1e-5 of the drawing's size."""
    split_crossings: bool = True
    """Join drawn threads where they cross."""
    anchor_rule: AnchorRuleName | None = None
    """Overrides the file's anchors. ends: loose ends. faces: nodes near the box's faces. sample: both."""
    anchor_points: Points = ()
    """Anchor the web at these points. Overrides the file's anchors."""
    anchor_layers: tuple[str, ...] = ()
    """Anchor the nodes that touch the points, meshes and surfaces on these layers."""
    anchor_distance: PositiveLength | None = None
    """Maximum distance from a node to an anchor point or surface. Default: 2 % of a typical thread."""
    decimal: Literal["point", "comma"] | None = None
    """Decimal separator of a table, if its numbers are ambiguous."""
    first_node: Annotated[int, Field(ge=0, le=1)] | None = None
    """Index of the first node in a table's edges, 0 or 1, if that is ambiguous."""
    node_columns: tuple[str, ...] = ()
    """What each column of the nodes or segments table holds, such as id,x,y,z. Skip one with _."""
    edge_columns: tuple[str, ...] = ()
    """What each column of the edges table holds, such as _,source,target."""


class Surface(Model):
    """A mesh of triangles or quadrilaterals."""

    vertices: Annotated[FailFastList[Vector], Field(min_length=3)]
    faces: Annotated[
        FailFastList[Annotated[list[VertexIndex], Field(min_length=3, max_length=4)]], Field(min_length=1)
    ]


class Curves(Model):
    """Drawn curves. Numbers are in `units`. A per-curve list may be empty, or hold one value for all."""

    curves: FailFastList[FailFastList[Vector]]
    """The points of each curve, as a polyline."""
    units: LengthUnit
    """The document's length unit."""
    tolerance: PositiveFloat | None = None
    """The document's absolute tolerance."""
    smooth: FailFastList[bool] = Field(default_factory=list)
    """True where the points sample a smooth curve, and so are not nodes."""
    lengths: FailFastList[float | None] = Field(default_factory=list)
    """The true length of each smooth curve."""
    diameter: FailFastList[float | str | None] = Field(default_factory=list)
    """A number in the document's unit, or text such as 2mm."""
    material: FailFastList[str | None] = Field(default_factory=list)
    """A material's name."""
    pretension: FailFastList[float | str | None] = Field(default_factory=list)
    """A force in N, or text: a force such as 2kN, or a strain such as 1.5%."""
    struts: FailFastList[bool | None] = Field(default_factory=list)
    """True for a strut: a pin-jointed bar that also takes compression."""
    wall_thickness: FailFastList[float | str | None] = Field(default_factory=list)
    """Of a tubular strut. 0 is solid, and cables ignore it."""
    names: FailFastList[str | None] = Field(default_factory=list)
    """Names for the cut list."""
    user_text: FailFastList[dict[str, str]] = Field(default_factory=list)
    """Each curve's Rhino user text, which restores the attributes of baked lines."""
    anchors: FailFastList[Vector] = Field(default_factory=list)
    """Points at which the web is anchored."""
    anchor_surface: Surface | None = None
    """Nodes that touch this mesh are anchored."""
    anchor_distance: PositiveFloat | None = None
    """Maximum distance from a node to an anchor point or surface. Default: 2 % of a typical thread."""
    anchor_rule: AnchorRuleName | None = None
    """The rule that finds anchors if none is provided. Default: the loose ends."""
    split_crossings: bool = True
    """Join curves where they cross."""
