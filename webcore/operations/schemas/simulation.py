"""The result models of a simulation. All values are simulated, in SI units."""

from typing import Literal

from pydantic import Field

from webcore.devices import SimulatorDevice
from webcore.parameters.base import Model, Vector
from webcore.parameters.simulation import Accuracy, StrainTestName
from webcore.units import format_number


class Conditions(Model):
    """The properties of the web that every result states."""

    material: str
    """Its name, or their names."""
    diameter: tuple[float, float]
    """Minimum and maximum, m."""
    anchor_rule: str
    anchors: int
    mass: float
    """kg."""

    def describe_conditions(self) -> str:
        diameter = " to ".join(dict.fromkeys(f"{size * 1e3:.4g}" for size in self.diameter))
        anchors = f"{self.anchors} anchors by the rule '{self.anchor_rule}'"
        return f"{self.material}, diameter {diameter} mm, {anchors}"


class _Summary(Conditions):
    source: Literal["simulation"] = "simulation"
    accuracy: Accuracy
    units: dict[str, str]
    """The unit of each metric."""
    notes: tuple[str, ...]
    seconds: float
    """The solve alone. On a GPU, the batch's time divided by its number of webs."""
    device: SimulatorDevice = "cpu"
    """Where the solve ran."""


class AxisMetrics(Model):
    strength: float
    toughness: float
    ductility: float
    stiffness: float
    peak_force: float
    energy: float
    strain_at_peak: float
    force_at_limit: float
    """The residual force at the strain limit."""
    breaks: int


class StrainSummary(_Summary):
    """A stretch, grip or shear test. The metrics are means over `axes`."""

    test: StrainTestName
    strength: float
    toughness: float
    ductility: float
    stiffness: float
    """The secant at `stiffness_strain`. Under shear it is the shear modulus."""
    stiffness_strain: float
    peak_force: float
    energy: float
    strain_limit: float
    force_at_limit: float
    axes: dict[str, AxisMetrics]

    def format_rows(self) -> list[tuple[str, str]]:
        rows = []
        for name in ("strength", "toughness", "ductility", "stiffness", "peak_force", "energy"):
            by_axis = ", ".join(
                f"{axis} {format_number(getattr(metrics, name))}" for axis, metrics in self.axes.items()
            )
            label = "shear modulus" if (name, self.test) == ("stiffness", "shear") else name.replace("_", " ")
            secant = f" at strain {self.stiffness_strain:.3g}" if name == "stiffness" else ""
            unit = "" if name == "ductility" else f" {self.units[name]}"
            rows.append((label, f"{format_number(getattr(self, name))}{unit}{secant}  ({by_axis})"))
        residual_load = f"{format_number(self.force_at_limit)} N at the strain limit, {self.strain_limit:.4g}"
        return [*rows, ("load left", residual_load), ("mass", f"{format_number(self.mass)} kg")]


Verdict = Literal["within_capacity", "overloaded", "not_as_drawn", "unstable"]
NO_SAFETY_FACTOR = "none (not as drawn)"
FAILED_VERDICTS: dict[Verdict, str] = {
    "overloaded": "overloaded: the web fails",
    "not_as_drawn": "not as drawn: it becomes another structure, to which all results refer",
    "unstable": "unstable: a strut topples or snaps through, so sag and forces are not for design",
}


class LoadPoint(Model):
    """A point of a thread on which a load acts."""

    thread: int
    parameter: float
    """The fraction of the thread's length from its first node."""
    position: Vector
    """As drawn, m."""

    def format_position(self) -> str:
        coordinates = ", ".join(f"{round(value, 9) + 0.0:.4g}" for value in self.position)
        return f"({coordinates}) m on thread {self.thread}"


class CaseMetrics(Model):
    name: str
    load: float
    """The resultant, self-weight included."""
    applied_load: float
    """The resultant without self-weight."""
    self_weight: float
    """With the case's factor."""
    slack_thread_count: int
    """Under a moving load, the cables that are slack at any of its positions."""
    sag: float
    verdict: Verdict
    safety_factor: float | None
    """None if no thread is in tension; 0 if the verdict is not_as_drawn or unstable."""
    stability_factor: float | None = None
    """The multiple of all loads at which struts topple or snap through, if no thread fails before that."""
    greatest_tension: float
    greatest_compression: float | None = None
    """Of any strut, as a positive force. None without struts."""
    greatest_reaction: float
    load_points: tuple[LoadPoint, ...]
    """Where each point load acts."""
    governing_thread: int
    """The thread with the highest utilisation."""
    governing_position: LoadPoint | None
    """Where the moving load acts for that utilisation."""


