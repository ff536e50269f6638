"""Generates and labels samples in parallel, saving each one as soon as it is complete."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from functools import partial
from itertools import batched

from pydantic import ValidationError

from webcore.devices import Device
from webcore.errors import InputError, SolveError
from webcore.learning.data.dataset import SampleRecord, parse_sample_record, serialize_sample
from webcore.learning.data.sample_specs import SampleSpec
from webcore.mechanics import strain_test
from webcore.mechanics.batch import select_device, try_strain_tests
from webcore.mechanics.results import StrainResult
from webcore.mechanics.warmup import compile_kernels
from webcore.parallel import TaskProgress, map_parallel, run_tasks
from webcore.parameters.simulation import Simulation, StrainTestName
from webcore.process_pool import acquire_process_pool
from webcore.progress import Progress, ignore_progress
from webcore.runs import Run
from webcore.web import Web

SECONDS_PER_SAMPLE = 0.1
"""The approximate CPU time to generate and label a web of the default size."""
GPU_BATCH_SIZE = 512


def label_samples(
    specs: Sequence[SampleSpec],
    provided_records: Mapping[str, SampleRecord],
    test: StrainTestName,
    run: Run,
    executor: Executor | None,
    worker_count: int | None,
    progress: Progress,
    device: Device = "auto",
) -> tuple[dict[str, SampleRecord], int]:
    """Return the records by file name, and the number that `run` already held.

    `provided_records` holds the user's labels, by file name.
    """
    records = {spec.file: record for spec in specs if (record := _read_saved_record(run, spec.file))}
    resumed_count, worker_count = len(records), worker_count or os.cpu_count() or 1

    def report_progress() -> None:
        progress("Labelling", len(records), len(specs))

    def save_sample(batch: Sequence[SampleSpec], index: int, content: bytes) -> None:
        run.write(batch[index].file, content)
        records[batch[index].file] = parse_sample_record(content)

    def get_known_record(spec: SampleSpec) -> SampleRecord | None:
        if spec.interpolation_endpoints:
            return _interpolate_record(spec, records)
        return provided_records.get(spec.file)

    def label_on_cpu(batch: Sequence[SampleSpec]) -> None:
        with (
            nullcontext(executor)
            if executor
            else acquire_process_pool(worker_count, len(batch), SECONDS_PER_SAMPLE * len(batch))
        ) as pool:
            tasks = (partial(label_sample, spec, get_known_record(spec), test) for spec in batch)
            run_tasks(tasks, partial(save_sample, batch), worker_count, pool, report_progress)

    # The endpoints of a sliding window precede the slices that interpolate their labels.
    remaining = [spec for spec in specs if spec.file not in records]
    simulated = [
        spec for spec in remaining if not spec.interpolation_endpoints and spec.file not in provided_records
    ]
    if simulated and executor is None:
        compile_kernels(progress)
    if executor is None and select_device(device) == "cuda":
        for batch in batched(simulated, GPU_BATCH_SIZE, strict=False):
            for index, content in enumerate(_label_on_cuda(batch, test, worker_count, report_progress)):
                save_sample(batch, index, content)
    else:
        label_on_cpu(simulated)
    label_on_cpu([spec for spec in remaining if spec.file not in records])
    return records, resumed_count


def label_sample(
    spec: SampleSpec,
    known_record: SampleRecord | None,
    test: StrainTestName,
    progress: Progress = ignore_progress,
) -> bytes:
    """Return the content of one sample file. No disk is used, so cluster workers need no shared one."""
    start_time = time.thread_time()
    try:
        web = spec.build_web()
        if known_record is not None:
            return serialize_sample(known_record, None if known_record.skipped else web)
        simulation_start_time = time.thread_time()
        result = strain_test.run_strain_test(web, Simulation(test=test), progress)
    except (InputError, SolveError) as error:
        return _serialize_error(spec, error)
    end_time = time.thread_time()
    return _serialize_result(spec, web, result, end_time - start_time, end_time - simulation_start_time)


def _label_on_cuda(
    specs: Sequence[SampleSpec], test: StrainTestName, worker_count: int, report_progress: Callable[[], None]
) -> list[bytes]:
    """Generate the webs on the CPU, and simulate them as one batch, whose time they share equally."""
    simulation = Simulation(test=test)

    def progress(*_: object) -> None:
        report_progress()

    generated = map_parallel(
        partial(_try_build_web, simulation),
        specs,
        worker_count,
        "",
        progress,
        estimated_seconds=SECONDS_PER_SAMPLE * len(specs),
    )
    webs = [web for web, _ in generated if isinstance(web, Web)]
    start_time = time.perf_counter()
    results = iter(
        try_strain_tests(webs, simulation, device="cuda", worker_count=worker_count, progress=progress)
    )
    solve_seconds = (time.perf_counter() - start_time) / max(len(webs), 1)
    contents = []
    for spec, (web, seconds) in zip(specs, generated, strict=True):
        if isinstance(web, InputError):
            contents.append(_serialize_error(spec, web))
        elif isinstance(result := next(results), SolveError):
            contents.append(_serialize_error(spec, result))
        else:
            contents.append(_serialize_result(spec, web, result, seconds + solve_seconds, solve_seconds))
    return contents


def _try_build_web(
    simulation: Simulation, spec: SampleSpec, _: TaskProgress
) -> tuple[Web | InputError, float]:
    """Return the web, or the error that would fail its batch, and the CPU time."""
    start_time = time.thread_time()
    try:
        return strain_test.StrainTest(spec.build_web(), simulation).web, time.thread_time() - start_time
    except InputError as error:
        return error, 0.0


def _serialize_error(spec: SampleSpec, error: Exception) -> bytes:
    return serialize_sample(SampleRecord(origin=spec.origin, skipped=str(error)), None)


def _serialize_result(
    spec: SampleSpec, web: Web, result: StrainResult, seconds: float, seconds_simulating: float
) -> bytes:
    stress_unit = web.box.strength_unit
    record = SampleRecord(
        origin=spec.origin,
        labels={"strength": result.strength, "toughness": result.toughness, "stiffness": result.stiffness},
        units={"strength": stress_unit, "toughness": web.box.toughness_unit, "stiffness": stress_unit},
        test=result.test,
        seconds=seconds,
        seconds_simulating=seconds_simulating,
        device=result.device,
    )
    return serialize_sample(record, web)


def _read_saved_record(run: Run, file_name: str) -> SampleRecord | None:
    try:
        with (run.directory / file_name).open("rb") as stream:
            return parse_sample_record(stream.readline())
    except FileNotFoundError, ValidationError:
        return None


def _interpolate_record(spec: SampleSpec, records: Mapping[str, SampleRecord]) -> SampleRecord:
    assert spec.interpolation_endpoints is not None
    start_file, end_file, t = spec.interpolation_endpoints
    start, end = records[start_file], records[end_file]
    if start.skipped or end.skipped:
        return SampleRecord(origin=spec.origin, skipped=start.skipped or end.skipped)
    labels = {name: (1 - t) * value + t * end.labels[name] for name, value in start.labels.items()}
    return SampleRecord(
        origin=spec.origin, labels=labels, units=start.units, source="interpolated", test=start.test
    )
