"""Writing the webs of a range of seeds as one output."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from webcore.operations.export import SUFFIXES, check_web_output, export_web, list_file_names, resolve_format
from webcore.parameters.base import Model
from webcore.parameters.export import Export
from webcore.progress import Progress, ignore_progress
from webcore.storage import Output
from webcore.web import Web


class SavedWeb(Model):
    path: str
    seed: int
    nodes: int
    threads: int
    anchors: int


def save_series(
    make_web: Callable[[int], Web],
    seeds: range,
    path: Path,
    inputs: Collection[Path] = (),
    progress: Progress = ignore_progress,
    *,
    overwrite: bool = False,
) -> list[SavedWeb]:
    """One web goes to `path`. Several are numbered by seed: `path/0`, or `web-0.3dm` for `web.3dm`."""
    file_format = resolve_format(path, None)
    if len(seeds) == 1:
        paths, prefixes = [path], [""]
        output = check_web_output(path, file_format, inputs, overwrite)
    else:
        if file_format in SUFFIXES:
            paths, prefixes = [path.with_stem(f"{path.stem}-{seed}") for seed in seeds], [""] * len(seeds)
            output = Output(path.parent, f"{path.name}.series", inputs=inputs, overwrite=overwrite)
        else:
            paths, prefixes = [path / str(seed) for seed in seeds], [f"{seed}/" for seed in seeds]
            output = Output(path, file_format, inputs=inputs, overwrite=overwrite)
        output.check(
            prefix + name
            for web_path, prefix in zip(paths, prefixes, strict=True)
            for name in list_file_names(file_format, web_path.name)
        )
    saved_webs: list[SavedWeb] = []

    def generate_files() -> Iterator[tuple[str, bytes]]:
        for seed, web_path, prefix in zip(seeds, paths, prefixes, strict=True):
            progress("Generating", len(saved_webs), len(seeds))
            web = make_web(seed)
            for name, content in export_web(
                web, Export(format=file_format), name=web_path.name
            ).files.items():
                yield prefix + name, content
            saved_webs.append(
                SavedWeb(
                    path=str(web_path),
                    seed=seed,
                    nodes=len(web.nodes),
                    threads=len(web.threads),
                    anchors=int(web.anchors.sum()),
                )
            )

    output.write(generate_files())
    return saved_webs
