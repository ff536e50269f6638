"""`webcore dataset`."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from webcore.cli.console import FLATTENED, DeviceOption, JsonFlag, OverwriteFlag, print_note, show_progress
from webcore.cli.read_arguments import DEFAULT_READ_ARGUMENTS, ReadArguments, read_input_web, resolve_material
from webcore.errors import InputError, WebcoreError
from webcore.parameters.dataset import Dataset, SamplingOptions
from webcore.progress import Progress

if TYPE_CHECKING:
    from webcore.web import Web

DEFAULT_OPTIONS = SamplingOptions.model_construct()
CONNECT_TIMEOUT_SECONDS = 10


def dataset(
    *webs: Path,
    out: Path,
    labels: Path | None = None,
    options: Annotated[SamplingOptions, FLATTENED, Parameter(consume_multiple=True)] = DEFAULT_OPTIONS,
    workers: Annotated[int | None, Parameter(validator=validators.Number(gte=1, lte=1024))] = None,
    device: DeviceOption = "auto",
    cluster: str | None = None,
    read_arguments: ReadArguments = DEFAULT_READ_ARGUMENTS,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Label generated webs, or your own, for training.

    Parameters
    ----------
    webs
        Your webs, or directories of them. With none, webs are generated.
    out
        The data set's directory. The same command resumes it, and a greater count extends it.
    labels
        A table of your own labels: a column of web names, then a column for each property.
    workers
        Webs labelled in parallel on this computer. Default: one per core.
    cluster
        The address of a Dask scheduler whose workers have Webcore installed.
    """
    from webcore.operations.dataset import LabelTable, create_dataset

    if labels is not None and not labels.is_file():
        raise InputError(f"{labels} does not exist.", "labels")
    label_table = (
        None if labels is None else LabelTable(labels.read_bytes(), labels.name, read_arguments.decimal)
    )
    # Input webs get their material and diameter in `read_input_web`.
    dataset_options = Dataset(**dict(options), diameter=None if webs else read_arguments.diameter)
    material = resolve_material(read_arguments.material) if read_arguments.material and not webs else None
    with show_progress() as progress:
        input_webs, input_paths = _read_webs(
            webs, [out] if labels is None else [out, labels], read_arguments, labels is None, progress
        )
        input_paths += [Path(name) for name in (labels, read_arguments.material) if name]
        with _open_executor(cluster) as executor:
            summary = create_dataset(
                dataset_options,
                out,
                progress,
                input_webs,
                label_table,
                executor,
                workers,
                material,
                input_paths=input_paths,
                overwrite=overwrite,
                device=device,
            )

    for note in summary.notes:
        print_note(note)
    for name, reason in summary.skipped.items():
        print_note(f"Left out {name}: {reason}")
    if as_json:
        print(summary.model_dump_json(ensure_ascii=True))
        return
    print(f"{out}: {summary.samples} samples of {summary.parents} parent webs, {summary.resumed} resumed")
    for name, statistics in summary.properties.items():
        value_range = f"{statistics.least:.4g} to {statistics.greatest:.4g} {statistics.unit}".rstrip()
        print(f"{name}: {value_range}, {' and '.join(summary.sources)}")


def _read_webs(
    paths: Sequence[Path],
    ignored_paths: Sequence[Path],
    read_arguments: ReadArguments,
    will_simulate: bool,
    progress: Progress,
) -> tuple[dict[str, Web], list[Path]]:
    from webcore.operations.dataset import find_web_paths

    web_paths = [web for path in paths for web in find_web_paths(path, ignored_paths)]
    webs: dict[str, Web] = {}
    input_paths: list[Path] = []
    for index, path in enumerate(web_paths):
        progress("Reading webs", index, len(web_paths))
        import_result = read_input_web(path, read_arguments, "test" if will_simulate else "show")
        if import_result.name in webs:
            raise InputError(f"Two webs are named {import_result.name}. Rename {path}.", "webs")
        webs[import_result.name] = import_result.web
        input_paths += import_result.paths
    return webs, input_paths


@contextmanager
def _open_executor(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            "A cluster needs Dask. Install it with: pip install 'webcore[cluster]'", "cluster"
        ) from None
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except OSError, ValueError, RuntimeError:
        raise InputError(f"No Dask scheduler answers at {address}.", "cluster") from None
    with client:
        if not client.nthreads():
            print_note(f"Waiting for a worker to join {address}.")
        try:
            yield client.get_executor(pure=False)
        except KilledWorker:
            raise WebcoreError(
                "Workers crashed repeatedly on one web. Check their memory, then run this again."
            ) from None
