"""The report section that records the inputs of a load test."""

from collections.abc import Iterator
from importlib.metadata import version

import numpy as np

from webcore.mechanics.loading.results import LoadResult
from webcore.parameters.base import Vector
from webcore.parameters.simulation import LoadCase, Region
from webcore.reports.page import Html, render_heading, render_limited_table, render_list, render_paragraph
from webcore.units import format_number
from webcore.web import Web


def render_inputs(web: Web, result: LoadResult) -> list[Html]:
    simulation = result.simulation
    counts = f"{len(web.threads):,} threads, {np.count_nonzero(web.degree):,} nodes"
    weight = "acts along -z" if simulation.self_weight else "is left out"
    load_rows = [
        (case.name or f"case {number}", *row)
        for number, case in enumerate(simulation.cases, 1)
        for row in _list_loads(case, simulation.self_weight)
    ]
    materials = (web.materials[index] for index in np.unique(web.material))
    return [
        render_heading("Inputs"),
        render_paragraph(
            f"{counts}, {web.anchors.sum():,} fixed anchors. Self-weight {weight}. Each case is solved as a "
            f"whole, with large displacements, by Webcore {version('webcore')} at {simulation.accuracy} "
            "accuracy. Prestress and strengths carry no partial factor. No design code is checked."
        ),
        *render_limited_table(("Load case", "Load", "Value", "Direction", "Location (m)"), load_rows),
        render_list(
            f"{material.name}: strength {format_number(material.strength / 1e6)} MPa at a strain of "
            f"{material.breaking_strain:.3g}, {material.density:.4g} kg/m3. {material.source}"
            for material in materials
        ),
    ]


def _list_loads(case: LoadCase, has_self_weight: bool) -> Iterator[tuple[str, str, str, str]]:
    terms = [f"{case.self_weight_factor:g} x self-weight"] * has_self_weight
    terms += [f"{factor:g} x {name}" for name, factor in case.combination]
    if case.combination or (terms and case.self_weight_factor != 1):
        yield "combination", " + ".join(terms), "", ""
    for point in case.points:
        force = f"{format_number(point.force)} N"
        location = _format_vector(point.at) + _format_footprint(point.footprint)
        yield "point load", force, _format_vector(point.direction), location
    for area in case.areas:
        kind, pressure = "normal pressure" if area.normal else "area load", format_number(area.pressure)
        yield kind, f"{pressure} N/m2", _format_vector(area.direction), _format_region(area.region)
    if moving := case.moving:
        force = f"{format_number(moving.force)} N"
        location = _format_region(moving.region) + _format_footprint(moving.footprint)
        yield "moving load", force, _format_vector(moving.direction), location


def _format_footprint(footprint: float) -> str:
    return f", footprint {footprint:g}" if footprint else ""


def _format_vector(vector: Vector) -> str:
    return "({:g}, {:g}, {:g})".format(*vector)


def _format_region(region: Region | None) -> str:
    return " to ".join(map(_format_vector, region)) if region else "whole web"
