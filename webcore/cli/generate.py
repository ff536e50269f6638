"""`webcore generate`: procedural webs, cropped cubes, and the paper's two synthesis methods."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter, validators

from webcore.cli.console import FLATTENED, JsonFlag, OverwriteFlag, show_progress
from webcore.cli.installation import generate_installation
from webcore.cli.read_arguments import (
    DEFAULT_READ_ARGUMENTS,
    ReadArguments,
    WebPath,
    read_input_web,
    resolve_material,
)
from webcore.errors import InputError
from webcore.parameters.base import Model
from webcore.parameters.generation import CropOptions, Family, Generation, ShapeOptions
from webcore.parameters.synthesis import CubeComposition, NodeAddition

if TYPE_CHECKING:
    from webcore.web import Web

generate = App(name="generate", help="Generate webs from a seed.")
generate.command(generate_installation, name="installation")

OutputPath = Annotated[
    Path, Parameter(help="A file such as web.3dm, or with no suffix a directory of nodes.csv and edges.csv.")
]
WebCount = Annotated[
    int,
    Parameter(
        help="Number of webs, with consecutive seeds. Several go to OUT/0, OUT/1, or web-0.3dm, web-1.3dm.",
        validator=validators.Number(gte=1, lte=100_000),
    ),
]
DEFAULT_SHAPE, DEFAULT_CROP = ShapeOptions.model_construct(), CropOptions.model_construct()
DEFAULT_ADDITION, DEFAULT_COMPOSITION = NodeAddition.model_construct(), CubeComposition.model_construct()


@generate.default
def generate_family(
    family: Family = "tangle",
    /,
    *,
    out: OutputPath,
    options: Annotated[ShapeOptions, FLATTENED] = DEFAULT_SHAPE,
    material: str | None = None,
    diameter: str | None = None,
    count: WebCount = 1,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Generate a web of one family.

    Parameters
    ----------
    family
        The kind of web.
    material
        A material's name or file. Default: dragline silk.
    diameter
        Such as 2mm. Default: 3.93um.
    """
    from webcore.operations import generation

    resolved_material = None if material is None else resolve_material(material)
    generation_options = Generation.model_validate(dict(options, family=family, diameter=diameter))
    input_paths = [Path(material)] if material and Path(material).is_file() else []
    _write_webs(
        lambda seed: generation.generate(_replace_seed(generation_options, seed), resolved_material),
        options.seed,
        count,
        out,
        input_paths,
        overwrite,
        as_json,
    )


@generate.command(name="crop")
def generate_crops(
    web: WebPath,
    /,
    *,
    out: OutputPath,
    options: Annotated[CropOptions, FLATTENED, Parameter(allow_leading_hyphen=True)] = DEFAULT_CROP,
    count: WebCount = 1,
    read_arguments: ReadArguments = DEFAULT_READ_ARGUMENTS,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Cut cubes from a web. Their cut ends become anchors."""
    from webcore.operations.generation import crop_cube

    if options.corner is not None and count > 1:
        raise InputError("One corner gives one cube. Leave out --corner or --count.", "count")
    source = read_input_web(web, read_arguments, "show")
    _write_webs(
        lambda seed: crop_cube(source.web, _replace_seed(options, seed)),
        options.seed,
        count,
        out,
        source.paths,
        overwrite,
        as_json,
    )


@generate.command(name="node-addition")
def generate_by_node_addition(
    web: WebPath,
    /,
    *,
    out: OutputPath,
    options: Annotated[NodeAddition, FLATTENED] = DEFAULT_ADDITION,
    count: WebCount = 1,
    read_arguments: ReadArguments = DEFAULT_READ_ARGUMENTS,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Add random nodes around a web, as the paper does."""
    from webcore.operations.generation import add_nodes

    source = read_input_web(web, read_arguments)
    _write_webs(
        lambda seed: add_nodes(source.web, _replace_seed(options, seed)),
        options.seed,
        count,
        out,
        source.paths,
        overwrite,
        as_json,
    )


@generate.command(name="cube-composition")
def generate_by_cube_composition(
    web: WebPath,
    other: Path | None = None,
    /,
    *,
    out: OutputPath,
    options: Annotated[CubeComposition, FLATTENED] = DEFAULT_COMPOSITION,
    count: WebCount = 1,
    read_arguments: ReadArguments = DEFAULT_READ_ARGUMENTS,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Stack two cubes alternately and join their seams, as the paper does.

    Parameters
    ----------
    other
        The second cube. With none, both are cut from the web.
    """
    from webcore.operations.generation import compose_cubes

    sources = [read_input_web(path, read_arguments) for path in (web, other) if path is not None]
    second_web = None if other is None else sources[1].web
    input_paths = [path for source in sources for path in source.paths]
    _write_webs(
        lambda seed: compose_cubes(sources[0].web, second_web, _replace_seed(options, seed)),
        options.seed,
        count,
        out,
        input_paths,
        overwrite,
        as_json,
    )


def _replace_seed[Options: Model](options: Options, seed: int) -> Options:
    return options.model_copy(update={"seed": seed})


def _write_webs(
    generate_web: Callable[[int], Web],
    first_seed: int,
    count: int,
    output_path: Path,
    input_paths: Sequence[Path],
    overwrite: bool,
    as_json: bool,
) -> None:
    from webcore.operations.series import save_series

    with show_progress() as progress:
        seeds = range(first_seed, first_seed + count)
        saved_webs = save_series(generate_web, seeds, output_path, input_paths, progress, overwrite=overwrite)
    for saved_web in saved_webs:
        description = (
            f"{saved_web.nodes:,} nodes, {saved_web.threads:,} threads, {saved_web.anchors:,} anchors"
        )
        print(json.dumps(saved_web.model_dump()) if as_json else f"{saved_web.path}: {description}")
