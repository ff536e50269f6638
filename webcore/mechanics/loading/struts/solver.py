"""The equilibrium of cables and struts that is nearest to the last one. `stability.py` follows its path."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.errors import InputError
from webcore.geometry.vectors import compute_row_dots, compute_row_norms
from webcore.mechanics.constitutive import compute_tension
from webcore.mechanics.loading.loads import Loads, get_thread_point
from webcore.mechanics.loading.model import System
from webcore.mechanics.loading.newton import SMALL_TENSION
from webcore.mechanics.loading.quadrature import NO_FORCE, NO_PARAMETER, rebuild_points
from webcore.mechanics.loading.solver import LoadSolver
from webcore.mechanics.loading.struts import newton, sections
from webcore.mechanics.loading.struts.model import Links, build_hinges, build_links, find_inner_nodes
from webcore.mechanics.results import State
from webcore.parameters.simulation import Accuracy
from webcore.progress import Progress
from webcore.web import Web
from webcore.web.struts import find_strut_members

MAX_ITERATION_COUNT = 300


class Checkpoint(NamedTuple):
    positions: Floats
    cable_force: Floats
    bar_force: Floats
    direction: Floats


class _MovingForce(NamedTuple):
    thread: int
    parameter: float
    force: Floats
    footprint: float
    snaps_to_node: bool


class StrutSolver(LoadSolver):
    """`tension` and `threads.active` cover the cables alone. `solve` sets `status`, and does not raise."""

    stations: sections.Stations

    def __init__(self, web: Web, active: Mask, accuracy: Accuracy) -> None:
        for thread in np.flatnonzero(web.is_strut & (web.chord == 0))[:1]:
            raise InputError(f"Strut {thread} has both ends at one position.", "struts")
        self.members = find_strut_members(web, active)
        self.hinges = build_hinges(web, self.members)
        spring_edges, spring_stiffness = self.hinges.build_springs()
        super().__init__(
            web, active & ~web.is_strut, accuracy, np.vstack([self.members.connectivity, spring_edges])
        )
        if not self.factor.is_complete:
            raise InputError(
                "The web is too large and too densely connected for the stability check that struts need.",
                "struts",
            )
        self.attached, self.links = active, build_links(web, self.members, spring_stiffness)
        self.iterate = self.iterate._replace(
            stiffness=np.zeros((3 * len(self.edges), 3)), correction=np.zeros((len(self.edges), 3))
        )
        strain = (web.chord / web.rest_length - 1) * active
        self.prestress = np.where(
            web.is_strut, np.sign(strain) * compute_tension(web, np.abs(strain)), self.prestress
        )
        self.inner_nodes = find_inner_nodes(web, self.members)
        self.bar_nodes = self.node_index[self.members.connectivity]
        chords = np.subtract(*web.nodes[self.members.connectivity.T[::-1]])
        self.drawn_direction = chords / compute_row_norms(chords)[:, None]
        self.moving: _MovingForce | None = None
        self.load_factor, self.moving_magnitude, self.status = 1.0, 0.0, newton.UNFINISHED

    def clone(self) -> Self:
        clone = super().clone()
        clone.links = Links(*map(np.copy, self.links))
        return clone

    def set_loads(self, loads: Loads, moving_magnitude: float = 0.0, *, restart: bool = True) -> None:
        self.fixed_loads, self.moving_magnitude, self.moving = loads, moving_magnitude, None
        self.scale_loads(1.0, restart=restart)

    def scale_loads(self, factor: float, *, restart: bool = False) -> None:
        """Apply `factor` times every load that was set or moved, self-weight included."""
        loads, is_strut, self.load_factor = self.fixed_loads, self.web.is_strut, factor
        moving, moving_magnitude = self.moving, self.moving_magnitude
        if moving and moving.footprint:
            loads, moving_magnitude = self._add_footprint(*moving[:4]), 0.0
        if factor != 1:
            loads = replace(loads.with_factor(factor), weight=factor * loads.weight)
        self.scaled_loads = loads
        self.fixed_stations = sections.build_stations(self.web, self.members, loads)
        node_forces = loads.node_forces + self._lump_stations(self.fixed_stations)
        node_forces[self.inner_nodes[0]] = 0
        is_on_cable = ~is_strut[loads.piece_thread]
        cable_loads = loads if is_on_cable.all() else loads.with_only_pieces(is_on_cable)
        self._apply_loads(
            replace(cable_loads, node_forces=node_forces, weight=loads.weight * ~is_strut),
            factor * moving_magnitude,
            restart=restart,
        )
        self.fixed_node_loads = self.iterate.node_loads.copy()
        self.total_load = float(self.states["total_load"][0])
        self.states["total_load"] = self.total_load or SMALL_TENSION * np.abs(self.prestress).max()
        if restart:
            self.links.force[self.members.member] = np.maximum(self.prestress[self.members.threads], 0)
            self.links.direction[:] = self.drawn_direction
        self._apply_moving_force()

    def move_load(
        self,
        thread: int,
        parameter: float,
        force: Floats,
        footprint: float = 0.0,
        *,
        snaps_to_node: bool = False,
    ) -> None:
        """With `snaps_to_node`, a load at the end of a cable does not pass through that cable."""
        self.moving = _MovingForce(int(thread), float(parameter), force, footprint, snaps_to_node)
        if footprint:
            self.scale_loads(self.load_factor)
        else:
            self._apply_moving_force()

    def save_checkpoint(self) -> Checkpoint:
        return Checkpoint(*map(np.copy, self._get_checkpoint_arrays()))

    def restore_checkpoint(self, checkpoint: Checkpoint, factor: float) -> None:
        """Return to that iterate, under `factor` times the loads."""
        for array, values in zip(self._get_checkpoint_arrays(), checkpoint, strict=True):
            array[:] = values
        self.states["next_row"] = 0
        self.scale_loads(factor)

    def reset_history(self, max_rotation: float, *, is_exact: bool) -> None:
        """Start a record of the iterates. A solve is abandoned once a bar turns by `max_rotation`."""
        self.links.states[0] = (0, False, is_exact, 0.0, max_rotation, 0.0, 1.0)
        self.links.min_force[:] = self.links.force

    def compute_section_forces(self) -> sections.SectionForces:
        links, hinges, members = self.links, self.hinges, self.members
        forces = sections.compute_section_forces(
            self.stations, len(members.threads), links.force, links.direction, links.length
        )
        if len(hinges.nodes):
            displacement = (self.iterate.positions - self.drawn_positions)[self.node_index[hinges.nodes]]
            t = hinges.parameters[:, None]
            offset = displacement[:, 1] - (1 - t) * displacement[:, 0] - t * displacement[:, 2]
            direction = links.direction[hinges.bars[:, 0]]
            offset -= compute_row_dots(offset, direction)[:, None] * direction
            moment = (
                hinges.stiffness * compute_row_norms(offset) / (1 / links.length[hinges.bars]).sum(axis=1)
            )
            bar_moment = np.zeros(len(links.force))
            np.maximum.at(bar_moment, hinges.bars, moment[:, None])
            forces.moment[:] += bar_moment[members.member]
        return forces

    def build_state(self) -> State:
        state, threads, forces = super().build_state(), self.members.threads, self.compute_section_forces()
        web, mean_force = self.web, self.links.force[self.members.member]
        force = np.where(forces.max_force > -forces.min_force, forces.max_force, forces.min_force)
        state.tension[threads], state.broken[threads] = force, False
        for index, material in enumerate(web.materials):
            selection = threads[web.material[threads] == index]
            stress = state.tension[selection] / self.threads.area[selection]
            state.strain[selection] = np.sign(stress) * material.compute_strain(np.abs(stress))
        energy = self.compute_energy_densities(np.abs(mean_force), threads) @ web.rest_length[threads]
        return replace(state, energy=state.energy + float(energy))

    def get_bar_threads(self, bars: Ints) -> Ints:
        offsets = self.links.piece_offsets
        return np.concatenate([self.links.piece_threads[offsets[bar] : offsets[bar + 1]] for bar in bars])

    def _get_checkpoint_arrays(self) -> Checkpoint:
        return Checkpoint(self.iterate.positions, self.iterate.force, self.links.force, self.links.direction)

    def _lump_stations(self, stations: sections.Stations) -> Floats:
        node_forces, connectivity = np.zeros_like(self.web.nodes), self.members.connectivity
        np.add.at(node_forces, connectivity, sections.compute_end_loads(stations, len(connectivity)))
        return node_forces

    def _apply_moving_force(self) -> None:
        self.links.node_loads[:], self.stations = self.fixed_node_loads, self.fixed_stations
        if self.moving is None:
            return
        web, (thread, parameter, force, footprint, snaps_to_node) = self.web, self.moving
        force = np.zeros(3) if footprint else self.load_factor * force
        if not (web.is_strut[thread] or (snaps_to_node and parameter in (0, 1))):
            super().move_load(thread, parameter, force)
            return
        if self.moving_thread >= 0:
            rebuild_points(self.system, np.array([self.moving_thread]), NO_PARAMETER, NO_FORCE)
        self.moving_thread, self.moving_parameter, self.moving_force = -1, NO_PARAMETER, NO_FORCE
        if not web.is_strut[thread]:
            self.links.node_loads[self.node_index[web.threads[thread, int(parameter)]]] += force
            return
        loads = self.scaled_loads.with_thread_force(get_thread_point(web, thread, parameter), force)
        self.stations = sections.build_stations(web, self.members, loads)
        added = self._lump_stations(self.stations) - self._lump_stations(self.fixed_stations)
        self.links.node_loads[:] += added[self.node_order]

    def _add_panels(self) -> bool:
        return self.status in (newton.STABLE, newton.UNSTABLE) and super()._add_panels()

    def _run_newton(self, progress: Progress) -> None:
        state = self.states[0]
        state["iteration_count"], state["error"] = 0, np.inf
        system: System = self.system._replace(threads=self.threads._replace(connectivity=self.edges))
        while (status := newton.run_strut_newton(system, self.links)) == newton.UNFINISHED:
            if state["iteration_count"] > MAX_ITERATION_COUNT:
                break
            progress("Solving", 0, 0)
        self.status = status
        nodes, bars, parameters = self.inner_nodes
        if len(nodes):
            start, end = self.iterate.positions[self.bar_nodes[bars].T]
            self.iterate.positions[self.node_index[nodes]] = start + parameters[:, None] * (end - start)
