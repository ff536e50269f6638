"""From a room to a web: anchors and volumes in, a taut web and its load test out."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from webcore.arrays import Floats
from webcore.errors import InputError, SolveError
from webcore.generators.installation.exemplar import (
    compute_distances,
    compute_statistics,
    fit_force_densities,
)
from webcore.generators.installation.growth import Grower, Limits
from webcore.generators.installation.network import Network
from webcore.generators.installation.room import (
    Room,
    check_anchors_span_volume,
    compute_filled_fraction,
    sample_triangles,
    select_spread_points,
)
from webcore.generators.installation.ropes import label_ropes
from webcore.geometry.vectors import compute_row_norms
from webcore.geometry.volumes import ConvexRegion
from webcore.materials import Material, get_material
from webcore.operations.schemas.simulation import Conditions
from webcore.operations.simulation import build_conditions
from webcore.parameters.generation import DEFAULT_THREAD_COUNT
from webcore.parameters.installation import MAX_INSTALLATION_THREADS, Installation
from webcore.parameters.simulation import Simulation
from webcore.progress import Progress, ignore_progress
from webcore.units import GRAVITY, format_number
from webcore.web import Web

if TYPE_CHECKING:
    from webcore.mechanics.loading.results import CaseResult

SELF_WEIGHT_TEST = Simulation(test="load")
CLEARANCE_IN_DIAMETERS = 5
KNOT_SPACING_IN_DIAMETERS = 15
MIN_VOLUME_SAMPLE_COUNT = 50
FIT_SCHEDULE = ((40, 0.2), (30, 0.1), (20, 0.04))
"""Step count and step size of each fit. Threads that collide after one are regrown."""
NOTED_SIZE_ERROR = 0.02
NOTED_FILLED_FRACTION = 0.75
_UNITS = {
    **dict.fromkeys(("min_tension", "max_tension", "greatest_reaction"), "N"),
    **dict.fromkeys(("length", "fill_distance", "diameter"), "m"),
    **dict.fromkeys(("filled_fraction", "safety_factor", "max_sag_ratio", "like_distances"), "1"),
    "mass": "kg",
}


class InstallationSummary(Conditions):
    """Forces are those of the load test under self-weight."""

    source: Literal["simulation"] = "simulation"
    nodes: int
    threads: int
    rope_count: int
    length: float
    """m, unstressed and without the allowance for knots."""
    filled_fraction: float
    """Of the volume to fill, less the volumes to keep clear: the part within `fill_distance` of a thread."""
    fill_distance: float
    """m: the cube root of that volume per thread."""
    verdict: Literal["within_capacity"] = "within_capacity"
    safety_factor: float
    min_tension: float
    max_tension: float
    max_sag_ratio: float
    """The largest sag of a thread over its chord."""
    greatest_reaction: float
    like_distances: dict[str, float] | None
    """From the scan, in its standard deviations: degree, length, angle and density."""
    units: dict[str, str]
    notes: tuple[str, ...]
    seconds: float

    def format_rows(self) -> list[tuple[str, str]]:
        distances = ", ".join(f"{name} {value:.2f}" for name, value in (self.like_distances or {}).items())
        return [
            ("size", f"{self.threads:,} threads in {self.rope_count:,} ropes, on {self.anchors} anchors"),
            ("length", f"{format_number(self.length)} m, without knots"),
            ("filled volume", f"{self.filled_fraction:.0%} is within {self.fill_distance:.2g} m of a thread"),
            ("tension", f"{format_number(self.min_tension)} to {format_number(self.max_tension)} N"),
            ("largest sag", f"{self.max_sag_ratio:.2%} of a thread's chord"),
            ("largest anchor force", f"{format_number(self.greatest_reaction)} N"),
            ("safety factor", f"{format_number(self.safety_factor)}, under prestress and self-weight alone"),
            *[("distance to the scan", f"{distances} standard deviations")] * bool(distances),
        ]


@dataclass(frozen=True, eq=False)
class InstallationResult:
    web: Web
    """Its curves are the ropes, in their order of assembly."""
    tension: Floats
    """(thread_count,), N."""
    reactions: Floats
    """(node_count, 3), N: the force of the support on each anchor."""
    summary: InstallationSummary


def generate_installation(
    options: Installation,
    *,
    like: Web | None = None,
    material: Material | None = None,
    progress: Progress = ignore_progress,
) -> InstallationResult:
    """Fill a volume with a taut web, which has the statistics of `like` if that is given.

    `material` is a custom material, which overrides `options.material`.
    """
    from webcore.mechanics.tautness import compute_sag_ratios

    start_time, rng = time.perf_counter(), np.random.default_rng(options.seed)
    material = material or get_material(options.material)
    exemplar = compute_statistics(like) if like else {}
    room, limits = _build_room(options, rng), _build_limits(options, material)
    points, volume = room.sample_volume(rng)
    targets = points[~room.hull.is_outside(points)]
    if len(targets) < MIN_VOLUME_SAMPLE_COUNT:
        raise InputError(
            "Almost none of the volume to fill is inside the anchors' convex hull and outside keep_clear.",
            "fill",
        )
    progress("Growing the web", 0, 0)
    thread_count = options.threads or DEFAULT_THREAD_COUNT
    grower = Grower(
        room,
        limits,
        targets,
        rng,
        options.length or thread_count,
        bool(options.length),
        (exemplar and float(exemplar["degree"].mean())) or None,
    )
    network = grower.grow(grower.build_frame())
    for step_count, step_size in FIT_SCHEDULE if exemplar else ():
        progress("Fitting the scan's statistics", 0, 0)
        network = grower.grow(
            grower.repair(fit_force_densities(network, exemplar, limits, step_count, step_size))
        )
    web, case = _solve_and_test(network, options, material, limits, progress)

    fill_distance = (volume / len(web.threads)) ** (1 / 3)
    filled_fraction = compute_filled_fraction(network, points, fill_distance)
    notes = []
    if abs(grower.compute_deficit(network)) > NOTED_SIZE_ERROR:
        notes.append(
            f"The web has {len(web.threads):,} threads and {format_number(web.length)} m, the nearest "
            f"size that fits the frame, the clearance and the limit of {MAX_INSTALLATION_THREADS:,} threads."
        )
    if len(targets) < 0.99 * len(points):
        notes.append(
            f"{1 - len(targets) / len(points):.0%} of the volume to fill is outside the anchors' convex "
            "hull, where no taut thread can be."
        )
    elif filled_fraction < NOTED_FILLED_FRACTION:
        notes.append("To fill more of the volume, add anchors, raise max_reaction or use thinner threads.")
    summary = InstallationSummary(
        **dict(build_conditions(web)),
        nodes=len(web.nodes),
        threads=len(web.threads),
        rope_count=int(web.curve.max()) + 1,
        length=web.length,
        filled_fraction=filled_fraction,
        fill_distance=fill_distance,
        safety_factor=case.safety_factor,
        min_tension=case.state.tension.min(),
        max_tension=case.state.tension.max(),
        max_sag_ratio=compute_sag_ratios(web, case.state).max(),
        greatest_reaction=case.greatest_reaction,
        like_distances=compute_distances(compute_statistics(web), exemplar) if exemplar else None,
        units=_UNITS,
        notes=tuple(notes),
        seconds=time.perf_counter() - start_time,
    )
    return InstallationResult(web, case.state.tension, case.state.reactions, summary)


def _build_room(options: Installation, rng: np.random.Generator) -> Room:
    keep_clear = tuple(ConvexRegion.from_points(v.points, v.radius, "keep_clear") for v in options.keep_clear)

    def remove_blocked_points(points: Floats) -> Floats:
        for region in keep_clear:
            points = points[region.is_outside(points)]
        return points

    anchors = remove_blocked_points(np.reshape(list(dict.fromkeys(options.anchor_points)), (-1, 3)))
    if surface := options.anchor_surface:
        from webcore.io.geometry_collector import triangulate_faces

        if max(map(max, surface.faces)) >= len(surface.vertices):
            raise InputError("A face of the anchor surface refers to a missing vertex.", "anchor_surface")
        triangles = triangulate_faces(np.array(surface.vertices), surface.faces)
        samples = remove_blocked_points(sample_triangles(triangles, rng))
        anchors = np.vstack([anchors, samples[select_spread_points(samples, options.anchor_count)]])
    check_anchors_span_volume(anchors)
    fill, bounds = None, np.array([anchors.min(axis=0), anchors.max(axis=0)])
    if volume := options.fill:
        fill = ConvexRegion.from_points(volume.points, volume.radius, "fill")
        # An outline is extruded infinitely, so only the anchors bound it.
        if not len(fill.normals) or np.linalg.matrix_rank(fill.normals, 1e-6) == 3:
            bounds = np.percentile(volume.points, [0, 100], axis=0) + np.array([[-1], [1]]) * volume.radius
    return Room(anchors, fill, bounds, keep_clear)


def _build_limits(options: Installation, material: Material) -> Limits:
    area = np.pi / 4 * options.diameter**2
    min_distance = options.diameter + (options.clearance or CLEARANCE_IN_DIAMETERS * options.diameter)
    return Limits(
        weight_per_length=GRAVITY * material.density * area,
        max_tension=SELF_WEIGHT_TEST.joint_efficiency * material.strength * area / options.min_safety_factor,
        max_reaction=options.max_reaction,
        min_distance=min_distance,
        min_length=max(KNOT_SPACING_IN_DIAMETERS * options.diameter, 2 * min_distance),
        material=material,
        area=area,
    )


def _solve_and_test(
    network: Network, options: Installation, material: Material, limits: Limits, progress: Progress
) -> tuple[Web, CaseResult]:
    """Set the rest lengths by form finding, and check the result with the load test."""
    from webcore.mechanics.form_finding import solve_form
    from webcore.mechanics.load_test import run_load_test

    labels = label_ropes(network)
    order = np.argsort(labels, kind="stable")
    sketch = Web.build(
        network.nodes,
        network.threads[order],
        diameter=options.diameter,
        materials=(material,),
        curve=labels[order],
        anchors=np.arange(network.anchor_count),
        unit=options.units or "m",
    ).without_unused_nodes()
    # The form finder's target is the peak along a thread; the network's tension is that at its middle.
    end_forces = network.vectors * network.force_density[:, None]
    end_forces[:, 2] = np.abs(end_forces[:, 2]) + limits.compute_weights(network) / 2
    force_density = (compute_row_norms(end_forces) / network.lengths)[order]
    progress("Form finding", 0, 0)
    web = solve_form(sketch, force_density=force_density, progress=progress).web
    (case,) = run_load_test(web, SELF_WEIGHT_TEST, progress).cases
    if case.safety_factor < options.min_safety_factor or case.greatest_reaction > options.max_reaction:
        raise SolveError(
            f"The generated web fails its load test, with a safety factor of {case.safety_factor:.3g} and "
            f"{case.greatest_reaction:.4g} N on an anchor. Try another seed."
        )
    return web, case
