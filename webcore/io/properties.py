"""Per-curve diameter, material and rest length in SI units, from the file and the options."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.errors import InputError
from webcore.io.layers import select_by_layer
from webcore.io.metadata import build_material_labels
from webcore.io.parsed_file import ParsedFile, PropertyColumn
from webcore.io.struts import parse_strut_mask, require_straight_struts
from webcore.io.tables.cells import split_number
from webcore.materials import DEFAULT_DIAMETER, DRAGLINE, Material, get_material
from webcore.parameters.reading import ReadOptions
from webcore.units import get_si_factor, parse_quantity
from webcore.web.web import Assumption, compute_area


@dataclass(frozen=True, eq=False)
class CurveProperties:
    diameter: Floats
    materials: tuple[Material, ...]
    material: Ints
    rest_ratio: Floats
    """Rest length over drawn length."""
    is_strut: Mask
    wall_thickness: Floats
    assumed: frozenset[Assumption]
    force_density: Floats
    """N/m, or 0: a target for form finding."""
    layers: Sequence[str | None]

    def compute_group_indices(self) -> Ints | None:
        """An index shared by curves with identical properties, or None if all are identical."""
        rows = np.column_stack(
            [self.diameter, self.material, self.rest_ratio.round(9), self.is_strut, self.wall_thickness]
        )
        return np.unique(rows, axis=0, return_inverse=True)[1] if np.ptp(rows, axis=0).any() else None

    def compute_strut_groups(self) -> Ints | None:
        """The group index of each strut and -1 for each cable, or None without struts."""
        if not self.is_strut.any():
            return None
        groups = self.compute_group_indices()
        return np.where(self.is_strut, 0 if groups is None else groups, -1)


class PropertyReader:
    """Precedence: per-layer option, global option, file, default."""

    def __init__(
        self,
        parsed_file: ParsedFile,
        name: str,
        options: ReadOptions,
        unit: str,
        custom_materials: Sequence[Material],
        report_error: Callable[[InputError], None],
    ) -> None:
        self.parsed_file, self.name, self.options, self.unit, self.report_error = (
            parsed_file,
            name,
            options,
            unit,
            report_error,
        )
        self.lengths = parsed_file.geometry.lengths * get_si_factor(unit)
        self.curve_count = len(self.lengths)
        column = parsed_file.properties.get("layer")
        self.layers = list(column.values) if column else [""] * self.curve_count
        self.stored_materials = parsed_file.metadata.materials if parsed_file.metadata else ()
        labels = [label.casefold() for label in build_material_labels(self.stored_materials)]
        self.materials_by_name = dict(zip(labels, self.stored_materials, strict=True))
        self.materials_by_name |= {
            material.name.strip().casefold(): material for material in custom_materials
        }
        self.assumed: set[Assumption] = set()

    def read_properties(self) -> CurveProperties:
        diameter = self._read_diameters()
        materials, material = self._read_materials()
        is_strut, wall_thickness = self._read_struts(diameter)
        ratio = self._read_lengths("rest_length") / np.where(self.lengths > 0, self.lengths, np.nan)
        if self.parsed_file.rest_ratio is not None:
            ratio = np.where(np.isnan(ratio), self.parsed_file.rest_ratio, ratio)
        if "pretension" in self.parsed_file.properties:
            area = compute_area(diameter, wall_thickness)
            strain = self._compute_prestrain(
                self.parsed_file.properties["pretension"], area, is_strut, materials, material
            )
            ratio = np.where(np.isnan(strain), ratio, 1 / (1 + strain))
        return CurveProperties(
            diameter,
            materials,
            material,
            np.nan_to_num(ratio, nan=1),
            is_strut,
            wall_thickness,
            frozenset(self.assumed),
            self._read_force_densities(),
            self.layers,
        )

    def _read_diameters(self) -> Floats:
        options, metadata = self.options, self.parsed_file.metadata
        if options.diameter:
            values = np.full(self.curve_count, options.diameter)
        else:
            values = self._read_lengths("diameter")
            file_values = values[~np.isnan(values)]
            if (
                len(file_values)
                and np.median(file_values) > 2 * np.quantile(self.lengths, 0.9) > 0
                and not metadata
            ):
                median_diameter = np.median(file_values) / get_si_factor(self.unit)
                reason = f"a diameter of {median_diameter:g} {self.unit} is more than the threads are long"
                self.report_error(
                    InputError(f"{self.name}: {reason}. State its unit, such as 2mm.", "diameter")
                )
            if (
                metadata
                and "diameter" in metadata.assumed
                and np.allclose(file_values, DEFAULT_DIAMETER, 1e-9, 0)
            ):
                values[:] = np.nan
        for curves, diameter in self._select_by_layer(options.layer_diameter):
            values[curves] = diameter
        is_missing = np.isnan(values)
        if options.default_diameter is None:
            self._report_missing("diameter", int(is_missing.sum()))
        return np.where(is_missing, options.default_diameter or DEFAULT_DIAMETER, values)

    def _read_struts(self, diameter: Floats) -> tuple[Mask, Floats]:
        """The strut mask, and each curve's wall thickness, which is 0 unless it is a tubular strut."""
        options = self.options
        is_strut = parse_strut_mask(self.parsed_file.properties, self.curve_count, self.name)
        for curves, _ in self._select_by_layer([(layer, None) for layer in options.strut_layers]):
            is_strut[curves] = True
        require_straight_struts(self.parsed_file.geometry, is_strut, self.name)
        if not is_strut.any():
            if options.wall_thickness or options.layer_wall_thickness:
                raise InputError(
                    f"A wall thickness applies to struts, and {self.name} has none. Give --strut-layers.",
                    "wall_thickness",
                )
            return is_strut, np.zeros(self.curve_count)
        values = np.nan_to_num(self._read_lengths("wall_thickness"))
        if options.wall_thickness:
            values[:] = options.wall_thickness
        for curves, wall_thickness in self._select_by_layer(options.layer_wall_thickness):
            values[curves] = wall_thickness
        is_checked = is_strut & (not self.parsed_file.metadata and "diameter" not in self.assumed)
        for curve in np.flatnonzero(is_checked & (2 * values > diameter))[:1]:
            raise InputError(
                f"{self.name}, curve {curve}: its wall thickness, {values[curve]:g} m, exceeds half of its "
                f"diameter, {diameter[curve]:g} m. State its unit, such as 4mm.",
                "wall_thickness",
            )
        return is_strut, values * is_strut

    def _read_materials(self) -> tuple[tuple[Material, ...], Ints]:
        options, metadata = self.options, self.parsed_file.metadata
        names = np.full(self.curve_count, options.material, dtype=object)
        if options.material is None and "material" in self.parsed_file.properties:
            names[:] = [
                None if name is None else str(name) for name in self.parsed_file.properties["material"].values
            ]
            if metadata and "material" in metadata.assumed and set(names.tolist()) <= {DRAGLINE.name, None}:
                names[:] = None
        for curves, name in self._select_by_layer(options.layer_material):
            names[curves] = name
        name_list = names.tolist()
        if options.default_material is None:
            self._report_missing("material", name_list.count(None))
        material_by_name = {
            name: self._get_material(name or options.default_material) for name in dict.fromkeys(name_list)
        }
        materials = tuple(dict.fromkeys(material_by_name.values()))
        if set(materials) <= set(self.stored_materials) and options.material is None:
            materials = self.stored_materials
        index_by_name = {name: materials.index(material) for name, material in material_by_name.items()}
        return materials, np.fromiter(map(index_by_name.__getitem__, name_list), np.int64, self.curve_count)

    def _get_material(self, name: str | None) -> Material:
        if name is None:
            return DRAGLINE
        try:
            return self.materials_by_name.get(name.strip().casefold()) or get_material(name)
        except InputError as error:
            if name in (self.options.material, self.options.default_material):
                raise
            self.report_error(InputError(f"{self.name}: {error} --material overrides the file.", "material"))
            return DRAGLINE

    def _report_missing(self, property_name: Assumption, missing_count: int) -> None:
        if missing_count:
            self.assumed.add(property_name)
        if 0 < missing_count < self.curve_count:
            self.report_error(
                InputError(
                    f"{self.name} gives no {property_name} for {missing_count:,} "
                    f"of its {self.curve_count:,} curves. State it for those too, "
                    f"or give --default-{property_name}.",
                    property_name,
                )
            )

    def _select_by_layer(self, layer_values: Sequence[tuple[str, Any]]) -> list[tuple[Ints, Any]]:
        return select_by_layer(self.layers, layer_values, self.name)

    def _read_force_densities(self) -> Floats:
        column = self.parsed_file.properties.get("force_density")
        if column is None:
            return np.zeros(self.curve_count)

        def parse_density(text: str) -> float:
            return parse_quantity(_add_default_unit(text, column.unit or "N/m"), "force density")

        return np.nan_to_num(self._parse_column("force_density", column, parse_density))

    def _read_lengths(self, property_name: Any) -> Floats:
        column = self.parsed_file.properties.get(property_name)
        if column is None:
            return np.full(self.curve_count, np.nan)
        meters_per_unit = get_si_factor(column.unit or self.unit)
        if isinstance(column.values, np.ndarray):
            values = column.values * meters_per_unit
        else:
            values = self._parse_column(
                property_name,
                column,
                lambda text: parse_quantity(_add_default_unit(text, self.unit), "length"),
            )
        is_invalid = values < 0 if property_name == "wall_thickness" else values <= 0
        for curve in np.flatnonzero(is_invalid & (self.lengths > 0))[:1]:
            label = property_name.replace("_", " ")
            raise InputError(f"{self.name}, thread {curve}: a {label} must be above zero.", property_name)
        return values

    def _compute_prestrain(
        self,
        column: PropertyColumn,
        area: Floats,
        is_strut: Mask,
        materials: tuple[Material, ...],
        material_indices: Ints,
    ) -> Floats:
        """The strain of each curve as drawn. A percentage is a strain; any other value is a force."""

        def add_unit(text: str) -> str:
            return _add_default_unit(text, column.unit or "N")

        def parse_strain(text: str) -> float:
            return (
                float(add_unit(text)[:-1].replace(",", ".")) / 100 if add_unit(text).endswith("%") else np.nan
            )

        def parse_force(text: str) -> float:
            return np.nan if add_unit(text).endswith("%") else parse_quantity(add_unit(text), "force")

        strain, force = (
            self._parse_column("pretension", column, parse_strain),
            self._parse_column("pretension", column, parse_force),
        )
        if (np.abs(force) > 0).any() and self.assumed:
            missing_names = " and ".join(sorted(self.assumed))
            self.report_error(
                InputError(f"A pretension in newtons needs the threads' {missing_names}.", "pretension")
            )
            return strain
        stress = force / area
        for index, material in enumerate(materials):
            has_force = (material_indices == index) & ~np.isnan(force)
            strain[has_force] = np.sign(stress[has_force]) * material.compute_strain(
                np.abs(stress[has_force])
            )
        breaking_strain = np.array([material.breaking_strain for material in materials])[material_indices]
        would_break = np.where(is_strut, np.abs(strain), strain) >= breaking_strain
        for curve in np.flatnonzero(would_break | (strain <= -1) | ((force < 0) & ~is_strut))[:1]:
            reason = "would break it" if would_break[curve] else "is below zero"
            raise InputError(f"{self.name}, curve {curve}: its pretension {reason}.", "pretension")
        return strain

    def _parse_column(
        self, property_name: str, column: PropertyColumn, parse: Callable[[str], float]
    ) -> Floats:
        texts = ["" if value is None or value != value else str(value).strip() for value in column.values]
        value_by_text = {"": np.nan}
        for text in dict.fromkeys(filter(None, texts)):
            try:
                value_by_text[text] = parse(text)
            except ValueError as error:
                reason = error if isinstance(error, InputError) else f"'{text}' is not a number."
                self.report_error(
                    InputError(
                        f"{self.name}, {property_name} of curve {texts.index(text)}: {reason}", property_name
                    )
                )
                value_by_text[text] = np.nan
        return np.array([value_by_text[text] for text in texts], dtype=np.float64)


def _add_default_unit(text: str, unit: str) -> str:
    text = text.lstrip("Øø⌀ ")
    parts = split_number(text)
    return f"{text} {unit}" if parts and not parts[1] else text
