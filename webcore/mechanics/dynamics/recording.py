"""Samples a running impact into a history and frames of bounded size."""

from typing import NamedTuple

import numpy as np

from webcore.arrays import Float32Array, Floats
from webcore.mechanics.constitutive import compute_tension
from webcore.mechanics.dynamics.chains import Chains
from webcore.mechanics.dynamics.model import POSITION, System
from webcore.mechanics.dynamics.results import Frames, History
from webcore.web import Web

MAX_SAMPLE_COUNT = 256
MAX_FRAME_VERTEX_COUNT = 1_000_000
"""In all frames together, unless that leaves under `MIN_FRAME_COUNT`."""
MIN_FRAME_COUNT = 16
MAX_INTERIOR_VERTEX_COUNT = 8000
"""In a frame, besides the ends of the threads."""


class Sample(NamedTuple):
    """One row of `History`."""

    time: float
    deflection: float
    force: float
    kinetic_energy: float
    strain_energy: float
    dissipated_energy: float
    input_energy: float


class Recorder:
    """Once full, it drops every other sample and doubles `cycles_per_sample`."""

    def __init__(self, web: Web, chains: Chains, has_frames: bool) -> None:
        self.web, self.chains, self.has_frames = web, chains, has_frames
        self.cycles_per_sample = 1
        self.samples: list[Sample] = []
        self.frames: list[tuple[Float32Array, Floats, Floats]] = []
        if has_frames:
            subdivision = chains.subdivision
            offsets, vertex_count = subdivision.vertex_offsets, len(subdivision.vertex_nodes)
            is_end = np.isin(subdivision.vertex_parameters, (0, 1))
            stride = 1 + (vertex_count - int(is_end.sum())) // MAX_INTERIOR_VERTEX_COUNT
            is_shown = is_end | (np.arange(vertex_count) % stride == 0)
            self.frame_points = chains.primary_points[subdivision.vertex_nodes[is_shown]]
            self.frame_offsets = np.append(0, np.cumsum(is_shown))[offsets]
            frame_count = np.clip(
                MAX_FRAME_VERTEX_COUNT / is_shown.sum(), MIN_FRAME_COUNT, MAX_SAMPLE_COUNT / 2
            )
            self.samples_per_frame = MAX_SAMPLE_COUNT >> int(np.log2(frame_count))

    def add_sample(self, system: System, sample: Sample) -> None:
        if self.has_frames and len(self.samples) % self.samples_per_frame == 0:
            strain = self.chains.compute_thread_strains(system.segments.elongation)
            vertices = system.points.positions[:, self.frame_points].T.astype(np.float32)
            self.frames.append((vertices, strain, system.impactor[POSITION].copy()))
        self.samples.append(sample)
        if len(self.samples) > MAX_SAMPLE_COUNT:
            pairs = zip(self.samples[1::2], self.samples[2::2], strict=True)
            self.samples[1:] = [last._replace(force=max(first.force, last.force)) for first, last in pairs]
            self.frames = self.frames[::2]
            self.cycles_per_sample *= 2

    def build_history(self) -> History:
        return History(*np.array(self.samples).T)

    def build_frames(self, system: System, origin: Floats, peak_deflection: float) -> Frames | None:
        if not self.has_frames:
            return None
        history = self.build_history()
        samples = np.arange(0, len(self.samples), self.samples_per_frame)
        time, deflection = history.time[samples], history.deflection[samples]
        vertices, strain, positions = map(np.array, zip(*self.frames, strict=True))
        is_hidden = (system.break_time < time[:, None]) | (np.diff(self.frame_offsets) == 0)
        tension = np.where(is_hidden, np.nan, compute_tension(self.web, strain)).astype(np.float32)
        peak_index = int(np.abs(deflection - peak_deflection).argmin())
        return Frames(samples, self.frame_offsets, origin, vertices, tension, positions + origin, peak_index)
