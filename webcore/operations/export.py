"""Writing a web in any format."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from webcore.errors import InputError
from webcore.io.fabrication.cut_list import Stock, build_cut_list
from webcore.io.fabrication.solid import PrintSummary, build_solid, write_3mf, write_stl
from webcore.io.rhino.lines import RhinoLines, build_rhino_lines
from webcore.io.tables.web_writer import METADATA_FILE, write_csv
from webcore.parameters.base import Model
from webcore.parameters.export import Export, Format, LineOptions
from webcore.parameters.simulation import Simulation
from webcore.progress import Progress, ignore_progress
from webcore.storage import Output
from webcore.web import Web, WebDocument
from webcore.web.anchors import require_anchors

SUFFIXES: dict[Format, str] = {
    "3dm": ".3dm",
    "compas": ".json",
    "web": ".json",
    "obj": ".obj",
    "dxf": ".dxf",
    "stl": ".stl",
    "3mf": ".3mf",
    "ovito": ".dump",
    "cutlist": ".csv",
}
DEFAULT_EXPORT = Export()


class ExportSummary(Model):
    format: Format
    files: list[str]
    units: str | None
    """Of the lengths in the files. LAMMPS input has units of its own."""
    notes: list[str]
    stock: list[Stock] | None = None
    """A cut list's totals, in SI."""
    printed: PrintSummary | None = None


@dataclass(frozen=True)
class ExportResult:
    files: dict[str, bytes]
    summary: ExportSummary


def export_web(
    web: Web,
    options: Export = DEFAULT_EXPORT,
    progress: Progress = ignore_progress,
    name: str | None = None,
    *,
    layers: Sequence[str] = (),
) -> ExportResult:
    """Serialize `web` in memory. `name` is the main file's name, for formats that are not a directory.

    `layers` holds a layer for each thread, or none. Only a .3dm file stores them.
    """
    file_format = options.format or "csv"
    name = name or f"{'cut_list' if file_format == 'cutlist' else 'web'}{SUFFIXES.get(file_format, '')}"
    unit: str | None = options.to_units or ("mm" if file_format == "csv" else web.unit)
    notes: list[str] = []
    stock = print_summary = None
    if options.results:
        files = {name: _serialize_results(web, file_format, options, progress)}
    elif file_format == "csv":
        files = write_csv(web, options.to_units or "mm")
    elif file_format == "lammps":
        from webcore.io.lammps import build_lammps_files

        files, unit = build_lammps_files(web), None
    elif file_format == "cutlist":
        cut_list = build_cut_list(web, options, unit)
        tables = (cut_list.ropes, cut_list.totals, cut_list.marks)
        files = dict(zip(list_file_names(file_format, name), tables, strict=True))
        stock, notes = cut_list.stock, cut_list.notes
    elif file_format in ("stl", "3mf"):
        solid = build_solid(web, options, progress)
        files = {name: write_stl(solid) if file_format == "stl" else write_3mf(solid)}
        print_summary, notes, unit = solid.summary, solid.notes, "mm"
    else:
        files = {name: _serialize_web(web, file_format, options.to_units or web.unit, progress, layers)}
        unit = "m" if file_format == "web" else unit
        if file_format in ("obj", "dxf"):
            notes = [
                f"{file_format.upper()} keeps only lines and anchors, and lines that cross are joined when "
                "it is read. CSV, .3dm and COMPAS JSON keep the whole web."
            ]
            notes += [
                "Struts are on the layer 'struts': read it with --strut-layers struts."
            ] * web.has_struts
    summary = ExportSummary(
        format=file_format, files=list(files), units=unit, notes=notes, stock=stock, printed=print_summary
    )
    return ExportResult(files, summary)


def save_web(
    web: Web,
    path: Path | str,
    options: Export = DEFAULT_EXPORT,
    inputs: Iterable[Path | str] = (),
    progress: Progress = ignore_progress,
    *,
    overwrite: bool = False,
    layers: Sequence[str] = (),
) -> ExportSummary:
    """Write a file, or a directory for csv and lammps.

    It replaces only Webcore's unedited output, or with `overwrite` any file except `inputs`.
    """
    path = Path(path)
    file_format = resolve_format(path, options.format)
    output = check_web_output(path, file_format, tuple(map(Path, inputs)), overwrite)
    result = export_web(
        web, options.model_copy(update={"format": file_format}), progress, path.name, layers=layers
    )
    paths = output.write(result.files)
    return result.summary.model_copy(update={"files": [str(file) for file in paths]})


