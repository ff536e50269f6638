"""Runs one impact, and decides when it ends and whether the impactor was caught."""

import copy
import math

import numpy as np

from webcore.arrays import Floats
from webcore.errors import SolveError
from webcore.mechanics.constitutive import compute_tension
from webcore.mechanics.dynamics.bounce import GROWTH_TOLERANCE, compute_duration, compute_pendulum_period
from webcore.mechanics.dynamics.chains import (
    Chains,
    build_system,
    compute_mass_demand,
    find_time_step,
    set_time_step,
)
from webcore.mechanics.dynamics.contact import Contact, is_surrounded
from webcore.mechanics.dynamics.integrator import CYCLE_STEP_COUNT, advance_cycles, measure_system
from webcore.mechanics.dynamics.model import (
    DIRECTION,
    LAST_CONTACT_POSITION,
    POSITION,
    VELOCITY,
    System,
)
from webcore.mechanics.dynamics.recording import Recorder, Sample
from webcore.mechanics.dynamics.results import DropResult, DropSettings, Outcome
from webcore.mechanics.loading.connectivity import find_attached_threads
from webcore.mechanics.loading.loads import normalize_direction
from webcore.parameters.impact import Impact
from webcore.progress import Progress
from webcore.units import GRAVITY
from webcore.web import Web

ADDED_WEB_MASS, ADDED_IMPACTOR_MASS = 0.01, 0.002
"""The inertia that is added at very short threads is within both of these fractions."""
SETTLING_MASS_RATIO = 10.0
"""Of the impactor's mass: the inertia that is added to the web while settling, for a longer time step."""
REST_SPEED = 0.01
"""Of sqrt(gravity * size): the impactor rests once it stays slower than this."""
MAX_BOUNCE_COUNT = 12
UPDATES_PER_CALL = 20_000_000
"""Points times steps. It bounds a kernel call to about 0.1 s, so that Python can cancel."""
MAX_UPDATE_COUNT = 3e11


