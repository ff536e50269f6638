"""Routes for built-in and custom materials."""

from server.endpoints import RequestContext, Routes
from server.fields import Name, RequestFile
from webcore.materials import Material, get_material
from webcore.operations.materials import list_builtin_materials, material_from_sheet, material_from_table
from webcore.parameters.base import Model
from webcore.parameters.materials import DataSheet, Measurement

routes = Routes()


class MaterialList(Model):
    materials: list[Material]


class MaterialTableRequest(Model):
    table: RequestFile
    """The content of a file with columns of strain and stress."""
    name: Name = "measured"
    """The file's name."""
    options: Measurement = Measurement()


@routes.get("/v1/materials")
def list_materials(context: RequestContext) -> MaterialList:
    """List the built-in materials."""
    return MaterialList(materials=list_builtin_materials())


@routes.get("/v1/materials/<name>")
def get_builtin_material(context: RequestContext, name: str) -> Material:
    """Return a built-in material by name."""
    return get_material(name)


@routes.post("/v1/materials/from-sheet")
def create_material_from_sheet(context: RequestContext, body: DataSheet) -> Material:
    """Create a material from a rope's data sheet."""
    return material_from_sheet(body)


@routes.post("/v1/materials/from-table")
def create_material_from_table(context: RequestContext, body: MaterialTableRequest) -> Material:
    """Create a material from a measured stress-strain table."""
    return material_from_table(body.table, body.options, body.name)
