"""`webcore view`."""

import sys
import webbrowser
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from webcore.cli.console import OverwriteFlag, show_progress
from webcore.cli.read_arguments import DEFAULT_READ_ARGUMENTS, ReadArguments, WebPath, read_input_web
from webcore.errors import InputError
from webcore.parameters.simulation import StrainTestName


def view(
    web: WebPath,
    out: Annotated[
        Path | None, Parameter(help="The page to write. Default: the web's name and .html.")
    ] = None,
    *,
    test: Annotated[
        StrainTestName | None, Parameter(help="Also simulate this test, and show the progressive failure.")
    ] = None,
    show: Annotated[bool, Parameter(help="From a terminal, open the page in a browser.")] = True,
    read_arguments: ReadArguments = DEFAULT_READ_ARGUMENTS,
    overwrite: OverwriteFlag = False,
) -> None:
    """Write an offline page that shows a web in 3D."""
    from webcore.operations.view import render_view_page
    from webcore.storage import Output

    if out and out.suffix and out.suffix.lower() not in (".html", ".htm") and not out.is_dir():
        raise InputError(f"{out.name}: the page's name must end in .html.", "out")
    import_result = read_input_web(web, read_arguments, "test" if test else "show")
    if out is None or out.is_dir() or not out.suffix:
        out = (out or Path()) / f"{Path(import_result.name).stem}.html"
    output = Output.for_file(out, inputs=import_result.paths, overwrite=overwrite).check()
    with show_progress() as progress:
        page = render_view_page(import_result, test, progress)
    output.write_file(page.encode())
    print(f"Wrote {out}")
    if show and sys.stdout.isatty():
        webbrowser.open(out.resolve().as_uri())
