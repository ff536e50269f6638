"""`webcore materials`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from webcore.cli.console import FLATTENED, JsonFlag, OverwriteFlag, print_note
from webcore.errors import InputError
from webcore.materials import Material, get_material
from webcore.operations.materials import (
    DEFAULT_MEASUREMENT,
    list_builtin_materials,
    material_from_sheet,
    read_material,
    serialize_material,
)
from webcore.parameters.materials import DataSheet, Measurement
from webcore.storage import Output

OutputPath = Annotated[Path | None, Parameter(help="A .json file to save it in, for --material.")]

materials = App(name="materials", help="List the built-in materials, or create a custom one.")


@materials.default
def show_materials(*names: str, as_json: JsonFlag = False) -> None:
    """List the built-in materials, or create a custom one.

    Parameters
    ----------
    names
        Materials or material files to show. Default: all built-in materials.
    """
    selection = [read_material(Path(name)) if Path(name).suffix else get_material(name) for name in names]
    _print_materials(selection or list_builtin_materials(), as_json)


@materials.command(name="rope")
def create_rope_material(
    *,
    sheet: Annotated[DataSheet, FLATTENED],
    out: OutputPath = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Create a material from a rope's data sheet."""
    material = material_from_sheet(sheet)
    _save_material(material, out, overwrite, f" --diameter {sheet.diameter * 1e3:g}mm")
    _print_materials([material], as_json)


@materials.command(name="measured")
def create_measured_material(
    table: Annotated[Path, Parameter(help="A table with columns of engineering strain and stress.")],
    /,
    *,
    options: Annotated[Measurement, FLATTENED] = DEFAULT_MEASUREMENT,
    out: OutputPath = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Create a material from a tensile test."""
    material = read_material(table, options)
    _save_material(material, out, overwrite, "", [table])
    _print_materials([material], as_json)


def _save_material(
    material: Material,
    output_path: Path | None,
    overwrite: bool,
    other_options: str,
    input_paths: Sequence[Path] = (),
) -> None:
    if output_path is None:
        return
    if output_path.suffix.lower() != ".json":
        raise InputError(f"A material is saved as .json, which {output_path.name} is not.", "out")
    Output.for_file(output_path, inputs=input_paths, overwrite=overwrite).check().write_file(
        serialize_material(material)
    )
    print_note(f"Saved. Use it with --material {output_path}{other_options}")


def _print_materials(selection: Sequence[Material], as_json: bool) -> None:
    for material in selection:
        if as_json:
            print(material.model_dump_json(ensure_ascii=True))
            continue
        print(
            f"{material.name}: breaks at {material.strength / 1e6:.4g} MPa and strain "
            f"{material.breaking_strain:.4g}, absorbs {material.toughness / 1e6:.4g} MJ/m3, "
            f"weighs {material.density:.4g} kg/m3\n  {material.source}"
        )