class LoadSummary(_Summary):
    """A load test. The metrics are the worst over `cases`."""

    test: Literal["load"] = "load"
    verdict: Verdict
    """not_as_drawn: the equilibrium is another structure, as a part falls over or loses its prestress.

    unstable: the stable equilibria of a web with struts end before the full load."""
    changed_threads: tuple[int, ...]
    """With not_as_drawn or unstable, the threads that show it, most affected first."""
    sag: float
    safety_factor: float | None
    """None if no thread is in tension; 0 if the verdict is not_as_drawn or unstable."""
    joint_efficiency: float
    max_joint_efficiency: float
    """The minimum and the maximum over the threads."""
    self_weight: float
    """The weight of the threads before any case's factor; 0 if it is switched off."""
    greatest_tension: float
    greatest_compression: float | None = None
    """Of any strut, as a positive force. None without struts."""
    greatest_reaction: float
    governing_case: int
    """The index of the case with the minimum safety factor."""
    first_break_load: float | None
    """If pushed to failure: the load at which the first thread fails at a joint, without self-weight."""
    first_break_energy: float | None
    """The work of the load up to that break."""
    first_break_deflection: float | None
    first_break_load_position: LoadPoint | None = None
    """Where a moving load breaks the web at `first_break_load`, the least over all positions."""
    push_position: LoadPoint | None = None
    """Where a moving load was pushed: the junction or span midpoint with the least `first_break_energy`."""
    breaking_load: float | None
    """The peak load of the whole push, which may come after breaks. Joint efficiency is included."""
    energy: float | None
    """The work of the load in the whole push."""
    cases: tuple[CaseMetrics, ...]

    def format_rows(self) -> list[tuple[str, str]]:
        governing_case = self.cases[self.governing_case]
        efficiencies = sorted({self.joint_efficiency, self.max_joint_efficiency})
        rows = [("verdict", FAILED_VERDICTS[self.verdict])] if self.verdict in FAILED_VERDICTS else []
        if self.first_break_load is not None and self.breaking_load is not None:
            load_location, push_location = (
                f", least at {position.format_position()}" if position else ""
                for position in (self.first_break_load_position, self.push_position)
            )
            deflection = f"at a deflection of {self.first_break_deflection:.4g} m"
            rows += [
                ("first break", f"{_format_force(self.first_break_load)}{load_location}"),
                ("energy to first break", f"{self.first_break_energy:.5g} J {deflection}{push_location}"),
                ("whole push", f"peak load {_format_force(self.breaking_load)}, energy {self.energy:.5g} J"),
            ]
        rows += [
            ("safety factor", format_safety_factor(governing_case)),
            ("joint efficiency", f"{' to '.join(map('{:g}'.format, efficiencies))}, included"),
        ]
        is_limited_by_stability = bool(governing_case.safety_factor and governing_case.stability_factor)
        if is_limited_by_stability:
            rows.append(
                ("governed by", "stability: at that multiple of the loads, struts topple or snap through")
            )
        if self.greatest_tension > 0 or self.greatest_compression:
            position = governing_case.governing_position
            location = f", with the load at {position.format_position()}" if position else ""
            label = "most utilised" if self.safety_factor == 0 or is_limited_by_stability else "governed by"
            rows.append((label, f"thread {governing_case.governing_thread}{location}"))
        rows += [
            ("sag", f"{self.sag:.4g} m"),
            ("greatest tension", _format_force(self.greatest_tension)),
            *[("greatest compression", _format_force(self.greatest_compression or 0))]
            * (self.greatest_compression is not None),
            ("greatest reaction", _format_force(self.greatest_reaction)),
        ]
        rows += [
            (case.name or f"case {case_number}", self._format_case(case))
            for case_number, case in enumerate(self.cases, 1)
        ]
        return [*rows, ("mass", f"{format_number(self.mass)} kg")]

    def _format_case(self, case: CaseMetrics) -> str:
        points = " and ".join(point.format_position() for point in case.load_points[:3])
        location = f" at {points}{' and others' * (len(case.load_points) > 3)}" if points else ""
        parts = [
            f"applied load {_format_force(case.applied_load)}{location}",
            f"self-weight {_format_force(case.self_weight)}",
        ]
        if len(self.cases) > 1:
            parts += [f"sag {case.sag:.4g} m", f"safety factor {format_safety_factor(case)}"]
        if case.slack_thread_count:
            parts.append(f"slack threads {case.slack_thread_count:,}")
        return ", ".join(parts)


