"""Conversion of a `ParsedFile` to a `Web`: units, cleaning, properties, box and anchors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.clean.cleaning import clean_drawing, clean_graph
from webcore.clean.drawing import AnchorMarkers, Changes, CleaningResult, Drawing, Graph
from webcore.errors import InputError
from webcore.geometry.vectors import compute_row_norms
from webcore.io.metadata import compute_bounds
from webcore.io.parsed_file import ParsedFile
from webcore.io.properties import CurveProperties, PropertyReader
from webcore.io.targets import StatedTargets
from webcore.io.up_axis import get_rotation
from webcore.materials import Material
from webcore.parameters.reading import ReadOptions
from webcore.units import get_si_factor
from webcore.web import Web, apply_anchor_rule
from webcore.web.web import MAX_LENGTH, MAX_THREADS

ReadPurpose = Literal["test", "show", "describe"]
"""`test` requires a unit and anchors, `show` only a unit, and `describe` neither."""

MAX_POINTS = 4 * MAX_THREADS
_FALLBACK_UNIT = "mm"
_BOUNDS_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class BuildResult:
    web: Web
    unit: str | None
    """From the file or from `ReadOptions.units`."""
    changes: Changes
    """Positions in metres."""
    unmatched_markers: Floats
    notes: tuple[str, ...]
    targets: StatedTargets


def build_web(
    parsed_file: ParsedFile,
    name: str,
    options: ReadOptions,
    materials: Sequence[Material] = (),
    purpose: ReadPurpose = "test",
) -> BuildResult:
    notes = list(parsed_file.notes)

    def report_error(error: InputError) -> None:
        if purpose != "describe":
            raise error
        notes.append(str(error))

    _check_geometry(parsed_file.geometry, name)
    if not (np.isfinite(parsed_file.anchor_points).all() and np.isfinite(parsed_file.triangles).all()):
        raise InputError(f"{name}: an anchor point or surface has a coordinate that is not a number.")
    if options.anchor_rule and (options.anchor_points or options.anchor_layers or len(parsed_file.triangles)):
        raise InputError("Give anchors, or a rule that finds them, but not both.", "anchor_rule")
    unit = _resolve_unit(parsed_file, name, options, purpose)
    meters_per_unit = get_si_factor(unit or _FALLBACK_UNIT)
    property_unit = parsed_file.unit if parsed_file.metadata and parsed_file.unit else unit or _FALLBACK_UNIT
    properties = PropertyReader(
        parsed_file, name, options, property_unit, materials, report_error
    ).read_properties()
    cleaning_result = _clean_geometry(parsed_file, options, meters_per_unit, properties)
    unmatched_markers = cleaning_result.unmatched_markers * meters_per_unit
    if len(unmatched_markers) and options.anchor_points:
        report_error(_create_unmatched_anchor_error(cleaning_result, unit))
    if len(parsed_file.triangles) and not cleaning_result.anchors.any():
        report_error(
            InputError(
                "No node touches the anchor surface. Give a larger anchor distance.", "anchor_distance"
            )
        )

    web = _create_web(
        parsed_file, cleaning_result, properties, meters_per_unit, unit or _FALLBACK_UNIT, notes
    )
    if options.anchor_rule or not web.anchors.any():
        try:
            web = apply_anchor_rule(web, options.anchor_rule or parsed_file.default_rule)
        except InputError as error:
            if purpose == "test" or (options.anchor_rule and purpose == "show"):
                raise InputError(f"{name}: {error}", error.field) from None
            notes.append(str(error))
    changes: Changes = {
        kind: positions * meters_per_unit
        for kind, positions in cleaning_result.changes.items()
        if len(positions)
    }
    targets = StatedTargets(
        cleaning_result.source, 1 / properties.rest_ratio - 1, properties.force_density, properties.layers
    )
    return BuildResult(web, unit, changes, unmatched_markers, tuple(dict.fromkeys(notes)), targets)


def check_size_limits(segment_count: int, point_count: int, name: str) -> None:
    if segment_count > MAX_THREADS:
        raise InputError(f"{name} holds more than {MAX_THREADS:,} segments, which is the limit.")
    if point_count > MAX_POINTS:
        raise InputError(f"{name} holds more than {MAX_POINTS:,} points, which is the limit.")


def _check_geometry(geometry: Drawing | Graph, name: str) -> None:
    count = len(geometry.threads) if isinstance(geometry, Graph) else len(geometry.point_counts)
    if count == 0:
        raise InputError(f"{name} is empty: it has no threads.")
    check_size_limits(count, len(geometry.points), name)
    for point, axis in np.argwhere(~(np.abs(geometry.points) < MAX_LENGTH**2))[:1]:
        location = f"node {point}"
        if isinstance(geometry, Drawing):
            location = f"curve {np.searchsorted(np.cumsum(geometry.point_counts), point, side='right')}"
        value = geometry.points[point, axis]
        raise InputError(
            f"{name}: {location} has {value} for {'xyz'[axis]}, which is not a usable coordinate."
        )


def _resolve_unit(
    parsed_file: ParsedFile, name: str, options: ReadOptions, purpose: ReadPurpose
) -> str | None:
    if parsed_file.unit and options.units and parsed_file.unit != options.units and not options.force_units:
        raise InputError(
            f"{name} states its unit as {parsed_file.unit}, not {options.units}. "
            "Leave out --units, or add --force-units if the file is wrong.",
            "units",
        )
    unit = options.units or parsed_file.unit
    if unit is None and purpose != "describe":
        raise InputError(f"{name} states no length unit. Give one with --units, such as --units mm.", "units")
    return unit


def _clean_geometry(
    parsed_file: ParsedFile, options: ReadOptions, meters_per_unit: float, properties: CurveProperties
) -> CleaningResult:
    """Clean in the file's unit, so that unwelded nodes keep their exact coordinates."""
    scale = np.array(options.scale or (1.0, 1.0, 1.0))
    matrix = np.diag(scale) @ get_rotation(options.up_axis or parsed_file.up_axis)
    geometry = parsed_file.geometry
    if not np.array_equal(matrix, np.eye(3)):
        geometry = geometry.transform_points(matrix)
    uses_file_markers = not (
        options.anchor_points or options.anchor_rule or options.anchor_layers or len(parsed_file.triangles)
    )
    points = np.reshape(options.anchor_points, (-1, 3)) / meters_per_unit
    if uses_file_markers or options.anchor_layers:
        points = np.vstack([points, parsed_file.anchor_points @ matrix])
    markers = AnchorMarkers(
        points,
        parsed_file.triangles @ matrix,
        options.anchor_distance and options.anchor_distance / meters_per_unit,
    )
    if isinstance(geometry, Graph):
        is_anchor = (
            parsed_file.anchor_mask
            if uses_file_markers and parsed_file.anchor_mask is not None
            else np.zeros(len(geometry.points), bool)
        )
        group_indices = (
            np.arange(len(geometry.threads)) if parsed_file.is_exact else properties.compute_group_indices()
        )
        return clean_graph(geometry, is_anchor, markers, kind=group_indices)
    file_tolerance = parsed_file.tolerance and parsed_file.tolerance * float(scale.min())
    return clean_drawing(
        geometry,
        options.tolerance / meters_per_unit if options.tolerance else file_tolerance,
        markers,
        split_crossings=options.split_crossings,
        thickness=properties.diameter if np.ptp(properties.diameter) else None,
        no_split_mask=parsed_file.no_split_mask,
        strut_groups=properties.compute_strut_groups(),
    )


