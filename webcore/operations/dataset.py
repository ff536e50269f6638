"""Creates a data set from generated or provided webs, with simulated or provided labels."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from webcore.devices import Device, SimulatorDevice
from webcore.errors import InputError
from webcore.materials import Material
from webcore.operations.generation import resolve_material
from webcore.parameters.base import Model
from webcore.parameters.dataset import Dataset
from webcore.parameters.simulation import StrainTestName
from webcore.progress import Progress, ignore_progress
from webcore.runs import compute_run_name, open_run
from webcore.storage import Output
from webcore.web import Web, WebDocument

if TYPE_CHECKING:
    from webcore.learning.data.dataset import SampleRecord

WEB_SUFFIXES = (".3dm", ".dxf", ".obj", ".json", ".csv", ".tsv", ".xlsx")


@dataclass(frozen=True)
class LabelTable:
    content: bytes
    name: str = "The labels table"
    decimal: Literal["point", "comma"] | None = None


class LabelRange(Model):
    unit: str
    least: float
    mean: float
    greatest: float


class DatasetSummary(Model):
    samples: int
    parents: int
    resumed: int
    """The number of samples that an earlier run had completed."""
    skipped: dict[str, str]
    """Why each of these samples could not be labelled."""
    properties: dict[str, LabelRange]
    sources: list[str]
    """simulated, interpolated or given."""
    test: StrainTestName | None
    seconds: float
    """CPU time spent making and labelling the webs, over all workers."""
    seconds_simulating: float
    device: SimulatorDevice = "cpu"
    """cuda if a GPU labelled any sample."""
    notes: tuple[str, ...] = ()
    """The rows of the labels table that were skipped."""


def create_dataset(
    options: Dataset,
    output_directory: Path | str,
    progress: Progress = ignore_progress,
    webs: Mapping[str, Web] | None = None,
    labels: LabelTable | bytes | None = None,
    executor: Executor | None = None,
    worker_count: int | None = None,
    material: Material | None = None,
    *,
    input_paths: Collection[Path] = (),
    overwrite: bool = False,
    device: Device = "auto",
) -> DatasetSummary:
    """The same call resumes, and a greater `count` or `crops` extends the data set.

    `material` is a user-defined material that overrides `options.material`. `overwrite`
    replaces another data set in `output_directory`, or an edited `dataset.json`, but none of `input_paths`.
    The workers of an `executor` simulate on their CPUs for every `device`.
    """
    from webcore.learning.data.dataset import MANIFEST_FILE, Manifest, SampleRecord
    from webcore.learning.data.labeling import label_samples
    from webcore.learning.data.sample_specs import (
        build_generated_specs,
        build_provided_specs,
        require_testable,
    )

    output_directory = Path(output_directory)
    provided_records: dict[str, SampleRecord] = {}
    notes: tuple[str, ...] = ()
    if labels is not None:
        from webcore.learning.data.label_table import read_labels

        if not webs or options.crops or options.slices:
            raise InputError("labels requires input webs, with no crops or slices.", "labels")
        label_table = LabelTable(labels) if isinstance(labels, bytes) else labels
        table = read_labels(label_table.content, label_table.name, list(webs), label_table.decimal)
        specs, notes = build_provided_specs(webs, table.parents, options), table.notes
        provided_records = {
            spec.file: SampleRecord(
                origin=spec.origin,
                labels=table.values[spec.origin.name],
                units=table.units,
                source="given",
            )
            for spec in specs
        }
    elif webs:
        if not options.crops and not options.slices:
            require_testable(webs)
        specs = build_provided_specs(webs, {}, options)
    else:
        specs = build_generated_specs(options)

    material = resolve_material(options, material)
    specs = [spec.with_section(material, options.diameter) for spec in specs]

    inputs = {
        "options": options.model_dump(mode="json", exclude={"count", "crops", "material"}),
        "material": material and _compute_digest(material),
        "cropped": options.crops > 0,
        "webs": {name: _compute_digest(WebDocument.from_web(web)) for name, web in (webs or {}).items()},
        "order": list(webs or ()),
        "labels": [_compute_digest(record) for record in provided_records.values()],
    }
    output = _check_dataset_output(
        output_directory, compute_run_name("dataset", inputs), input_paths, overwrite
    )
    with open_run(output_directory, "dataset", inputs) as run:
        records, resumed_count = label_samples(
            specs, provided_records, options.test, run, executor, worker_count, progress, device
        )
        files = [spec.file for spec in specs if not records[spec.file].skipped]
        if not files:
            raise InputError(f"No web could be labelled. {records[specs[0].file].skipped}")
        output.write(
            {
                MANIFEST_FILE: Manifest(folder=run.directory.name, files=files)
                .model_dump_json(indent=1)
                .encode()
            }
        )
    summary = _build_summary([records[spec.file] for spec in specs], resumed_count)
    return summary.model_copy(update={"notes": notes})


def _check_dataset_output(
    directory: Path, run_directory_name: str, inputs: Collection[Path], overwrite: bool
) -> Output:
    from webcore.learning.data.dataset import MANIFEST_FILE, read_manifest

    adopted = [MANIFEST_FILE] if any(directory.glob("dataset-*/run.json")) else []
    output = Output(directory, "dataset", inputs=inputs, overwrite=overwrite, adopted=adopted).check(
        [MANIFEST_FILE]
    )
    if (
        not overwrite
        and (directory / MANIFEST_FILE).exists()
        and read_manifest(directory).folder != run_directory_name
    ):
        raise InputError(
            f"{directory} holds another data set. Choose another directory, or pass --overwrite.", "out"
        )
    return output


def find_web_paths(path: Path, ignored: Sequence[Path] = ()) -> list[Path]:
    """Return `[path]` if it is one web, or else the webs in that directory."""
    from webcore.io import formats

    if not path.is_dir():
        return [path]
    ignored_paths = {ignored_path.resolve() for ignored_path in ignored}
    entries = [entry for entry in sorted(path.glob("[!.~]*")) if entry.resolve() not in ignored_paths]
    tables = [entry for entry in entries if entry.is_file() and formats.is_table(entry.name)]
    node_tables = [table for table in tables if formats.NODE_WORDS.search(table.stem)]
    edge_tables = {table.with_name(formats.NODE_WORDS.sub("edges", table.name)) for table in node_tables}
    web_paths = [
        entry
        for entry in entries
        if entry.is_dir()
        or entry in node_tables
        or (entry.suffix.lower() in WEB_SUFFIXES and entry not in edge_tables)
    ]
    if (len(node_tables) == 1 and web_paths == node_tables) or any(
        formats.NODE_WORDS.fullmatch(table.stem) for table in node_tables
    ):
        return [path]
    if not web_paths:
        raise InputError(f"{path} holds no webs.", "webs")
    return web_paths


def _compute_digest(content: Model) -> str:
    return hashlib.sha256(content.model_dump_json().encode()).hexdigest()[:16]


def _build_summary(records: Sequence[SampleRecord], resumed_count: int) -> DatasetSummary:
    labeled_records = [record for record in records if not record.skipped]
    columns = {
        name: np.array([record.labels[name] for record in labeled_records])
        for name in labeled_records[0].labels
    }
    return DatasetSummary(
        samples=len(labeled_records),
        parents=len({record.origin.parent for record in labeled_records}),
        resumed=resumed_count,
        skipped={record.origin.name: record.skipped for record in records if record.skipped},
        properties={
            name: LabelRange(
                unit=labeled_records[0].units[name],
                least=values.min(),
                mean=values.mean(),
                greatest=values.max(),
            )
            for name, values in columns.items()
        },
        sources=sorted({record.source for record in labeled_records}),
        test=labeled_records[0].test,
        seconds=sum(record.seconds for record in labeled_records),
        seconds_simulating=sum(record.seconds_simulating for record in labeled_records),
        device="cuda" if any(record.device == "cuda" for record in labeled_records) else "cpu",
    )
