"""`webcore modes`."""

import json
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from webcore.cli.console import JsonFlag, OverwriteFlag, print_note, show_progress
from webcore.cli.read_arguments import DEFAULT_READ_ARGUMENTS, ReadArguments, WebPath, read_input_web
from webcore.parameters.modal import ModalAnalysis

DEFAULT_ANALYSIS = ModalAnalysis()


def modes(
    web: WebPath,
    /,
    *,
    out: Annotated[Path | None, Parameter(help="A directory for the animated report and tables.")] = None,
    analysis: Annotated[ModalAnalysis, Parameter(name="*")] = DEFAULT_ANALYSIS,
    read_arguments: ReadArguments = DEFAULT_READ_ARGUMENTS,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Find a web's natural frequencies and mode shapes."""
    from webcore.operations.modal import TABLE_HEADERS, build_modal_files, check_modal_output, compute_modes

    import_result = read_input_web(web, read_arguments)
    output = None if out is None else check_modal_output(out, import_result.paths, overwrite)
    with show_progress() as progress:
        result = compute_modes(import_result.web, analysis, progress=progress)
    name, summary = import_result.name, result.summary
    for note in summary.notes:
        print_note(f"{name}: {note}")
    if as_json:
        print(json.dumps({"name": name, **summary.model_dump()}))
    else:
        print(f"{name}: simulated in {summary.seconds:.3g} s\n  {summary.describe_conditions()}")
        for row in (TABLE_HEADERS, *summary.format_rows()):
            print(
                *(f"{cell:>{len(header) + 2}}" for cell, header in zip(row, TABLE_HEADERS, strict=True)),
                sep="",
            )
    if output is not None:
        files = build_modal_files(result, name)
        output.write(files)
        print_note(f"Wrote {', '.join(files)} in {out}")