def _format_force(force: float) -> str:
    return f"{force:.4g} N" if force < 9999.5 else f"{force / 1e3:.4g} kN"


def format_safety_factor(case: CaseMetrics) -> str:
    if case.verdict == "not_as_drawn":
        return NO_SAFETY_FACTOR
    if case.verdict == "unstable":
        return "none (unstable)"
    if case.safety_factor is None:
        return "none (no thread is in tension)"
    # Rounding must not show a failing factor as 1.
    return f"{min(case.safety_factor, 0.999) if case.verdict == 'overloaded' else case.safety_factor:.3g}"


Summary = StrainSummary | LoadSummary


class Reaction(Model):
    node: int
    position: Vector
    """As drawn, m."""
    force: Vector
    """N, from the support on the web. Under a moving load, the largest that this anchor takes."""
    load_position: Vector | None = None
    """Where the moving load acts for that force, as drawn, m."""


class WeakPoint(Model):
    node: int
    position: Vector
    """As drawn, m."""
    stress: float
    """Von Mises, Pa."""


class Curve(Model):
    name: str
    travel: list[float]
    """Strain; or deflection in m, for a push."""
    force: list[float]
    """N."""
    stress: list[float] | None
    """In the unit of strength. A push has none."""
    broken_threads: list[int]
    """In the order of breaking."""
    break_travel: list[float]


class Snapshot(Model):
    """The web at an axis's peak force, or under a load case."""

    name: str
    positions: list[Vector]
    """m."""
    polylines: dict[int, list[Vector]] = Field(default_factory=dict)
    """m: by thread, the shape of each that a load bends. The others are straight."""
    load_markers: list[Vector] = Field(default_factory=list)
    """m: where the point loads, then the moving load, are in this shape."""
    tension: list[float]
    """N, for each thread."""
    min_force: list[float] = Field(default_factory=list)
    max_force: list[float] = Field(default_factory=list)
    """Load test: N, along each thread and over the positions of a moving load."""
    slack_threads: list[int] = Field(default_factory=list)
    reactions: list[Reaction]
    node_stress: list[float]
    """Von Mises, Pa."""
    weak_points: list[WeakPoint]
    """The most stressed free nodes, worst first."""


class StrutCheck(Model):
    """A strut's extremes over all load cases. Forces are in N, and negative in compression."""

    thread: int
    min_force: float
    max_force: float
    moment: float
    """N m, of bending."""
    buckling_length: float
    """m."""
    buckling_load: float
    compression_capacity: float
    """The lesser of its strength and `buckling_load`."""
    utilisation: float


class SimulationDetails(Model):
    curves: list[Curve]
    snapshots: list[Snapshot]
    """One for each axis or load case."""
    worst_snapshot: int
    """The weakest axis, or the case with the minimum safety factor."""
    tension: list[float]
    """N, for each thread: its worst over the axes' peaks, or over all load cases."""
    utilisation: list[float]
    """That tension over the thread's breaking force, which the load test cuts by the joint efficiency."""
    worst_case: list[int]
    """For each thread, the axis or case that gives that tension."""
    load_position: list[Vector | None]
    """For each thread, where the moving load acts for that tension, as drawn, m."""
    curve_tension: list[float]
    """The worst for each drawn curve; 0 for one that cleaning removed."""
    curve_utilisation: list[float]
    struts: list[StrutCheck] = Field(default_factory=list)


class InspectionResult(Snapshot):
    """The web at one strain."""

    source: Literal["simulation"] = "simulation"
    strain: float
    force: float
    """N."""
    stress: float
    stress_unit: str
    threads: list[tuple[int, int]]
    broken: list[int]
    """The threads broken so far, in order."""
    curve: Curve