def check_web_output(path: Path, file_format: Format, inputs: Collection[Path], overwrite: bool) -> Output:
    if file_format in SUFFIXES:
        directory, key = path.parent, path.name
    else:
        directory, key = path.parent if path.name.lower() == "nodes.csv" else path, file_format
    return Output(directory, key, inputs=inputs, overwrite=overwrite).check(
        list_file_names(file_format, path.name)
    )


def list_file_names(file_format: Format, name: str) -> list[str]:
    """Return the file names of `export_web` that do not depend on the web."""
    if file_format == "cutlist":
        return [name, *(f"{Path(name).stem}_{table}.csv" for table in ("totals", "marks"))]
    return {"csv": ["nodes.csv", "edges.csv", METADATA_FILE], "lammps": ["web.data", "bonds.in"]}.get(
        file_format, [name]
    )


def resolve_format(path: Path, requested_format: Format | None) -> Format:
    suffix = path.suffix.lower()
    matching_formats = [
        file_format for file_format, format_suffix in SUFFIXES.items() if format_suffix == suffix
    ]
    if path.name.lower() == "nodes.csv" and requested_format in (None, "csv"):
        return "csv"
    if requested_format and (requested_format in matching_formats or not matching_formats):
        return requested_format
    if requested_format or suffix == ".csv":
        expected = (
            f"a name ending in {SUFFIXES[requested_format]}"
            if requested_format in SUFFIXES
            else "a directory name"
        )
        hint = "" if requested_format else " For a cut list, add --format cutlist."
        raise InputError(
            f"{path.name}: the {requested_format or 'csv'} format needs {expected}.{hint}", "format"
        )
    if matching_formats:
        return matching_formats[0]
    if suffix[1:2].isalpha() and not path.is_dir():
        suffixes = ", ".join(dict.fromkeys(SUFFIXES.values()))
        raise InputError(
            f"{suffix} files cannot be written. Use {suffixes}, or a directory name for CSV.", "format"
        )
    return "csv"


def export_rhino_lines(web: Web, options: LineOptions) -> RhinoLines:
    return build_rhino_lines(web, options.layer, unit=options.unit, metrics=options.figures)


def _serialize_results(web: Web, file_format: Format, options: Export, progress: Progress) -> bytes:
    if file_format not in ("3dm", "ovito"):
        raise InputError(f"Results can be written to 3dm and ovito, not to {file_format}.", "results")
    from webcore.io.ovito import ovito_dump
    from webcore.io.rhino.result_lines import build_result_lines
    from webcore.io.rhino.writer import write_3dm
    from webcore.mechanics.strain_test import run_strain_test, state_at, states_along
    from webcore.reports.failure_animation import select_frame_strains

    require_anchors(web)
    result = run_strain_test(web, Simulation(test=options.test), progress)
    axis_names = [axis.name for axis in result.axes]
    if options.axis not in (None, *axis_names):
        raise InputError(f"This test's axes are {', '.join(axis_names)}, not {options.axis}.", "axis")
    axis_index = axis_names.index(options.axis) if options.axis else 0
    failure_path = result.axes[axis_index].tear
    if file_format == "ovito":
        return ovito_dump(
            web,
            states_along(web, result, axis_index, select_frame_strains(failure_path).tolist()),
            options.to_units,
        )
    metrics = {
        "test": f"{options.test} along {axis_names[axis_index]}",
        "strength": f"{result.strength:.4g} {web.box.strength_unit}",
        "toughness": f"{result.toughness:.4g} {web.box.toughness_unit}",
        "strain_at_peak": f"{failure_path.travel_at_peak:.4g}",
    }
    state = state_at(web, result, axis_index, failure_path.travel_at_peak)
    color_by = options.results or "tension"
    return write_3dm(
        build_result_lines(web, result, color_by, axis_index, state, options.to_units, metrics=metrics),
        progress,
    )


def _serialize_web(
    web: Web, file_format: Format, unit: str, progress: Progress, layers: Sequence[str]
) -> bytes:
    if file_format == "3dm":
        from webcore.io.rhino.writer import write_3dm

        return write_3dm([build_rhino_lines(web, unit=unit, sublayers=layers)], progress)
    if file_format == "compas":
        from webcore.io.compas_graph import build_graph_data

        return json.dumps(
            {"dtype": "compas.datastructures/Graph", "data": build_graph_data(web, unit)}
        ).encode()
    if file_format == "obj":
        from webcore.io.obj import write_obj

        return write_obj(web, unit)
    if file_format == "dxf":
        from webcore.io.dxf.writer import write_dxf

        return write_dxf(web, unit, progress)
    if file_format == "ovito":
        from webcore.io.ovito import ovito_dump

        return ovito_dump(web, unit=unit)
    return WebDocument.from_web(web).model_dump_json().encode()
