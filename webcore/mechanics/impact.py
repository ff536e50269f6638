"""The impact: a sphere or a point mass hits a web that is in static equilibrium."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from webcore.arrays import Floats
from webcore.errors import InputError
from webcore.geometry.topology import find_dangling_threads
from webcore.mechanics.dynamics.area_search import AreaSearch
from webcore.mechanics.dynamics.chains import Chains, build_chains, compute_max_strain
from webcore.mechanics.dynamics.coarse_model import CoarseModel
from webcore.mechanics.dynamics.contact import Contact, find_sphere_contact
from webcore.mechanics.dynamics.drop import DropSimulation
from webcore.mechanics.dynamics.merged_web import MergedWeb
from webcore.mechanics.dynamics.repetition import repeat_drop
from webcore.mechanics.dynamics.results import MAX_ENERGY_ERROR, DropResult, DropSettings, ImpactResponse
from webcore.mechanics.dynamics.spans import Spans
from webcore.mechanics.dynamics.spread import Spread, move_from_thread_ends
from webcore.mechanics.dynamics.subdivision import (
    MAX_SEGMENT_COUNT,
    SNAP_FRACTION,
    count_segments,
    interpolate_shapes,
    subdivide_web,
)
from webcore.mechanics.dynamics.thread_search import ThreadSearch
from webcore.mechanics.load_test import run_load_test
from webcore.mechanics.loading.loads import (
    MAX_LOAD_DISTANCE,
    get_thread_point,
    normalize_direction,
    project_on_threads,
)
from webcore.mechanics.loading.results import LoadResult, StructuralChange, ThreadPoint
from webcore.mechanics.warmup import compile_once
from webcore.parallel import TaskProgress, map_parallel
from webcore.parameters.impact import Impact
from webcore.parameters.simulation import LoadCase, MovingLoad, PointLoad, Simulation
from webcore.progress import Progress, ignore_progress
from webcore.units import GRAVITY
from webcore.web import Web, require_no_struts

SEGMENTS_PER_SIZE, SEGMENTS_PER_DIAMETER, SEGMENTS_PER_MASS = 40, 6, 100
"""A segment is at most these fractions of the web's size, the sphere's diameter and the impactor's mass."""
REFINEMENT = {"default": 1.0, "converged": 2.0}
MAX_HALVING_COUNT = 3
MAX_FAILED_FACTOR = 0.999
DEFAULT_SETTINGS = DropSettings()
UNBREAKABLE = DropSettings(can_break=False, checks_rest=False)


def run_impact(
    web: Web, impact: Impact, progress: Progress = ignore_progress, worker_count: int = 1
) -> ImpactResponse:
    test = ImpactTest(web, impact, progress, worker_count)
    drops = test.run_all_drops(DropSettings(records_frames=impact.at is not None))
    # The rest check can halve the time step, after which another drop may be the worst.
    while (worst := max(drops, key=test.rank_drop)).frames is None:
        settings = replace(worst.settings, records_frames=True, checks_rest=True)
        [drops[drops.index(worst)]] = test.rerun_drops([(worst, settings)])
    return test.build_response(drops)


def compile_impact_solver(progress: Progress) -> None:
    """Compile the kernels, or load them from Numba's cache, before anything is timed."""

    def run_example() -> None:
        rope = Web.build([[0, 0, 0], [1, 0, 0]], [[0, 1]], diameter=0.01, anchors=[0, 1])
        impact = Impact(mass=100, drop_height=10, at=(0.5, 0, 0), impactor_diameter=0)
        run_impact(rope.with_material("nylon"), impact)

    compile_once("impact solver", progress, run_example)


def _are_caught(drops: list[DropResult]) -> bool:
    return all(drop.outcome == "caught" for drop in drops)


