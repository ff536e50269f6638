"""The cut list: rope lengths, the marks for knots or clamps, and totals by stock size."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from webcore.arrays import Floats
from webcore.errors import InputError
from webcore.io.metadata import build_material_labels
from webcore.io.ropes import Rope, find_ropes, join_lines
from webcore.io.tables.writer import write_table
from webcore.parameters.base import Model
from webcore.parameters.export import CutListOptions
from webcore.progress import check_cancelled
from webcore.units import get_si_factor
from webcore.web import Web

ALLOWANCE_IN_DIAMETERS = 30
_MAX_LISTED_ROPES = 8


class Stock(Model):
    """All the ropes, or all the struts, of one material and section. SI."""

    material: str
    diameter: float
    ropes: int
    cut_length: float
    mass: float
    is_strut: bool = False
    wall_thickness: float = 0.0


@dataclass(frozen=True)
class CutList:
    ropes: bytes
    totals: bytes
    marks: bytes
    stock: list[Stock]
    notes: list[str]


def build_cut_list(web: Web, options: CutListOptions | None = None, unit: str | None = None) -> CutList:
    """Lengths are unstressed. A mark is measured from the rope's cut start, so it includes the allowance."""
    options = options or CutListOptions()
    diameter = _round_to_stock_diameters(web, options.stock_diameters)
    notes = [f"No {name} was stated, so the list uses the default." for name in sorted(web.assumed)]
    if options.stock_diameters:
        if rounded_count := int((diameter > web.diameter * (1 + 1e-6)).sum()):
            notes.append(
                f"Threads rounded up to a stock size: {rounded_count:,}. They keep their prestress force. "
                "Results for the web do not include the new sizes."
            )
        web = web.with_diameter(diameter)
    web = replace(web, diameter=diameter)
    tables = _CutTables(join_lines(web) if options.join_lines else web, options, unit or web.unit)
    stock = tables.sum_by_stock_size()
    return CutList(tables.write_ropes(), tables.write_totals(stock), tables.write_marks(), stock, notes)


