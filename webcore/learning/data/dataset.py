"""Data set storage: one file per sample, and a manifest that is written last."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from webcore.devices import SimulatorDevice
from webcore.errors import InputError
from webcore.learning.card import LabelSource
from webcore.parameters.base import Model, to_input_error
from webcore.parameters.simulation import StrainTestName
from webcore.progress import Progress, ignore_progress
from webcore.storage import read_versioned_json
from webcore.web import Web, WebDocument

MANIFEST_FILE = "dataset.json"
DATASET_FORMAT = "webcore.dataset"
DATASET_FORMAT_VERSION = 1

FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]


class SampleOrigin(Model):
    name: str
    group: str
    """The source family or file."""
    parent: str
    """Samples with one parent are not independent."""
    is_cut: bool = False
    """Whether the sample is a crop. If so, each thread's `curve` is its index in the parent."""


class SampleRecord(Model):
    """The first line of a sample's file. The web follows on the second, unless it was skipped."""

    origin: SampleOrigin
    labels: dict[str, float] = Field(default_factory=dict)
    units: dict[str, str] = Field(default_factory=dict)
    source: LabelSource = "simulated"
    test: StrainTestName | None = None
    skipped: str | None = None
    """The error that prevented labeling."""
    seconds: float = 0.0
    seconds_simulating: float = 0.0
    device: SimulatorDevice = "cpu"


class Manifest(Model):
    format: Literal["webcore.dataset"] = "webcore.dataset"
    version: Literal[1] = 1
    folder: FileName
    files: list[FileName]


@dataclass(frozen=True, eq=False)
class Sample:
    record: SampleRecord
    web: Web

    @property
    def name(self) -> str:
        return self.record.origin.name

    @property
    def labels(self) -> dict[str, float]:
        return self.record.labels

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the geometry, quantized to 1e-6 of the box size."""
        local_positions = self.web.box.to_local(self.web.nodes) / max(self.web.box.size)
        geometry = (local_positions * 1e6).round().astype("<i8").tobytes() + self.web.threads.astype(
            "<i8"
        ).tobytes()
        return hashlib.sha256(geometry).hexdigest()[:12]


@dataclass(frozen=True, eq=False)
class LabeledDataset:
    samples: list[Sample]

    @property
    def properties(self) -> tuple[str, ...]:
        return tuple(self.samples[0].labels)


def serialize_sample(record: SampleRecord, web: Web | None) -> bytes:
    lines = [record] if web is None else [record, WebDocument.from_web(web)]
    return "".join(line.model_dump_json() + "\n" for line in lines).encode()


def parse_sample_record(content: bytes) -> SampleRecord:
    return SampleRecord.model_validate_json(content.partition(b"\n")[0])


def read_manifest(directory: Path) -> Manifest:
    path = directory / MANIFEST_FILE
    if not path.is_file():
        is_incomplete = directory.is_dir() and any(directory.glob("dataset-*"))
        hint = (
            "Run the same `webcore dataset` again to finish it"
            if is_incomplete
            else "Make one with `webcore dataset`"
        )
        raise InputError(f"{directory} holds no finished data set. {hint}.", "dataset")
    try:
        return Manifest.model_validate(read_versioned_json(path, DATASET_FORMAT, DATASET_FORMAT_VERSION))
    except ValidationError as error:
        raise InputError(f"{path} is damaged: {to_input_error(error)}", "dataset") from None


def list_dataset_paths(directory: Path) -> list[Path]:
    """The manifest, and the directory of samples."""
    return [directory / MANIFEST_FILE, directory / read_manifest(directory).folder]


def read_dataset(directory: Path, progress: Progress = ignore_progress) -> LabeledDataset:
    manifest = read_manifest(directory)
    samples = []
    for index, name in enumerate(manifest.files):
        progress("Reading the data set", index, len(manifest.files))
        samples.append(read_sample(directory / manifest.folder / name))
    if not samples:
        raise InputError(f"{directory} holds no samples.", "dataset")
    return LabeledDataset(samples)


def read_sample(path: Path) -> Sample:
    try:
        content = path.read_bytes()
        web = WebDocument.model_validate_json(content.partition(b"\n")[2]).to_web()
        return Sample(parse_sample_record(content), web)
    except FileNotFoundError, ValidationError, InputError:
        raise InputError(
            f"{path} is damaged or missing. Delete it and run the same `webcore dataset` again.", "dataset"
        ) from None