class ImpactTest:
    """What the drops of one impact share: the static state and the subdivision."""

    def __init__(
        self, web: Web, impact: Impact, progress: Progress = ignore_progress, worker_count: int = 1
    ) -> None:
        require_no_struts(web, "The impact test")
        if web.assumed:
            missing = sorted(web.assumed)
            raise InputError(
                f"An impact needs the threads' {' and '.join(missing)} to be stated.", missing[0]
            )
        self.web, self.impact, self.progress, self.worker_count = web, impact, progress, worker_count
        self.direction = normalize_direction(impact.direction)
        self.simulation = Simulation(
            test="load",
            accuracy="converged",
            self_weight=impact.self_weight,
            joint_efficiency=impact.joint_efficiency,
        )
        static_result = run_load_test(web, self.simulation, progress)
        self.static, self.attached = static_result.cases[0], ~static_result.unattached
        self.capacity = impact.joint_efficiency * web.breaking_force
        self.max_segment_length = self._compute_max_segment_length()
        self.sphere_chains = self._build_chains(None, 1.0) if impact.impactor_diameter else None
        self._unbroken_drops: dict[DropResult, DropResult] = {}

    @cached_property
    def merged(self) -> MergedWeb:
        structural = self.attached & ~find_dangling_threads(self.web.threads, self.web.anchors)
        return MergedWeb(self.web, structural if structural.any() else self.attached, self.static.shapes)

    def run_all_drops(self, settings: DropSettings) -> list[DropResult]:
        """Drop at `impact.at` or over the spread, and repeat the worst drop on finer subdivisions."""
        if self.impact.at is None:
            drops = self.run_spread(settings)
        else:
            drops = [self.run_drop(np.array(self.impact.at), settings, self.progress)]
        worst = max(drops, key=self.rank_drop)
        segment_counts = {self._count_segments(1.0)}

        def run_refinements(refinements: tuple[float, ...]) -> list[DropResult]:
            # The frames of several runs would take too much memory.
            records_frames = settings.records_frames and len(refinements) == 1
            repeated, tasks = replace(worst.settings, checks_rest=False, records_frames=records_frames), []
            for refinement in refinements:
                count = self._count_segments(refinement)
                if count not in segment_counts and count <= MAX_SEGMENT_COUNT:
                    segment_counts.add(count)
                    tasks.append((worst, replace(repeated, refinement=refinement)))
            return self.rerun_drops(tasks)

        return drops + repeat_drop(worst, self.capacity, run_refinements)

    def run_spread(self, settings: DropSettings = DEFAULT_SETTINGS) -> list[DropResult]:
        """Drop at a spread of points, then at critical ones, then search for each peak.

        It ends once a drop is not caught.
        """
        spread, unchecked = self.build_spread(), replace(settings, checks_rest=False)
        drops = self.run_drops(spread.select_targets(), settings)
        if _are_caught(drops):
            drops += self.run_drops(self._find_critical_targets(spread, drops), unchecked)
        if not _are_caught(drops):
            return drops
        search = self._create_search(spread, drops)
        while _are_caught(drops) and len(targets := search.select_targets(self._undo_breaks(drops))):
            drops += self.run_drops(targets, unchecked)
        if isinstance(search, AreaSearch) and settings.checks_rest and self.impact.is_vertical:
            for targets in search.generate_rest_checks(drops):
                if not _are_caught(drops):
                    break
                drops += self.run_drops(targets, settings)
        return drops

    def build_spread(self) -> Spread:
        web, diameter = self.web, self.impact.impactor_diameter
        shapes = self.merged.static_shapes if diameter else self.merged.drawn_shapes
        samples = interpolate_shapes(shapes, *self.merged.sample_threads())
        return Spread(samples, web.nodes[web.anchors & (web.degree > 0)], self.direction, diameter)

    def run_drops(self, targets: Floats, settings: DropSettings) -> list[DropResult]:
        return self._run_tasks([(target, settings) for target in targets])

    def rerun_drops(self, tasks: list[tuple[DropResult, DropSettings]]) -> list[DropResult]:
        """Each result keeps its drop's position, which a second projection on the thread would round."""
        results = self._run_tasks([(drop.position, settings) for drop, settings in tasks])
        return [
            replace(result, position=drop.position) for result, (drop, _) in zip(results, tasks, strict=True)
        ]

    def run_drop(self, target: Floats, settings: DropSettings, progress: Progress) -> DropResult:
        """Halve the time step while the energy balance is off, as when broken threads whip."""
        for halving_count in range(MAX_HALVING_COUNT + 1):
            factor = settings.time_step_factor / 2**halving_count
            result = self.create_simulation(
                target, replace(settings, time_step_factor=factor), progress
            ).run()
            if result.energy_error < MAX_ENERGY_ERROR:
                break
        # A segment has its mean tension, and a hanging thread peaks at an end.
        static = self.static.state
        return replace(
            result,
            tension=np.maximum(result.tension, static.tension),
            reactions=result.reactions if result.step_count else static.reactions,
        )

    def create_simulation(self, target: Floats, settings: DropSettings, progress: Progress) -> DropSimulation:
        if self.sphere_chains is None:
            chains, contact = self._attach_point_mass(target, settings.refinement)
        else:
            chains = (
                self.sphere_chains
                if settings.refinement == 1
                else self._build_chains(None, settings.refinement)
            )
            drawn_nodes = chains.subdivision.interpolate_drawn_nodes(self.web)
            contact = find_sphere_contact(
                chains.subdivision, drawn_nodes, target, self.direction, self.impact.impactor_diameter
            )
        return DropSimulation(self.web, chains, self.impact, contact, settings, progress)

    def rank_drop(self, drop: DropResult) -> tuple[bool, bool, int, float]:
        """A sort key that is larger for a worse drop."""
        return (
            drop.outcome != "caught",
            not drop.is_stopped,
            len(drop.broken_threads),
            float((drop.tension / self.capacity).max()),
        )

    def build_response(self, drops: list[DropResult]) -> ImpactResponse:
        worst = max(drops, key=self.rank_drop)
        changes = self.static.changes or self._find_loaded_changes(worst)
        safety_factor = 0.0
        if worst.outcome == "caught" and not changes:
            safety_factor = 1 / max(self.rank_drop(drop)[-1] for drop in drops + self._undo_breaks(drops))
            if len(worst.broken_threads):
                safety_factor = min(safety_factor, MAX_FAILED_FACTOR)
        return ImpactResponse(tuple(drops), worst, self.capacity, safety_factor, changes, ~self.attached)

    def _run_tasks(self, tasks: list[tuple[Floats, DropSettings]]) -> list[DropResult]:
        def run_task(task: tuple[Floats, DropSettings], task_progress: TaskProgress) -> DropResult:
            return self.run_drop(*task, lambda *_: task_progress(0))

        return map_parallel(run_task, tasks, self.worker_count, "Dropping", self.progress)

    def _create_search(self, spread: Spread, drops: list[DropResult]) -> AreaSearch | ThreadSearch:
        model = CoarseModel(self.merged, self.impact, drops, self.worker_count, self.progress)
        if self.impact.impactor_diameter:
            return AreaSearch(spread, model, drops)
        return ThreadSearch(Spans(self.merged, spread), model, drops)

    def _undo_breaks(self, drops: list[DropResult]) -> list[DropResult]:
        """Replace each drop that breaks a thread by the same drop on unbreakable threads."""
        pending = [drop for drop in drops if len(drop.broken_threads) and drop not in self._unbroken_drops]
        if pending:
            unbroken = self.rerun_drops(
                [(drop, replace(UNBREAKABLE, refinement=drop.settings.refinement)) for drop in pending]
            )
            self._unbroken_drops.update(zip(pending, unbroken, strict=True))
        return [self._unbroken_drops.get(drop, drop) for drop in drops]

    def _find_critical_targets(self, spread: Spread, drops: list[DropResult]) -> Floats:
        """Move the median force of `drops` over the web for the points that govern its ropes and its sag."""
        force = float(np.median([drop.peak_force for drop in drops]))
        web, case = self.web, LoadCase(moving=MovingLoad(force=force, direction=self.impact.direction))
        envelope = self._run_load_case(case).cases[0].envelope
        threads = np.flatnonzero(self.attached & ~np.isnan(envelope.tension_load_positions[:, 0]))
        positions, utilization = (
            envelope.tension_load_positions[threads],
            (envelope.tension / self.capacity)[threads],
        )
        deepest = envelope.sag_load_position[None]
        targets = [spread.move_inside(deepest[~np.isnan(deepest[:, 0])])]
        # A thread often peaks with the load next to a knot, onto which a point mass must not snap.
        shifted = move_from_thread_ends(
            web, threads, positions, 2 * SNAP_FRACTION * self.max_segment_length[threads]
        )
        targets.append(spread.select_critical_targets(shifted, utilization, web.curve[threads]))
        return np.unique(np.vstack(targets), axis=0)

    def _run_load_case(self, case: LoadCase) -> LoadResult:
        simulation = self.simulation.model_copy(update={"cases": (case,), "accuracy": "default"})
        return run_load_test(self.web, simulation, self.progress, self.worker_count)

    def _find_loaded_changes(self, drop: DropResult) -> tuple[StructuralChange, ...]:
        """Run the load test with the impactor's weight, since a weightless web stays as it was drawn."""
        if drop.outcome != "caught":
            return ()
        load = PointLoad(
            at=self._find_nearest_point(drop.position)[0].position, force=GRAVITY * self.impact.mass
        )
        return self._run_load_case(LoadCase(points=(load,))).changes

    def _compute_max_segment_length(self) -> Floats:
        web, impact, shapes = self.web, self.impact, self.static.shapes
        vertices = shapes.vertices[np.repeat(self.attached, np.diff(shapes.offsets))]
        size = max(*np.ptp(vertices, axis=0), web.rest_length.max())
        length = np.minimum(
            size / SEGMENTS_PER_SIZE, impact.mass / SEGMENTS_PER_MASS * web.rest_length / web.thread_mass
        )
        if impact.impactor_diameter:
            stretch_ratio = 1 + compute_max_strain(web, impact.joint_efficiency)
            length = np.minimum(length, impact.impactor_diameter / SEGMENTS_PER_DIAMETER / stretch_ratio)
        # A thread between two anchors needs a free node.
        length = np.where(
            web.anchors[web.threads].all(axis=1), np.minimum(length, web.rest_length / 2), length
        )
        return np.asarray(length / REFINEMENT[impact.accuracy])

    def _count_segments(self, refinement: float) -> int:
        return int(count_segments(self.web, self.attached, self.max_segment_length / refinement).sum())

    def _build_chains(self, point: ThreadPoint | None, refinement: float) -> Chains:
        subdivision = subdivide_web(
            self.web,
            self.static.shapes,
            self.attached,
            self.max_segment_length / refinement,
            self.impact.self_weight,
            self.progress,
            point,
        )
        return build_chains(self.web, subdivision)

    def _find_nearest_point(self, target: Floats) -> tuple[ThreadPoint, float]:
        """Return the nearest point of an attached thread as drawn, and its distance."""
        parameters, distances = project_on_threads(self.web, target)
        thread = int(np.where(self.attached, distances, np.inf).argmin())
        return get_thread_point(self.web, thread, parameters[thread]), float(distances[thread])

    def _attach_point_mass(self, target: Floats, refinement: float) -> tuple[Chains, Contact]:
        point, distance = self._find_nearest_point(target)
        label = "({:g}, {:g}, {:g}) m".format(*target)
        if not distance <= MAX_LOAD_DISTANCE * max(*self.web.box.size, self.web.rest_length[point.thread]):
            raise InputError(
                f"The point {label} is {distance:.3g} m from the nearest thread. Check its units.", "at"
            )
        chains = self._build_chains(point, refinement)
        segment_web, node = chains.subdivision.segment_web, chains.subdivision.find_node(point)
        if segment_web.anchors[node]:
            raise InputError(
                f"The point mass at {label} is on the anchor at node {node}. Choose another point.", "at"
            )
        center, drawn = segment_web.nodes[node], np.array(point.position)
        return chains, Contact(drawn, center, node, np.empty(0), float((center - drawn) @ self.direction))
