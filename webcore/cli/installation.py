"""`webcore generate installation`."""

import json
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter
from pydantic import TypeAdapter

from webcore.cli.console import JsonFlag, OverwriteFlag, print_note, show_progress
from webcore.cli.json_files import read_json_file
from webcore.cli.read_arguments import DEFAULT_READ_ARGUMENTS, read_input_web, resolve_material
from webcore.errors import InputError
from webcore.parameters.groups import Points
from webcore.parameters.installation import Installation, InstallationOptions

_LIKE_HELP = "A scanned web, in any unit, whose degree, length, angle and density statistics are copied."
_OUT_HELP = "A .3dm or .json file, or a directory for CSV. The tables and the report are written with it."


@Parameter(name="*", group="Installation", consume_multiple=True)
class InstallationArguments(InstallationOptions):
    anchor_points: Points = ()
    """The points at which the web may be anchored, three lengths each, such as 0 0 4m 8m 0 4m."""
    anchors: Path | None = None
    """A .3dm, .dxf or .obj file. The web may be anchored at its points, and anywhere on its surfaces."""
    anchor_layers: tuple[str, ...] = ()
    """Read only these layers of that file."""
    units: str | None = None
    """Length unit of that file if it states none, and of the output. Default: the file's, or m."""
    fill: Points = ()
    """The volume to fill: two opposite corners, or more points. Default: the anchors' convex hull."""
    keep_clear: Points = ()
    """Two opposite corners of a box that no thread may cross. Repeat it for more boxes."""
    options_file: Annotated[Path | None, Parameter(name="--options")] = None
    """A JSON file of these options, which may also hold spheres and convex shapes. Flags override it."""

    def to_installation(self) -> Installation:
        from webcore.io.surfaces import read_anchor_options

        if len(self.keep_clear) % 2:
            raise InputError(
                "--keep-clear takes two corners, six lengths in all, for each box.", "keep_clear"
            )
        fields: dict[str, Any] = {}
        if self.options_file:
            fields = dict(read_json_file(self.options_file, TypeAdapter(Installation), "options"))
        values = dict(self) | {
            "fill": {"points": self.fill},
            "keep_clear": [{"points": self.keep_clear[i : i + 2]} for i in range(0, len(self.keep_clear), 2)],
        }
        fields |= {name: values[name] for name in self.model_fields_set & set(Installation.model_fields)}
        if self.anchors:
            from_file = read_anchor_options(self.anchors, self.anchor_layers, self.units)
            from_file["anchor_points"] += fields.get("anchor_points", ())
            fields |= from_file
        return Installation.model_validate(fields)


DEFAULT_ARGUMENTS = InstallationArguments.model_construct()


def generate_installation(
    *,
    out: Annotated[Path, Parameter(help=_OUT_HELP)],
    arguments: InstallationArguments = DEFAULT_ARGUMENTS,
    like: Annotated[Path | None, Parameter(help=_LIKE_HELP)] = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Fill a room with a taut web, and write its cut list, anchor schedule and order of assembly."""
    from webcore.operations import installation
    from webcore.operations.installation_files import check_installation_output, save_installation

    options = arguments.to_installation()
    material = resolve_material(options.material)
    scan = read_input_web(like, DEFAULT_READ_ARGUMENTS, "describe", print_notes=False) if like else None
    paths = (arguments.anchors, arguments.options_file, Path(options.material), *(scan.paths if scan else ()))
    inputs = tuple(path for path in paths if path and path.is_file())
    check_installation_output(out, inputs, overwrite)
    with show_progress() as progress:
        result = installation.generate_installation(
            options, like=scan.web if scan else None, material=material, progress=progress
        )
        files = save_installation(result, out, inputs, progress, overwrite=overwrite)
    summary = result.summary
    for note in summary.notes:
        print_note(note)
    if out.suffix.lower() in (".obj", ".dxf"):
        print_note(f"{out.name} holds the shape, but no rest lengths and so no prestress.")
    if as_json:
        print(json.dumps({"path": str(out), "files": list(map(str, files)), **summary.model_dump()}))
    else:
        print(f"{out}: simulated under self-weight, {summary.describe_conditions()}")
        print(*(f"  {label:<21} {value}" for label, value in summary.format_rows()), sep="\n")
    print_note(f"Wrote {', '.join(file.name for file in files)}")