def _create_unmatched_anchor_error(cleaning_result: CleaningResult, unit: str | None) -> InputError:
    point = cleaning_result.unmatched_markers[0]
    distance = compute_row_norms(cleaning_result.nodes - point).min()
    return InputError(
        f"The anchor at ({', '.join(f'{value:.10g}' for value in point)}) touches no thread: "
        f"the nearest node is {distance:.3g} {unit or 'units'} away. "
        "Move it, or give a larger anchor distance.",
        "anchors",
    )


def _create_web(
    parsed_file: ParsedFile,
    cleaning_result: CleaningResult,
    properties: CurveProperties,
    meters_per_unit: float,
    unit: str,
    notes: list[str],
) -> Web:
    nodes, source_curves = cleaning_result.nodes * meters_per_unit, cleaning_result.source
    curve, names = _get_ropes(parsed_file, source_curves)
    fields: dict[str, Any] = {"unit": unit}
    if metadata := parsed_file.metadata:
        fields["unit"] = metadata.unit if unit == parsed_file.unit else unit
        fields["searched"] = metadata.searched
        bounds_change = np.abs(compute_bounds(nodes, cleaning_result.threads) - metadata.bounds).max()
        if bounds_change <= _BOUNDS_TOLERANCE * max(metadata.box.size):
            fields["box"] = metadata.box
        else:
            notes.append("The web has been moved or reshaped since it was saved, so its box was recomputed.")
        if properties.materials == metadata.materials:
            fields["strain_limit"] = metadata.strain_limit
        if cleaning_result.anchors.sum() == metadata.anchor_count:
            fields["anchor_rule"] = metadata.anchor_rule
    return Web.build(
        nodes,
        cleaning_result.threads,
        diameter=properties.diameter[source_curves],
        rest_length=cleaning_result.length * meters_per_unit * properties.rest_ratio[source_curves],
        materials=properties.materials,
        material=properties.material[source_curves],
        struts=properties.is_strut[source_curves],
        wall_thickness=properties.wall_thickness[source_curves],
        curve=curve,
        curve_names=names,
        anchors=cleaning_result.anchors,
        assumed=properties.assumed,
        **fields,
    )


def _get_ropes(parsed_file: ParsedFile, source_curves: Ints) -> tuple[Ints, tuple[str, ...]]:
    if parsed_file.rope is not None:
        return parsed_file.rope[source_curves], parsed_file.rope_names
    names = (
        tuple(str(name or "") for name in parsed_file.properties["name"].values)
        if "name" in parsed_file.properties
        else ()
    )
    return source_curves, names if any(names) else ()
