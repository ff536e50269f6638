"""The built-in materials, and custom ones from a data sheet, a table or a saved file."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from webcore.arrays import Floats
from webcore.errors import InputError
from webcore.materials import BUILTIN_MATERIALS, DRAGLINE, Material
from webcore.materials.custom import build_rope_material, fit_measured_material
from webcore.parameters.base import to_input_error
from webcore.parameters.materials import DataSheet, Measurement
from webcore.storage import read_versioned_json
from webcore.units import get_si_factor

if TYPE_CHECKING:
    from webcore.io.tables.table import Table

MATERIAL_FORMAT = "webcore.material"
MATERIAL_FORMAT_VERSION = 1
DEFAULT_MEASUREMENT = Measurement()
MAX_STRAIN = 20


def list_builtin_materials() -> list[Material]:
    return list(BUILTIN_MATERIALS.values())


def material_from_sheet(sheet: DataSheet) -> Material:
    material = build_rope_material(
        sheet.name, sheet.diameter, sheet.breaking_load, sheet.elongation, sheet.mass_per_length
    )
    if not 10 <= material.density <= 25_000:
        raise InputError(
            f"That mass and diameter give a density of {material.density:.3g} kg/m3, which no rope has. "
            "Check their units.",
            "mass_per_length",
        )
    return material


def material_from_table(
    data: bytes, options: Measurement = DEFAULT_MEASUREMENT, name: str = "measured"
) -> Material:
    """Fit a material to columns of engineering strain and stress. `name` is the file name, for errors."""
    from webcore.io.tables.table import read_table

    table = read_table(data, name, is_name=lambda text: "strain" in text.lower() or "stress" in text.lower())
    strain, stress = _read_strain(table, options), _read_stress(table, options)
    density = options.density or _read_density(table)
    material = fit_measured_material(
        (options.name or Path(name).stem)[:200], strain, stress, density or DRAGLINE.density
    )
    notes = list(table.notes)
    if not density:
        notes.append(f"No density was given, so mass and self-weight use silk's, {DRAGLINE.density:g} kg/m3.")
    return material.model_copy(update={"source": " ".join([material.source, *notes])})


def read_material(path: Path | str, options: Measurement = DEFAULT_MEASUREMENT) -> Material:
    """Read a `.json` file from `serialize_material`, or a stress-strain table."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} is missing.", "material")
    if path.suffix.lower() != ".json":
        return material_from_table(path.read_bytes(), options, path.name)
    try:
        return Material.model_validate(
            read_versioned_json(path, MATERIAL_FORMAT, MATERIAL_FORMAT_VERSION).get("material")
        )
    except ValidationError as error:
        raise InputError(f"{path} is damaged: {to_input_error(error)}", "material") from None


def serialize_material(material: Material) -> bytes:
    document = {
        "format": MATERIAL_FORMAT,
        "version": MATERIAL_FORMAT_VERSION,
        "material": material.model_dump(),
    }
    return json.dumps(document).encode() + b"\n"


def _find_column(table: Table, quantity: str, *aliases: str) -> int:
    if not table.headers:
        if table.width != 2:
            raise InputError(
                f"{table.name} needs a header that names its strain and stress columns.", "material"
            )
        return ("strain", "stress").index(quantity)
    matching_columns = [column for column, key in enumerate(table.keys) if quantity in key or key in aliases]
    engineering_columns = [
        column for column in matching_columns if not re.search("true|strain.?rate", table.keys[column])
    ]
    if len(engineering_columns) != 1:
        labels = ", ".join(table.get_label(column) for column in matching_columns) or "none"
        raise InputError(
            f"{table.name} needs one column of engineering {quantity}, but has {labels}.", "material"
        )
    return engineering_columns[0]


def _read_strain(table: Table, options: Measurement) -> Floats:
    column = _find_column(table, "strain", "epsilon", "eps", "ε")
    values = table.parse_numbers(column)
    header = f"{table.get_label(column)} {table.get_unit_text(column)}".lower()
    if any(token in header for token in ("%", "percent", "pct")):
        header_unit = "percent"
    elif (
        any(token in header for token in ("mm/mm", "in/in", "(-)", "[-]", "fraction"))
        or table.get_unit_text(column) == "m/m"
    ):
        header_unit = "fraction"
    elif table.get_unit_text(column) not in ("", "-"):
        raise InputError(
            f"{table.name}, {table.get_label(column)}: give strain as a fraction or in %.", "material"
        )
    else:
        header_unit = None
    if header_unit and options.strain_unit not in (None, header_unit):
        raise InputError(
            f"{table.name} states its strain as a {header_unit}, not a {options.strain_unit}.", "strain_unit"
        )
    unit = header_unit or options.strain_unit
    if unit is None and values.max() > 1:
        raise InputError(
            f"{table.name}: a strain of {values.max():g} could be a fraction or a percentage. "
            "Head the column 'strain (%)' or 'strain (mm/mm)'.",
            "strain_unit",
        )
    strain = values / 100 if unit == "percent" else values
    if strain.max() > MAX_STRAIN:
        raise InputError(
            f"{table.name}: a strain of {strain.max():g} is over the limit of {MAX_STRAIN}.", "material"
        )
    return strain


def _read_stress(table: Table, options: Measurement) -> Floats:
    column = _find_column(table, "stress", "sigma", "\N{GREEK SMALL LETTER SIGMA}")
    units = {
        get_si_factor(unit, "pressure")
        for unit in (table.get_unit(column, "pressure"), options.stress_unit)
        if unit
    }
    if not units:
        raise InputError(
            f"{table.name} states no unit of stress. Head the column 'stress_MPa', say.", "stress_unit"
        )
    if len(units) > 1:
        raise InputError(
            f"{table.name}, {table.get_label(column)} is not in {options.stress_unit}.", "stress_unit"
        )
    return table.parse_numbers(column) * units.pop()


def _read_density(table: Table) -> float | None:
    """Return the first positive value of the density column in kg/m3, or None."""
    column = next((column for column, key in enumerate(table.keys) if key.startswith("density")), None)
    if column is None:
        return None
    densities = [value for value in table.parse_numbers(column, optional=True) if value > 0]
    if densities and not 25 <= densities[0] <= 25_000:
        raise InputError(f"{table.name}, {table.get_label(column)}: give the density in kg/m3.", "density")
    return float(densities[0]) if densities else None
