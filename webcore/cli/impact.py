"""`webcore impact`."""

import json
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from webcore.cli.console import CPU_COUNT, JsonFlag, OverwriteFlag, WorkerCount, print_note, show_progress
from webcore.cli.read_arguments import DEFAULT_READ_ARGUMENTS, ReadArguments, read_input_web
from webcore.parameters.impact import Impact


def impact(
    web: Annotated[Path, Parameter(help="A file, or a directory with nodes.csv and edges.csv.")],
    /,
    *,
    options: Annotated[Impact, Parameter(name="*", group="Impact", allow_leading_hyphen=True)],
    out: Annotated[
        Path | None, Parameter(help="A directory for the animation, Rhino file and tables.")
    ] = None,
    threads: WorkerCount = CPU_COUNT,
    read_arguments: ReadArguments = DEFAULT_READ_ARGUMENTS,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Drop or throw a mass into a web."""
    from webcore.operations.impact import simulate_impact

    import_result, output = read_input_web(web, read_arguments), None
    if out is not None:
        from webcore.operations.impact_files import check_impact_output

        output = check_impact_output(out, import_result.paths, overwrite)
    with show_progress() as progress:
        result = simulate_impact(import_result.web, options, progress=progress, worker_count=threads)
    name, summary = import_result.name, result.summary
    for note in summary.notes:
        print_note(f"{name}: {note}")
    if as_json:
        print(json.dumps({"name": name, **summary.model_dump()}))
    else:
        print(f"{name}: simulated in {summary.seconds:.3g} s\n  impact, {summary.describe_conditions()}")
        print("\n".join(f"  {label:<18} {value}" for label, value in summary.format_rows()))
    if output is not None:
        from webcore.operations.impact_files import build_impact_files

        with show_progress() as progress:
            files = build_impact_files(result, name, progress)
        output.write(files)
        print_note(f"Wrote {', '.join(files)} in {out}")
