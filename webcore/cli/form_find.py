"""`webcore form-find`."""

import json
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from webcore.cli.console import JsonFlag, OverwriteFlag, print_note, show_progress
from webcore.cli.read_arguments import DEFAULT_READ_ARGUMENTS, ReadArguments, WebPath, read_input_web
from webcore.errors import InputError
from webcore.parameters.export import Export
from webcore.parameters.form_finding import FormFinding, FormOptions

DEFAULT_OPTIONS = FormOptions()
_OUT_HELP = "The found web: a .3dm or .json file, a directory for CSV, or any other file that convert writes."


def form_find(
    web: WebPath,
    /,
    *,
    out: Annotated[Path, Parameter(help=_OUT_HELP)],
    report: Annotated[Path | None, Parameter(help="An HTML file that shows the form and its forces.")] = None,
    options: Annotated[FormOptions, Parameter(name="*", group="Targets")] = DEFAULT_OPTIONS,
    read_arguments: ReadArguments = DEFAULT_READ_ARGUMENTS,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Find the shape in which each rope has its target force, and the rest lengths that give it."""
    from webcore.operations.export import check_web_output, resolve_format, save_web
    from webcore.operations.form_finding import find_form
    from webcore.storage import Output

    file_format = resolve_format(out, None)
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report needs a name that ends in .html, not {report.name}.", "report")
    sketch = read_input_web(web, read_arguments)
    check_web_output(out, file_format, sketch.paths, overwrite)
    report_output = report and Output.for_file(report, inputs=sketch.paths, overwrite=overwrite).check()
    with show_progress() as progress:
        result = find_form(sketch, FormFinding(**dict(options)), progress=progress)
        export = save_web(
            result.web, out, Export(), sketch.paths, progress, overwrite=overwrite, layers=result.layers
        )
    summary = result.summary
    for note in summary.notes:
        print_note(f"{sketch.name}: {note}")
    if file_format in ("obj", "dxf"):
        print_note(f"{out.name} holds the shape, but no rest lengths and so no prestress.")
    for note in export.notes:
        print_note(note)
    if as_json:
        print(json.dumps({"name": sketch.name, **summary.model_dump()}))
    else:
        print(f"{sketch.name}: simulated in {summary.seconds:.3g} s")
        print(f"  form finding, {summary.describe_conditions()}")
        print(*(f"  {label:<20} {value}" for label, value in summary.format_rows()), sep="\n")
    if report_output:
        from webcore.operations.form_files import render_form_report

        report_output.write_file(render_form_report(result, sketch.name).encode())
    print_note(f"Wrote {out}" + (f" and {report}" if report else ""))
