"""Reading a web from files, from bytes, or from Grasshopper's curves."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePath

from webcore.errors import InputError
from webcore.io import formats
from webcore.io.parsed_file import ParsedFile
from webcore.io.tables.web_writer import METADATA_FILE
from webcore.io.up_axis import get_rotation
from webcore.io.web_builder import BuildResult, ReadPurpose, build_web
from webcore.materials import Material
from webcore.operations.info import describe_import
from webcore.operations.schemas.info import WebInfo
from webcore.parameters.reading import Curves, ReadOptions
from webcore.storage import require_complete
from webcore.units import get_si_factor
from webcore.web import Web

__all__ = ["ImportResult", "ReadPurpose", "import_web", "read_web", "web_from_curves"]

DEFAULT_READ_OPTIONS = ReadOptions()


@dataclass(frozen=True, eq=False)
class ImportResult:
    name: str
    build_result: BuildResult
    paths: tuple[Path, ...] = ()
    """The files that were read, which no export may replace."""

    @property
    def web(self) -> Web:
        return self.build_result.web

    @cached_property
    def info(self) -> WebInfo:
        result = self.build_result
        return describe_import(
            result.web, self.name, result.unit, result.changes, result.unmatched_markers, result.notes
        )

    @property
    def notes(self) -> list[str]:
        """What was changed, and what the user should check."""
        return self.info.notes


@contextmanager
def _disable_gc() -> Iterator[None]:
    """Parsing allocates millions of acyclic objects, and cycle collection takes a third of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_disable_gc()
def read_web(
    path: Path | str,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    *,
    edges: Path | str | None = None,
    anchor_surface: Path | str | None = None,
    materials: Sequence[Material] = (),
    purpose: ReadPurpose = "test",
) -> ImportResult:
    """Read a file, a directory of tables, or a nodes file with its `edges`.

    `materials` are custom materials, which files and options may refer to by name.
    """
    path = Path(path)
    paths = _resolve_paths(path, Path(edges) if edges else None)
    files = [_read_file(file) for file in paths]
    if len(files) == 1:
        parsed_file = formats.parse_files(dict(files), options)
    else:
        parsed_file = formats.read_tables(files[0], files[1], files[2] if len(files) > 2 else None, options)
    del files
    if anchor_surface:
        parsed_file = _attach_anchor_surface(parsed_file, _read_file(Path(anchor_surface)), options)
        paths.append(Path(anchor_surface))
    name = (path.resolve().parent if path.stem.lower() == "nodes" else path.resolve()).name
    return ImportResult(name, build_web(parsed_file, name, options, materials, purpose), tuple(paths))


@_disable_gc()
def import_web(
    files: Mapping[str, bytes],
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    *,
    materials: Sequence[Material] = (),
    purpose: ReadPurpose = "test",
) -> ImportResult:
    """Read from memory. `files` maps names to contents: one file, or the tables of a directory."""
    parsed_file = formats.parse_files(files, options)
    name = PurePath(next(iter(files))).name if len(files) == 1 else "web"
    return ImportResult(name, build_web(parsed_file, name, options, materials, purpose))


@_disable_gc()
def web_from_curves(
    curves: Curves, *, materials: Sequence[Material] = (), purpose: ReadPurpose = "test"
) -> ImportResult:
    """Build a web from drawn curves. `Web.curve` holds each thread's index into `curves.curves`."""
    from webcore.io.curves import DRAWING_NAME, read_curves

    parsed_file, options = read_curves(curves)
    return ImportResult("curves", build_web(parsed_file, DRAWING_NAME, options, materials, purpose))


def _resolve_paths(path: Path, edges: Path | None) -> list[Path]:
    """Return one file; or the node table, the edge table and, if it exists, the metadata file."""
    for input_path in filter(None, (path, edges)):
        require_complete(input_path / "nodes.csv" if input_path.is_dir() else input_path)
        if not input_path.exists():
            raise InputError(f"{input_path} does not exist.")
    directory = path if path.is_dir() else path.parent
    if path.is_dir():
        if edges:
            raise InputError(f"--edges goes with a nodes file, but {path} is a directory.", "edges")
        names = [file.name for file in path.iterdir() if file.is_file()]
        path, edges = (directory / name for name in formats.find_node_and_edge_tables(names, str(path)))
    elif edges is None:
        formats.require_known_format(path.name)
        sibling_path = path.with_name(formats.NODE_WORDS.sub("edges", path.name))
        if sibling_path == path or not formats.is_table(path.name) or not sibling_path.is_file():
            return [path]
        edges = sibling_path
    metadata_path = directory / METADATA_FILE
    return [
        path,
        edges,
        *([metadata_path] if path.name.lower() == "nodes.csv" and metadata_path.is_file() else []),
    ]


def _read_file(path: Path) -> tuple[str, bytes]:
    try:
        formats.check_file_size(path.name, path.stat().st_size)
        return path.name, path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def _attach_anchor_surface(
    parsed_file: ParsedFile, file: tuple[str, bytes], options: ReadOptions
) -> ParsedFile:
    """A surface file that states no unit is in the web's."""
    from webcore.io.surfaces import read_surface

    triangles, unit, up_axis = read_surface(*file)
    if options.up_axis is None:
        triangles = triangles @ get_rotation(up_axis) @ get_rotation(parsed_file.up_axis).T
    web_unit = options.units or parsed_file.unit
    factor = get_si_factor(unit) / get_si_factor(web_unit) if unit and web_unit else 1.0
    return replace(parsed_file, triangles=triangles * factor / (options.scale or 1.0))
