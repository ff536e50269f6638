"""Form finding: a sketch and its targets in, a prestressed web in equilibrium out."""

import time
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal

import numpy as np

from webcore.arrays import Floats
from webcore.errors import InputError
from webcore.geometry.vectors import compute_row_norms
from webcore.io.layers import select_by_layer
from webcore.operations.reading import ImportResult
from webcore.operations.schemas.simulation import Conditions
from webcore.operations.simulation import build_conditions
from webcore.parameters.form_finding import FormFinding
from webcore.progress import Progress, ignore_progress
from webcore.units import format_number
from webcore.web import Web
from webcore.web.struts import format_threads
from webcore.web.web import MIN_PRESTRAIN

if TYPE_CHECKING:
    from webcore.mechanics.form_finding import Form

DEFAULT_OPTIONS = FormFinding()
NOTED_DEVIATION = 0.01
_UNITS = {
    **dict.fromkeys(("min_tension", "max_tension", "max_compression", "residual"), "N"),
    "max_deviation": "1",
    "max_movement": "m",
    "diameter": "m",
    "mass": "kg",
}


class FormSummary(Conditions):
    source: Literal["simulation"] = "simulation"
    self_weight: bool
    min_tension: float
    max_tension: float
    """N, over the cables between anchors."""
    max_compression: float | None
    """N, over the struts."""
    max_deviation: float
    """The largest difference between a thread's tension and its rope's target, over that target."""
    max_movement: float
    """m, of a node from the sketch."""
    residual: float
    """N: the largest unbalanced force on a free node."""
    iteration_count: int
    units: dict[str, str]
    notes: tuple[str, ...]
    seconds: float
    """The solve alone."""

    def format_rows(self) -> list[tuple[str, str]]:
        tension = " to ".join(dict.fromkeys(map(format_number, (self.min_tension, self.max_tension))))
        compression = self.max_compression
        return [
            ("tension", f"{tension} N"),
            *([] if compression is None else [("largest compression", f"{format_number(compression)} N")]),
            ("largest deviation", f"{self.max_deviation:.1%} of a target"),
            ("largest movement", f"{format_number(self.max_movement)} m"),
            ("residual", f"{self.residual:.2g} N"),
            ("self-weight", "included" if self.self_weight else "left out"),
        ]


@dataclass(frozen=True, eq=False)
class FormResult:
    sketch: Web
    form: Form
    summary: FormSummary
    layers: tuple[str, ...]
    """The sketch's layer of each thread, for `save_web`. Empty unless the sketch has several."""

    @property
    def web(self) -> Web:
        """The sketch with its new node positions and rest lengths."""
        return self.form.web

    @property
    def tension(self) -> Floats:
        """(thread_count,), N: negative for a strut in compression."""
        return self.form.tension


def find_form(
    sketch: Web | ImportResult,
    options: FormFinding = DEFAULT_OPTIONS,
    *,
    progress: Progress = ignore_progress,
) -> FormResult:
    """Move the free nodes to the equilibrium in which each rope has its target, and set the rest lengths.

    Targets by layer, and force densities in a file, need the result of `read_web` in place of its web.
    """
    from webcore.mechanics.form_finding import solve_form
    from webcore.mechanics.warmup import report_compilation

    web = sketch if isinstance(sketch, Web) else sketch.web
    if not warm_up.cache_info().currsize:
        with report_compilation("form finder", progress):
            warm_up()
    start_time = time.perf_counter()
    form = solve_form(
        web, *_resolve_targets(sketch, options), self_weight=options.self_weight, progress=progress
    )
    summary = _summarize_form(web, form, options, time.perf_counter() - start_time)
    return FormResult(web, form, summary, () if isinstance(sketch, Web) else _list_thread_layers(sketch))