class DropSimulation:
    """Positions are relative to the impactor's center at first contact."""

    def __init__(
        self,
        web: Web,
        chains: Chains,
        impact: Impact,
        contact: Contact,
        settings: DropSettings,
        progress: Progress,
    ) -> None:
        self.web, self.chains, self.impact, self.contact = web, chains, impact, contact
        self.settings, self.progress = settings, progress
        self.direction = normalize_direction(impact.direction)
        self.system = system = build_system(
            chains, contact.center, impact.joint_efficiency if settings.can_break else None
        )
        self.state = system.states[0]
        self.size = float(np.ptp(system.points.positions, axis=1).max())
        self.settling_rate = 2 * math.sqrt(GRAVITY / self.size)
        self.pendulum_period = compute_pendulum_period(self.size)
        self.mass_demand = compute_mass_demand(chains, system)
        set_time_step(chains, system, self.mass_demand, self._choose_time_step() * settings.time_step_factor)
        self._add_impactor()
        self.recorder = Recorder(web, chains, settings.records_frames)
        _, self.static_strain_energy, _, self.peak_strain, _ = measure_system(system)
        self.max_residual = self.max_input_energy = self.peak_force = 0.0
        self.is_stopped = False
        self._record_sample()

    def run(self) -> DropResult:
        outcome = self._find_outcome() if self.contact.node >= 0 else "slipped_through"
        system, state, chains = self.system, self.state, self.chains
        segment_web = chains.subdivision.segment_web
        reactions = np.zeros_like(self.web.nodes)
        reactions[chains.point_nodes[system.anchors]] = -system.peak_reactions
        deflection = float(state["peak_deflection"])
        return DropResult(
            position=self.contact.target,
            outcome=outcome,
            is_stopped=self.is_stopped,
            peak_deflection=deflection,
            clearance=deflection + self.contact.initial_clearance,
            coasting_position=self.contact.center
            + system.impactor[POSITION]
            + system.impactor[VELOCITY] / self.settling_rate,
            peak_force=self.peak_force,
            tension=compute_tension(self.web, chains.compute_thread_strains(system.segments.peak_elongation)),
            reactions=reactions,
            break_time=system.break_time,
            losses=self._get_losses(),
            energy_error=self.max_residual / (self.max_input_energy or 1.0),
            step_count=int(state["step_count"]),
            time_step=float(state["time_step"]),
            segment_count=len(segment_web.threads),
            settings=self.settings,
            history=self.recorder.build_history(),
            frames=self.recorder.build_frames(system, self.contact.center, deflection),
        )

    def _choose_time_step(self) -> float:
        subdivision, impact = self.chains.subdivision, self.impact
        added_mass = min(ADDED_WEB_MASS * subdivision.node_mass.sum(), ADDED_IMPACTOR_MASS * impact.mass)
        is_free = self.mass_demand > 0
        median_step = math.sqrt(np.median(subdivision.node_mass[is_free] / self.mass_demand[is_free]))
        time_step = min(find_time_step(subdivision.node_mass, self.mass_demand, added_mass), median_step)
        if not impact.air_drag:
            return time_step
        rate = (
            self.system.segments.drag / self.chains.gather_segments(subdivision.segment_web.thread_mass, 1)
        ).max()
        return min(time_step, 0.5 / (CYCLE_STEP_COUNT * float(rate)))

    def _add_impactor(self) -> None:
        system, state, impact, points = self.system, self.state, self.impact, self.system.points
        state["impactor_mass"], state["damping_ratio"] = impact.mass, impact.damping
        state["min_secant_deflection"], state["has_air_drag"] = 1e-3 * self.size, impact.air_drag
        system.impactor[DIRECTION] = self.direction
        velocity = impact.contact_speed * self.direction
        if impact.impactor_diameter:
            points.contact_distance[:] = self.contact.distances[self.chains.point_nodes] * points.is_supported
        else:
            state["attachment"] = self.chains.primary_points[self.contact.node]
            # A continuous thread has no mass at a point, so the lumped mass must not absorb energy.
            velocity *= math.sqrt(impact.mass / (impact.mass + points.mass[state["attachment"]]))
            is_attached = (self.chains.point_nodes == self.contact.node) & (points.inverse_mass > 0)
            points.velocities[:, is_attached] = velocity[:, None]
        system.impactor[VELOCITY] = velocity

    def _find_outcome(self) -> Outcome:
        is_sphere, rest_deflection = self.impact.impactor_diameter > 0, None
        is_dropped_sphere = is_sphere and self.impact.is_vertical
        for _ in range(MAX_BOUNCE_COUNT):
            broken_count = self.state["broken_count"]
            if not self._run_bounce():
                return self._classify_escape(self.system)
            self.is_stopped = True
            if self.state["broken_count"] > broken_count and (is_dropped_sphere or not is_sphere):
                # The damaged web must also survive the next impact.
                rest_deflection = None
                self._aim_rebound()
                continue
            if not (is_dropped_sphere and self.settings.checks_rest):
                return "caught"
            if rest_deflection is None:
                settled = copy.deepcopy(self.system)
                if not self._settle(settled):
                    return self._classify_escape(settled)
                rest_deflection = float(settled.impactor[POSITION] @ self.direction)
            if rest_deflection <= (1 + GROWTH_TOLERANCE) * self.state["peak_deflection"]:
                return "caught"
        if rest_deflection is None:
            return "broke_through"
        self.state["peak_deflection"] = rest_deflection
        return "caught"

    def _run_bounce(self) -> bool:
        """Advance until the impactor has rebounded and the peaks no longer grow. False if it escapes."""
        state, impactor = self.state, self.system.impactor
        start_time = deepest_time = growth_time = float(state["time"])
        deepest, peak_strain, has_contact, has_rebounded = -math.inf, self.peak_strain, False, False
        while True:
            self._advance(self.system, self.recorder.cycles_per_sample)
            sample, has_escaped = self._record_sample()
            if has_escaped:
                return False
            is_approaching = impactor[VELOCITY] @ self.direction > 0
            if not has_contact and start_time > 0 and not (sample.force and is_approaching):
                # A later bounce starts with the next contact.
                start_time = deepest_time = growth_time = sample.time
                continue
            has_contact = True
            if sample.deflection > deepest + 1e-4 * abs(sample.deflection):
                deepest, deepest_time, has_rebounded = sample.deflection, sample.time, False
            if self.peak_strain > (1 + GROWTH_TOLERANCE) * peak_strain:
                peak_strain, growth_time = self.peak_strain, sample.time
            # A sphere leaves the web, but a point mass pulls it up to the top of the rebound.
            has_rebounded |= bool(is_approaching and sample.deflection < deepest / 2)
            has_rebounded |= self.impact.impactor_diameter > 0 and sample.deflection < 0
            if sample.time - start_time > compute_duration(
                deepest_time - start_time, growth_time - start_time, has_rebounded, self.pendulum_period
            ):
                return True

    def _aim_rebound(self) -> None:
        """Turn the impactor's velocity upright, so that it lands on the damaged part with all its energy."""
        velocity = self.system.impactor[VELOCITY]
        if self.state["contact_force"] == 0:
            velocity[:] = (0, 0, math.copysign(np.linalg.norm(velocity), velocity[2]))

    def _settle(self, system: System) -> bool:
        """Damp all motion. Return whether the sphere comes to rest on the web with no further break."""
        state, impactor = system.states[0], system.impactor
        rate, rest_speed = self.settling_rate, REST_SPEED * math.sqrt(GRAVITY * self.size)
        node_mass = self.chains.subdivision.node_mass
        time_step = find_time_step(node_mass, self.mass_demand, SETTLING_MASS_RATIO * self.impact.mass)
        time_step = min(time_step, 0.25 / (rate * CYCLE_STEP_COUNT))
        set_time_step(self.chains, system, self.mass_demand, time_step)
        state["velocity_retention"] = math.exp(-rate * time_step)
        state["has_air_drag"], state["damping_ratio"] = False, 0.5
        system.points.velocities[:] = 0
        # The skew push moves the sphere off an unstable equilibrium, such as the top of a knot.
        impactor[VELOCITY] += 0.1 * self.impact.impactor_diameter * rate * np.array([0.8, 0.6, 0])
        impactor[VELOCITY, 2] = 0
        broken_count, rest_count = state["broken_count"], 0
        for _ in range(4000):
            self._advance(system, math.ceil(0.25 / (rate * CYCLE_STEP_COUNT * time_step)))
            if state["broken_count"] > broken_count or self._has_escaped(system, measure_system(system)[4]):
                return False
            rest_count = rest_count + 1 if np.linalg.norm(impactor[VELOCITY]) < rest_speed else 0
            if rest_count >= 8:
                return True
        raise SolveError("The impactor neither came to rest nor left the web, so there is no result.")

    def _advance(self, system: System, cycle_count: int) -> None:
        state, point_count = system.states[0], len(system.points.mass)
        end_step = state["step_count"] + cycle_count * CYCLE_STEP_COUNT
        max_cycle_count = max(UPDATES_PER_CALL // (CYCLE_STEP_COUNT * point_count), 1)
        while (remaining := int(end_step - state["step_count"]) // CYCLE_STEP_COUNT) > 0:
            broken_count = state["broken_count"]
            advance_cycles(system, min(remaining, max_cycle_count))
            if state["broken_count"] > broken_count:
                self._update_support(system)
            self.progress("Simulating the impact", 0, 0)
        if not np.isfinite(state["numerical_energy"]):
            raise SolveError(
                f"The time integration diverged at {state['time']:.3g} s, so there is no result."
            )
        if state["step_count"] * (point_count + 100) > MAX_UPDATE_COUNT:
            raise SolveError(
                f"The impact has not ended in {state['step_count']:,} steps of {state['time_step']:.3g} s. "
                "Check the mass, and for threads that are much shorter or stiffer than the rest."
            )

    def _update_support(self, system: System) -> None:
        """Exclude the points that breaks have cut off from contact and from the test for escape."""
        subdivision, points = self.chains.subdivision, system.points
        attached = find_attached_threads(self.web, np.isinf(system.break_time))
        is_supported = np.zeros(len(subdivision.node_mass), dtype=bool)
        is_supported[subdivision.segment_web.threads[attached[subdivision.segment_thread]]] = True
        points.is_supported[~is_supported[self.chains.point_nodes]] = False
        points.contact_distance[~points.is_supported] = 0
        attachment = system.states[0]["attachment"]
        if attachment >= 0 and not points.is_supported[attachment]:
            system.states["attachment"] = -1

    def _has_escaped(self, system: System, web_depth: float) -> bool:
        position, velocity = system.impactor[POSITION], system.impactor[VELOCITY]
        if not self.impact.impactor_diameter:
            return bool(system.states[0]["attachment"] < 0)
        margin = self.impact.impactor_diameter
        if position @ self.direction > web_depth + margin:
            return True
        if self.impact.is_vertical or velocity[2] >= 0:
            return False
        return bool(
            position[2] < system.points.positions[2, system.points.is_supported].min(initial=np.inf) - margin
        )

    def _classify_escape(self, system: System) -> Outcome:
        if system.states[0]["broken_count"]:
            return "broke_through"
        impactor, points = system.impactor, system.points
        is_inside = all(
            is_surrounded(points.positions.T, impactor[row], self.direction)
            for row in (LAST_CONTACT_POSITION, POSITION)
        )
        return "slipped_through" if is_inside else "fell_off"

    def _get_losses(self) -> dict[str, float]:
        fields = {"breaks": "released", "air_drag": "drag", "damping": "damping", "numerical": "numerical"}
        return {name: float(self.state[f"{field}_energy"]) for name, field in fields.items()}

    def _record_sample(self) -> tuple[Sample, bool]:
        """Also return whether the impactor has escaped."""
        state, mass = self.state, self.impact.mass
        kinetic, strain_energy, potential, self.peak_strain, web_depth = measure_system(self.system)
        velocity: Floats = self.system.impactor[VELOCITY]
        travel = self.system.impactor[POSITION]
        fall = state["time_step"] / 2 * velocity[2] - travel[2]
        if state["step_count"] == 0:
            # The first step starts half a step before first contact.
            self.initial_energy = mass * (self.impact.contact_speed**2 / 2 - GRAVITY * fall) + potential
        sample = Sample(
            float(state["time"]),
            float(travel @ self.direction),
            float(state["peak_force"]),
            kinetic + mass * float(velocity @ velocity) / 2,
            strain_energy - self.static_strain_energy,
            sum(self._get_losses().values()),
            self.initial_energy + mass * GRAVITY * fall - potential,
        )
        state["peak_force"], self.peak_force = 0, max(self.peak_force, sample.force)
        residual = (
            sample.input_energy - sample.kinetic_energy - sample.strain_energy - sample.dissipated_energy
        )
        self.max_residual = max(self.max_residual, abs(residual))
        self.max_input_energy = max(self.max_input_energy, sample.input_energy)
        self.recorder.add_sample(self.system, sample)
        return sample, self._has_escaped(self.system, web_depth)
