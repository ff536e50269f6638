"""The result models of an impact. All values are simulated, in SI units."""

from typing import Literal

from webcore.operations.schemas.simulation import Conditions, Reaction
from webcore.parameters.base import Model, Vector
from webcore.parameters.simulation import Accuracy
from webcore.units import GRAVITY, format_number

ImpactOutcome = Literal["caught", "broke_through", "slipped_through", "fell_off", "not_as_drawn"]
OUTCOME_TEXTS: dict[ImpactOutcome, str] = {
    "caught": "caught",
    "broke_through": "not caught: threads break, and it gets through",
    "slipped_through": "not caught: it slips through the mesh",
    "fell_off": "not caught: it falls off the web",
    "not_as_drawn": "not as drawn: the web becomes another structure, to which all results refer",
}


class DropMetrics(Model):
    position: Vector
    outcome: ImpactOutcome
    peak_deflection: float
    peak_force: float
    utilisation: float
    """The largest peak tension over joint efficiency * breaking force."""
    broken_thread_count: int


class ImpactSummary(Conditions):
    """Each peak is the largest over `drops`."""

    source: Literal["simulation"] = "simulation"
    test: Literal["impact"] = "impact"
    caught: bool
    """Every drop was stopped and stayed on the web. Threads may have broken."""
    outcome: ImpactOutcome
    safety_factor: float
    """The least of joint efficiency * breaking force / peak tension, as if none broke. 0 unless caught."""
    position: Vector
    """Of the worst drop, to which the outcome, the breaks and the energies refer."""
    governing_thread: int
    peak_deflection: float
    """The impactor's travel from first contact, for as long as it touches the web."""
    clearance: float
    """How far the impactor gets beyond the point of first contact as drawn: the free space that it needs."""
    peak_force: float
    """On the impactor."""
    peak_deceleration: float
    """That force over the impactor's mass, as an accelerometer reads it."""
    peak_tension: float
    peak_reaction: float
    broken_thread_count: int
    broken_threads: tuple[int, ...]
    """In the order of breaking."""
    input_energy: float
    """The largest sum of the kinetic energy at first contact and the work of gravity since."""
    dissipated_energy: dict[str, float]
    """By breaks, air_drag, damping and numerical effects, which are inelastic contact and viscosity."""
    energy_error: float
    """The largest residual of the energy balance, as a fraction of the input energy."""
    drops: tuple[DropMetrics, ...]
    """One for each position."""
    impactor_mass: float
    impactor_diameter: float
    contact_speed: float
    damping: float
    air_drag: bool
    joint_efficiency: float
    accuracy: Accuracy
    segment_count: int
    time_step: float
    step_count: int
    """Of all drops."""
    units: dict[str, str]
    notes: tuple[str, ...]
    seconds: float
    """The solve alone."""

    def format_rows(self) -> list[tuple[str, str]]:
        def format_metric(name: str) -> str:
            return f"{format_number(getattr(self, name))} {self.units[name]}"

        coordinates = ", ".join(f"{round(value, 9) + 0.0:.4g}" for value in self.position)
        shape = f"sphere of {format_metric('impactor_diameter')}" if self.impactor_diameter else "point mass"
        factor = f"{self.safety_factor:.3g}, governed by thread {self.governing_thread}"
        losses = [
            f"{name.replace('_', ' ')} {value:.3g} J"
            for name, value in self.dissipated_energy.items()
            if value
        ]
        return [
            ("outcome", OUTCOME_TEXTS[self.outcome]),
            ("safety factor", factor if self.caught else "none"),
            ("joint efficiency", f"{self.joint_efficiency:g}, included"),
            ("broken threads", str(self.broken_thread_count)),
            ("impactor", f"{format_metric('impactor_mass')}, {shape}, at {format_metric('contact_speed')}"),
            ("position", f"({coordinates}) m" + f", the worst of {len(self.drops)}" * (len(self.drops) > 1)),
            ("peak deflection", format_metric("peak_deflection")),
            ("clearance needed", format_metric("clearance")),
            ("peak force", format_metric("peak_force")),
            (
                "peak deceleration",
                f"{format_metric('peak_deceleration')} ({self.peak_deceleration / GRAVITY:.3g} g)",
            ),
            ("peak tension", format_metric("peak_tension")),
            ("peak reaction", format_metric("peak_reaction")),
            ("damping", f"{self.damping:g} of critical, {'with' if self.air_drag else 'no'} air drag"),
            ("energy input", f"{format_metric('input_energy')}, balanced to {100 * self.energy_error:.2g} %"),
            ("dissipated", ", ".join(losses) or "none"),
        ]


class ImpactHistory(Model):
    time: list[float]
    """s from first contact."""
    deflection: list[float]
    """m."""
    force: list[float]
    """N on the impactor: the peak since the previous sample."""


class ImpactFrame(Model):
    """Arrays are little-endian float32 in base64, so that a client decodes only the frame that it shows."""

    time: float
    deflection: float
    force: float
    impactor_position: Vector
    vertices: str
    """(vertex_count, 3), m from `origin`."""
    utilisation: str
    """(thread_count,): tension over joint efficiency * breaking force; -1 if broken or left out."""


class ImpactDetails(Model):
    tension: list[float]
    """N: each thread's peak over all drops."""
    utilisation: list[float]
    """That tension over joint efficiency * breaking force."""
    reactions: list[Reaction]
    """Each anchor's largest."""
    history: ImpactHistory
    """Of the worst drop, as are the frames."""
    origin: Vector
    offsets: list[int]
    """(thread_count + 1,): each thread's range of vertices in a frame."""
    frames: list[ImpactFrame]
    peak_frame: int
    """The index of the frame at the peak deflection."""