@cache
def warm_up() -> None:
    """Compile the solver, or load it from Numba's cache."""
    from webcore.mechanics.form_finding import solve_form

    nodes = [[0, 0, 1], [1, 0, 0], [-1, 1, 0], [-1, -1, 0], [2, 0, 0]]
    web = Web.build(nodes, [[0, 1], [0, 2], [0, 3], [1, 4]], diameter=0.01, anchors=[2, 3, 4])
    solve_form(web.with_material("nylon"), 100.0)


def _list_thread_layers(sketch: ImportResult) -> tuple[str, ...]:
    """A curve in a block has one layer path per line, of which the last is its own."""
    stated = sketch.build_result.targets
    paths = [(path or "").rpartition("\n")[2].removeprefix("Web::") for path in stated.layer]
    return tuple(paths[curve] for curve in stated.source_curve.tolist()) if len(set(paths)) > 1 else ()


def _resolve_targets(sketch: Web | ImportResult, options: FormFinding) -> tuple[Floats, Floats]:
    """Return each thread's force, and its force density, which applies where the force is 0."""
    from webcore.mechanics.constitutive import compute_tension

    web, stated = (sketch, None) if isinstance(sketch, Web) else (sketch.web, sketch.build_result.targets)
    force, density = np.zeros((2, len(web.threads)))
    if options.prestress or options.force_density:
        force[:], density[:] = options.prestress or 0, options.force_density or 0
    else:
        strain = stated.prestrain[stated.source_curve] if stated else web.chord / web.rest_length - 1
        density[:] = stated.force_density[stated.source_curve] if stated else 0
        force[:] = compute_tension(web, strain * (strain > MIN_PRESTRAIN)) * (density == 0)
    layer_targets = [(layer, (0.0, value)) for layer, value in options.layer_force_density]
    layer_targets += [(layer, (value, 0.0)) for layer, value in options.layer_prestress]
    if layer_targets:
        if isinstance(sketch, Web) or stated is None:
            raise InputError(
                "Targets by layer need the drawing's file: a web has no layers. Give targets by curve.",
                "layer_prestress",
            )
        for curves, target in select_by_layer(stated.layer, layer_targets, sketch.name):
            threads = np.isin(stated.source_curve, curves)
            force[threads], density[threads] = target
    for field, targets in (("curve_force_density", density), ("curve_prestress", force)):
        if values := getattr(options, field):
            if len(values) <= web.curve.max():
                raise InputError(
                    f"Give one target for each of the {web.curve.max() + 1:,} curves, not {len(values):,}.",
                    field,
                )
            thread_values = np.array(values)[web.curve]
            force[thread_values > 0] = 0
            targets[:] = np.where(thread_values > 0, thread_values, targets)
    return force, density


def _summarize_form(sketch: Web, form: Form, options: FormFinding, seconds: float) -> FormSummary:
    web, cables, deviation = form.web, form.target > 0, form.deviation
    notes = []
    if (varying := np.flatnonzero(np.abs(deviation) > NOTED_DEVIATION)).size:
        varying = varying[np.argsort(-np.abs(deviation[varying]), kind="stable")]
        notes.append(
            "Under uniform tension, nodes would slide together. So some ropes have their target as the mean "
            f"along them, and differ from it by {deviation.min():+.1%} to {deviation.max():+.1%}: "
            f"{format_threads(web, varying)}."
        )
    if not form.is_stressed.all():
        threads = format_threads(web, np.flatnonzero(~form.is_stressed))
        notes.append(f"Loose ends and unanchored parts take no prestress, and keep their shape: {threads}.")
    return FormSummary(
        **dict(build_conditions(web)),
        self_weight=options.self_weight,
        min_tension=form.tension[cables].min(),
        max_tension=form.tension[cables].max(),
        max_compression=max(0.0, -form.tension.min()) if web.has_struts else None,
        max_deviation=np.abs(deviation).max(),
        max_movement=compute_row_norms(web.nodes - sketch.nodes).max(),
        residual=form.residual,
        iteration_count=form.iteration_count,
        units=_UNITS,
        notes=tuple(notes),
        seconds=seconds,
    )
