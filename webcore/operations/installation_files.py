"""The files from which an installation is built: cut list, anchor schedule, order of assembly and report."""

from pathlib import Path

from webcore.io.fabrication.assembly import build_anchor_schedule, build_assembly_order
from webcore.io.tables.writer import write_table
from webcore.operations.export import SUFFIXES, export_web, list_file_names, resolve_format
from webcore.operations.installation import InstallationResult
from webcore.parameters.export import Export
from webcore.progress import Progress, ignore_progress
from webcore.reports.page import (
    render_figure,
    render_heading,
    render_list,
    render_page,
    render_paragraph,
    render_table,
)
from webcore.reports.web_figure import plot_web
from webcore.storage import Output

DOCUMENT_NAMES = (
    *list_file_names("cutlist", "cut_list.csv"),
    "anchor_schedule.csv",
    "assembly.csv",
    "report.html",
)


def build_installation_files(result: InstallationResult, name: str = "Installation") -> dict[str, bytes]:
    """Return the files of `DOCUMENT_NAMES`. `name` is the report's title."""
    web, summary = result.web, result.summary
    schedule = build_anchor_schedule(web, result.reactions)
    report = render_page(
        name,
        render_paragraph(f"Simulated: load test under self-weight, {summary.describe_conditions()}."),
        render_table(("Figure", "Value"), summary.format_rows()),
        render_list(summary.notes),
        render_heading("Form and prestress"),
        render_figure(plot_web(web, values=result.tension, label="Tension (N)")),
        render_heading("Anchor schedule"),
        render_table((key.replace("_", " ") for key in schedule), zip(*schedule.values(), strict=True)),
    )
    return {
        **export_web(web, Export(format="cutlist")).files,
        "anchor_schedule.csv": write_table(schedule),
        "assembly.csv": write_table(build_assembly_order(web, result.tension)),
        "report.html": report.encode(),
    }


def check_installation_output(path: Path, inputs: tuple[Path, ...] = (), overwrite: bool = False) -> Output:
    file_format = resolve_format(path, None)
    directory = path.parent if file_format in SUFFIXES or path.name.lower() == "nodes.csv" else path
    output = Output(
        directory, path.name if file_format in SUFFIXES else file_format, inputs=inputs, overwrite=overwrite
    )
    documents = [_get_prefix(path) + name for name in DOCUMENT_NAMES]
    return output.check([*list_file_names(file_format, path.name), *documents])


def save_installation(
    result: InstallationResult,
    path: Path | str,
    inputs: tuple[Path, ...] = (),
    progress: Progress = ignore_progress,
    *,
    overwrite: bool = False,
) -> list[Path]:
    """Write the web to `path`. Its documents go in that directory, or beside that file with its stem."""
    path = Path(path)
    output = check_installation_output(path, inputs, overwrite)
    files = export_web(result.web, Export(format=resolve_format(path, None)), progress, path.name).files
    documents = build_installation_files(result, path.stem)
    return output.write(files | {_get_prefix(path) + name: data for name, data in documents.items()})


def _get_prefix(path: Path) -> str:
    return f"{path.stem}_" if resolve_format(path, None) in SUFFIXES else ""
