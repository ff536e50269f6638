"""Arguments for reading webs, shared by all commands."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from webcore.cli.console import print_note
from webcore.parameters.groups import Points
from webcore.parameters.reading import ReadOptions

if TYPE_CHECKING:
    from webcore.materials import Material
    from webcore.operations.reading import ImportResult, ReadPurpose

_WEB_HELP = "A .3dm, .dxf, .obj, COMPAS .json, .xlsx or table of segments; a CSV directory; or a nodes file."
_LARGE_INPUT_BYTES = 10_000_000
_MATERIAL_SUFFIXES = (".json", ".csv", ".tsv", ".txt")

WebPath = Annotated[Path, Parameter(help=_WEB_HELP)]
WebPaths = Annotated[list[Path], Parameter(help=_WEB_HELP)]


@Parameter(name="*", group="Reading", show_default=False)
class ReadArguments(ReadOptions):
    anchor_points: Annotated[Points, Parameter(allow_leading_hyphen=True)] = ()
    """Anchor the web at this point, such as 3m 0 0, not at the file's markers. Repeat it for more."""
    edges: Path | None = None
    """The edges table that goes with a nodes file."""
    anchor_surface: Path | None = None
    """Anchor the nodes that touch the surfaces in this .3dm, .obj or .dxf file."""


DEFAULT_READ_ARGUMENTS = ReadArguments.model_construct()


def read_input_web(
    path: Path, read_arguments: ReadArguments, purpose: ReadPurpose = "test", *, print_notes: bool = True
) -> ImportResult:
    """Read a web and, if `print_notes`, print its cleaning notes. A material can be a file path."""
    from webcore.operations.reading import read_web

    custom_materials: list[Material] = []
    material_paths: list[str] = []

    def load_material_name(material: str | None) -> str | None:
        if material is None or not _is_file_name(material):
            return material
        material_paths.append(material)
        custom_materials.append(resolve_material(material))
        return custom_materials[-1].name

    material_options: dict[str, Any] = {
        "material": load_material_name(read_arguments.material),
        "default_material": load_material_name(read_arguments.default_material),
        "layer_material": tuple(
            (layer, load_material_name(material)) for layer, material in read_arguments.layer_material
        ),
    }
    if (byte_count := _count_input_bytes(path)) > _LARGE_INPUT_BYTES:
        print_note(f"Reading and cleaning {path.name} ({byte_count / 1e6:,.0f} MB)...")
    import_result = read_web(
        path,
        read_arguments.model_copy(update=material_options),
        edges=read_arguments.edges,
        anchor_surface=read_arguments.anchor_surface,
        materials=custom_materials,
        purpose=purpose,
    )
    for note in import_result.notes if print_notes else ():
        print_note(note if note.startswith(import_result.name) else f"{import_result.name}: {note}")
    return replace(import_result, paths=(*import_result.paths, *map(Path, material_paths)))


def read_input_webs(paths: list[Path], read_arguments: ReadArguments) -> list[ImportResult]:
    """Webs that share a name are named by their paths instead, so that their results differ."""
    results = [read_input_web(path, read_arguments) for path in paths]
    name_counts = Counter({path: result.name for path, result in zip(paths, results, strict=True)}.values())
    return [
        replace(result, name=str(path)) if name_counts[result.name] > 1 else result
        for path, result in zip(paths, results, strict=True)
    ]


def resolve_material(text: str) -> Material:
    """`text` is a built-in material's name, or the path of a material file or stress-strain table."""
    from webcore.materials import get_material

    if not _is_file_name(text):
        return get_material(text)
    from webcore.operations.materials import read_material

    material = read_material(Path(text))
    print_note(f"{material.name}: {material.source}")
    return material


def _count_input_bytes(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.glob("*.csv")) if file.is_file())


def _is_file_name(material: str) -> bool:
    return Path(material).suffix.lower() in _MATERIAL_SUFFIXES