class _CutTables:
    def __init__(self, web: Web, options: CutListOptions, unit: str) -> None:
        self.web, self.unit, self.meters_per_unit = web, unit, get_si_factor(unit)
        self.labels, self.ropes = build_material_labels(web.materials), find_ropes(web)
        self.first_threads = first_threads = np.array([rope.threads[0] for rope in self.ropes])
        self.names = [
            web.curve_names[c] if web.curve_names else "" for c in web.curve[first_threads].tolist()
        ]
        allowance: Any = options.end_allowance
        if allowance is None:
            allowance = ALLOWANCE_IN_DIAMETERS * web.diameter[first_threads]
        self.allowance = allowance * ~web.is_strut[first_threads]
        self.digits = max(int(np.ceil(-np.log10(_compute_resolution(web) / self.meters_per_unit))), 0)
        rest_length, chord = web.rest_length.tolist(), web.chord.tolist()
        self.length = np.array([sum(rest_length[thread] for thread in rope.threads) for rope in self.ropes])
        self.ropes_by_node = defaultdict(list)
        for number, rope in enumerate(self.ropes, 1):
            for node in dict.fromkeys(rope.nodes):
                self.ropes_by_node[node].append(number)
        positions = (self._round_lengths(web.nodes[web.anchors]) + 0.0).tolist()
        self.anchors = dict(zip(np.flatnonzero(web.anchors).tolist(), positions, strict=True))
        is_joint = ((web.degree > 2) | web.anchors).tolist()
        self.marks = [
            _list_marks(rope, start, rest_length, chord, is_joint)
            for rope, start in zip(self.ropes, self.allowance.tolist(), strict=True)
        ]

    def write_ropes(self) -> bytes:
        web, unit, threads, numbered_ropes = self.web, self.unit, self.first_threads, enumerate(self.ropes, 1)
        ends = [
            [self._format_node(rope.nodes[i], number) for i in (0, -1)] for number, rope in numbered_ropes
        ]
        knot_marks = [
            " | ".join(
                f"{distance / self.meters_per_unit:.{self.digits}f} ({self._format_node(node, number)})"
                for node, distance, _ in marks[1:-1]
            )
            for number, marks in enumerate(self.marks, 1)
        ]
        return write_table(
            {
                "rope": np.arange(1, len(threads) + 1),
                "name": self.names,
                "material": [self.labels[index] for index in web.material[threads].tolist()],
                "diameter_mm": web.diameter[threads] * 1e3,
                **self._build_strut_columns(web.is_strut[threads], web.wall_thickness[threads]),
                f"unstressed_length_{unit}": self._round_lengths(self.length),
                f"end_allowance_{unit}": self._round_lengths(self.allowance),
                f"cut_length_{unit}": self._round_lengths(self.length + 2 * self.allowance),
                "start": [start for start, _ in ends],
                "end": [end for _, end in ends],
                f"knot_marks_{unit}": knot_marks,
            }
        )

    def write_marks(self) -> bytes:
        """One row for each end and crossing of each rope."""
        numbers = np.repeat(np.arange(1, len(self.marks) + 1), [len(marks) for marks in self.marks]).tolist()
        nodes, distances, chords = zip(*(mark for marks in self.marks for mark in marks), strict=True)
        rounded_distances, rounded_chords = map(self._round_lengths, map(np.array, (distances, chords)))
        spacing = np.where(np.isnan(chords), np.nan, np.diff(rounded_distances, prepend=0).round(self.digits))
        return write_table(
            {
                "rope": numbers,
                "name": [self.names[number - 1] for number in numbers],
                "mark": [index for marks in self.marks for index in range(len(marks))],
                "node": nodes,
                "anchor": self.web.anchors[list(nodes)],
                "meets": [self._format_other_ropes(*row) for row in zip(nodes, numbers, strict=True)],
                f"from_cut_start_{self.unit}": rounded_distances,
                f"unstressed_spacing_{self.unit}": spacing,
                f"installed_spacing_{self.unit}": rounded_chords,
            }
        )

    def sum_by_stock_size(self) -> list[Stock]:
        web, rows_by_size = self.web, defaultdict(list)
        columns = (web.is_strut, web.material, web.diameter, web.wall_thickness)
        for row, size in enumerate(zip(*(c[self.first_threads].tolist() for c in columns), strict=True)):
            rows_by_size[size].append(row)
        cut_length = self.length + 2 * self.allowance
        mass = cut_length * (web.thread_mass / web.rest_length)[self.first_threads]
        return [
            Stock(
                material=self.labels[material],
                diameter=diameter,
                ropes=len(rows),
                cut_length=cut_length[rows].sum(),
                mass=mass[rows].sum(),
                is_strut=is_strut,
                wall_thickness=wall_thickness,
            )
            for (is_strut, material, diameter, wall_thickness), rows in sorted(rows_by_size.items())
        ]

    def write_totals(self, stock: list[Stock]) -> bytes:
        return write_table(
            {
                "material": [entry.material for entry in stock],
                "diameter_mm": [entry.diameter * 1e3 for entry in stock],
                **self._build_strut_columns(
                    *zip(*((e.is_strut, e.wall_thickness) for e in stock), strict=True)
                ),
                "ropes": [entry.ropes for entry in stock],
                f"cut_length_{self.unit}": self._round_lengths(np.array([e.cut_length for e in stock])),
                "mass_kg": [float(f"{entry.mass:.4g}") for entry in stock],
            }
        )

    def _build_strut_columns(self, is_strut: Any, wall_thickness: Any) -> dict[str, Any]:
        if not self.web.has_struts:
            return {}
        return {
            "element": ["strut" if value else "cable" for value in is_strut],
            "wall_thickness_mm": [float(value) * 1e3 or None for value in wall_thickness],
        }

    def _round_lengths(self, lengths: Floats) -> Floats:
        return np.round(lengths / self.meters_per_unit, self.digits)

    def _format_node(self, node: int, rope_number: int) -> str:
        """The node, its position if it is an anchor, and the other ropes that meet there."""
        label = f"node {node}"
        if node in self.anchors:
            label = f"anchor {node} at {' '.join(f'{value:.12g}' for value in self.anchors[node])}"
        return ", ".join(filter(None, (label, self._format_other_ropes(node, rope_number))))

    def _format_other_ropes(self, node: int, rope_number: int) -> str:
        check_cancelled()
        others = [str(n) for n in self.ropes_by_node[node][: _MAX_LISTED_ROPES + 2] if n != rope_number]
        rope_list = " ".join(others[:_MAX_LISTED_ROPES]) + " ..." * (len(others) > _MAX_LISTED_ROPES)
        return f"rope{'s' * (len(others) > 1)} {rope_list}" if others else ""


def _list_marks(
    rope: Rope, distance: float, rest_length: list[float], chord: list[float], is_joint: list[bool]
) -> list[tuple[int, float, float]]:
    """For both ends and each joint: the node, its unstressed distance, and the chords since the last mark."""
    marks, chord_sum = [(rope.nodes[0], distance, np.nan)], 0.0
    for thread, node in zip(rope.threads, rope.nodes[1:], strict=True):
        distance, chord_sum = distance + rest_length[thread], chord_sum + chord[thread]
        if is_joint[node] or thread == rope.threads[-1]:
            marks.append((node, distance, chord_sum))
            chord_sum = 0.0
    return marks


def _compute_resolution(web: Web) -> float:
    """m: a thousandth of the median thread, or a hundredth of the median elongation under prestress."""
    length = float(np.median(web.rest_length))
    elongation = (web.chord - web.rest_length)[web.has_prestress_force & ~web.is_strut]
    return float(
        np.clip(np.median(elongation) / 100 if elongation.size else length, 1e-6 * length, 1e-3 * length)
    )


def _round_to_stock_diameters(web: Web, stock: tuple[float, ...]) -> Floats:
    """Without `stock`, and for struts, round to four digits."""
    sizes, size_indices = np.unique(web.diameter, return_inverse=True)
    diameter = np.array([float(f"{value:.4g}") for value in sizes.tolist()])[size_indices]
    if stock:
        sizes, needed = np.sort(stock), web.diameter[~web.is_strut]
        size_indices = np.searchsorted(sizes, needed * (1 - 1e-6))
        if (size_indices == len(sizes)).any():
            raise InputError(
                f"A thread needs {needed.max() * 1e3:.4g} mm, which is over the largest stock size.",
                "stock_diameters",
            )
        diameter[~web.is_strut] = sizes[size_indices]
    return diameter
