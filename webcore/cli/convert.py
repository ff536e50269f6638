"""`webcore convert`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from webcore.cli.console import JsonFlag, OverwriteFlag, print_note, show_progress
from webcore.cli.read_arguments import DEFAULT_READ_ARGUMENTS, ReadArguments, WebPath, read_input_web
from webcore.parameters.export import Export
from webcore.parameters.reading import PositiveLength

_OUT_HELP = "A .3dm, .json, .obj, .dxf, .stl, .3mf or .dump file, or a directory for CSV."


@Parameter(name="*", group="Writing")
class ExportArguments(Export):
    stock_diameters: Annotated[tuple[PositiveLength, ...], Parameter(consume_multiple=True)] = ()
    """Cut list: the available diameters, such as 4mm 6mm 8mm. Each rope takes the next size up."""


DEFAULT_OPTIONS = ExportArguments.model_construct()


def convert(
    web: WebPath,
    out: Annotated[Path, Parameter(help=_OUT_HELP)],
    /,
    *,
    options: ExportArguments = DEFAULT_OPTIONS,
    read_arguments: ReadArguments = DEFAULT_READ_ARGUMENTS,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a web in another format."""
    from webcore.operations.export import resolve_format, save_web

    resolve_format(out, options.format)
    import_result = read_input_web(web, read_arguments, "show")
    with show_progress() as progress:
        summary = save_web(
            import_result.web, out, options, import_result.paths, progress, overwrite=overwrite
        )
    for note in summary.notes:
        print_note(note)
    if as_json:
        print(summary.model_dump_json(ensure_ascii=True))
        return
    for stock_total in summary.stock or ():
        noun = "struts" if stock_total.is_strut else "ropes"
        quantities = (
            f"{noun} {stock_total.ropes:,}, {stock_total.cut_length:.4g} m, {stock_total.mass:.4g} kg"
        )
        print(f"{stock_total.material}, {stock_total.diameter * 1e3:.4g} mm: {quantities}")
    if print_summary := summary.printed:
        strut_diameters = " to ".join(
            dict.fromkeys(f"{value:.3g}" for value in print_summary.strut_diameter_mm)
        )
        mass = f", {print_summary.mass_kg * 1e3:.4g} g" if print_summary.mass_kg else ""
        dimensions = " x ".join(f"{side:.4g}" for side in print_summary.size_mm)
        volume = f"{print_summary.volume_mm3 / 1e3:.4g} cm3"
        print(
            f"Scale {print_summary.scale:.4g}: {dimensions} mm, struts {strut_diameters} mm, {volume}{mass}"
        )
    print(f"Wrote {', '.join(summary.files) if len(summary.files) < 4 else out}")
