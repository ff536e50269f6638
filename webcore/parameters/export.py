"""Options for writing a web."""

from typing import Annotated, Literal

from pydantic import Field

from webcore.parameters.base import Length, Model
from webcore.parameters.reading import LengthUnit, PositiveLength
from webcore.parameters.simulation import StrainTestName

Format = Literal["csv", "3dm", "compas", "web", "obj", "dxf", "cutlist", "stl", "3mf", "lammps", "ovito"]

PRINT_DIAMETER = 0.8e-3


class CutListOptions(Model):
    end_allowance: Annotated[Length, Field(ge=0)] | None = None
    """Cut list: rope added at each end for its knot. Default: 30 diameters."""
    stock_diameters: Annotated[tuple[PositiveLength, ...], Field(max_length=1000)] = ()
    """Cut list: the available diameters. Each rope is rounded up to the next one."""
    join_lines: bool = False
    """Cut list: separate curves that continue each other through a node are one rope."""


class PrintOptions(Model):
    print_scale: Annotated[float, Field(ge=1e-9, le=1e9)] | None = None
    """STL and 3MF: factor on lengths and diameters. Default: 1."""
    print_size: PositiveLength | None = None
    """STL and 3MF: length of the box's longest side, instead of a scale."""
    least_diameter: Annotated[Length, Field(ge=0, le=1)] = PRINT_DIAMETER
    """STL and 3MF: minimum strut diameter; thinner struts are enlarged. Default: 0.8mm."""
    support: Literal["none", "frame", "plates"] = "none"
    """STL and 3MF: a frame that joins the anchors, or grip plates on two end faces."""
    support_thickness: Annotated[Length, Field(gt=0, le=10)] | None = None
    """STL and 3MF: of the frame or plates. Default: three typical struts, or the thickest if that is more."""
    grip_axis: Literal["x", "y", "z"] | None = None
    """STL and 3MF: the axis along which the plates pull. Default: the first tested axis."""
    sides: Annotated[int, Field(ge=6, le=32)] = 8
    """STL and 3MF: number of sides of a strut's cross-section."""


class Export(PrintOptions, CutListOptions):
    format: Format | None = None
    """Default: by the output's file extension, and csv for a directory. web is Webcore's own JSON."""
    to_units: LengthUnit | None = None
    """Length unit to write. Default: mm for csv, and otherwise the web's own."""
    results: Literal["tension", "failure"] | None = None
    """Simulate the web. 3dm: colour by tension at the peak or by failure order. ovito: write frames."""
    test: StrainTestName = "stretch"
    """The test that gives the results."""
    axis: Annotated[str, Field(pattern="^[xyz]{1,2}$")] | None = None
    """The axis whose results are written, such as x, or xy for shear. Default: the first."""


class LineOptions(Model):
    """Options for the lines that are baked in Rhino."""

    layer: Annotated[str, Field(max_length=1000)] = "Web"
    """Layer name. :: separates a parent layer from its sublayer."""
    unit: LengthUnit | None = None
    """The document's unit. Default: the web's own."""
    figures: Annotated[dict[str, str], Field(max_length=200)] = Field(default_factory=dict)
    """User text for the layer and its lines."""
