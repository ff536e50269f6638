"""`webcore reproduce`."""

from pathlib import Path
from typing import Annotated

from webcore.cli.console import FLATTENED, JsonFlag, OverwriteFlag, print_note, show_progress
from webcore.parameters.reproduction import Reproduction

DEFAULT_OPTIONS = Reproduction.model_construct()


def reproduce(
    *,
    out: Path = Path("reproduction"),
    options: Annotated[Reproduction, FLATTENED] = DEFAULT_OPTIONS,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Reproduce the paper's experiments on simulated webs, and compare with its published metrics.

    Parameters
    ----------
    out
        The directory for report.html and the runs. The same command resumes from it.
    """
    from webcore.operations import reproduction

    with show_progress() as progress:
        result = reproduction.reproduce(options, out, progress, overwrite=overwrite)
    if as_json:
        print(result.model_dump_json(ensure_ascii=True))
    else:
        print(f"Test scores on the mixed set of {result.webs} webs; labels {result.labels}.")
        for row in result.outcomes:
            if row.webs == "mixed" and row.epochs == result.epochs and not row.changes:
                print(
                    f"{row.protocol:6}{row.model:10}{row.property:10}{row.test} (by length: {row.baseline})"
                )
    print_note(f"Wrote {out / reproduction.REPORT_FILE}")
