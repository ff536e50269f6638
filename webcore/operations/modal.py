"""The modal analysis: natural frequencies and mode shapes, and the files that record them."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.operations.schemas.simulation import Conditions
from webcore.operations.simulation import build_conditions
from webcore.parameters.base import Model, Vector
from webcore.parameters.modal import ModalAnalysis
from webcore.progress import Progress, ignore_progress
from webcore.storage import Output
from webcore.units import format_number, get_si_factor
from webcore.web import Web

if TYPE_CHECKING:
    from webcore.mechanics.modal import Modes

DEFAULT_ANALYSIS = ModalAnalysis()
RESULT_FILES = ("report.html", "summary.json", "modes.csv", "mode_shapes.csv")
TABLE_HEADERS = ("Mode", "Frequency (Hz)", "Mass along x", "Mass along y", "Mass along z")


class ModalSummary(Conditions):
    source: Literal["simulation"] = "simulation"
    frequencies: tuple[float, ...]
    """Hz, ascending."""
    effective_mass: tuple[Vector, ...]
    """kg: the mass that each mode moves when the anchors shake along x, y or z."""
    units: dict[str, str]
    notes: tuple[str, ...]
    seconds: float
    """The solve alone."""

    def format_rows(self) -> list[tuple[str, ...]]:
        """The rows under `TABLE_HEADERS`, with effective masses as percentages of the web's."""
        return [
            (str(index), format_number(frequency), *(f"{mass / self.mass:.0%}" for mass in masses))
            for index, (frequency, masses) in enumerate(
                zip(self.frequencies, self.effective_mass, strict=True), 1
            )
        ]


class ModeShapes(Model):
    """The web's nodes come first, followed by points along its threads."""

    positions: list[Vector]
    """m, in equilibrium."""
    segments: list[tuple[int, int]]
    """The two indices in `positions` of each taut segment."""
    segment_threads: list[int]
    """The thread that each segment belongs to."""
    displacements: list[list[Vector]]
    """For each mode and position, scaled to a largest displacement of 1."""


@dataclass(frozen=True, eq=False)
class ModalResult:
    web: Web
    modes: Modes
    summary: ModalSummary

    @property
    def frequencies(self) -> tuple[float, ...]:
        """Hz, ascending."""
        return self.summary.frequencies

    def list_shapes(self) -> ModeShapes:
        return ModeShapes(
            positions=self.modes.positions.tolist(),
            segments=self.modes.segments.tolist(),
            segment_threads=self.modes.segment_threads.tolist(),
            displacements=self.modes.shapes.round(5).tolist(),
        )


def compute_modes(
    web: Web, options: ModalAnalysis = DEFAULT_ANALYSIS, *, progress: Progress = ignore_progress
) -> ModalResult:
    """Find the lowest natural frequencies about the equilibrium under prestress and self-weight."""
    from webcore.mechanics.modal import compile_modal_solver, find_modes

    compile_modal_solver(progress)
    start_time = time.perf_counter()
    modes = find_modes(web, options, progress)
    seconds, slack_count = time.perf_counter() - start_time, int(modes.slack_threads.sum())
    summary = ModalSummary(
        **dict(build_conditions(web)),
        frequencies=modes.frequencies.tolist(),
        effective_mass=modes.effective_mass.tolist(),
        units={"frequencies": "Hz", "effective_mass": "kg", "mass": "kg", "diameter": "m"},
        notes=(f"{slack_count} slack or unattached threads add no stiffness.",) if slack_count else (),
        seconds=seconds,
    )
    return ModalResult(web, modes, summary)


def check_modal_output(directory: Path, inputs: Collection[Path] = (), overwrite: bool = False) -> Output:
    """Return the output for `build_modal_files`. Call it before solving, to fail early."""
    return Output(directory, "modes", inputs=inputs, overwrite=overwrite).check(RESULT_FILES)


def build_modal_files(result: ModalResult, name: str) -> dict[str, bytes]:
    from webcore.io.tables.writer import write_table
    from webcore.reports.modal_figures import render_mode_animations
    from webcore.reports.page import render_list, render_page, render_paragraph, render_table

    web, modes, summary = result.web, result.modes, result.summary
    report = render_page(
        name,
        render_paragraph(f"Simulated: natural frequencies, {summary.describe_conditions()}."),
        render_list(summary.notes),
        render_table(TABLE_HEADERS, summary.format_rows()),
        *render_mode_animations(web, modes),
    )
    mode_numbers, nodes = np.arange(1, len(modes.frequencies) + 1), np.unique(modes.segments)
    frequencies = {"mode": mode_numbers, "frequency_Hz": modes.frequencies}
    shapes: dict[str, Floats | Ints] = {
        "mode": np.repeat(mode_numbers, len(nodes)),
        "node": np.tile(nodes, len(mode_numbers)),
    }
    positions = np.tile(modes.positions[nodes] / get_si_factor(web.unit), (len(mode_numbers), 1))
    frequencies |= {f"effective_mass_{axis}_kg": modes.effective_mass[:, i] for i, axis in enumerate("xyz")}
    shapes |= {f"{axis}_{web.unit}": positions[:, i] for i, axis in enumerate("xyz")}
    shapes |= {f"u{axis}": modes.shapes[:, nodes, i].ravel() for i, axis in enumerate("xyz")}
    return {
        "report.html": report.encode(),
        "summary.json": summary.model_dump_json(indent=1).encode(),
        "modes.csv": write_table(frequencies),
        "mode_shapes.csv": write_table(shapes),
    }
