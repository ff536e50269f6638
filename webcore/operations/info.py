"""Describes a web: its size, the changes from cleaning, and its likely defects."""

import numpy as np

from webcore.arrays import Floats
from webcore.clean.drawing import ChangeKind, Changes
from webcore.clean.near_misses import find_near_misses
from webcore.geometry.vectors import compute_row_norms
from webcore.io.metadata import build_material_labels
from webcore.operations.schemas.info import Change, NearMiss, Piece, PositionList, WebInfo
from webcore.units import get_si_factor
from webcore.web import Web

MAX_LISTED = 1000

_CHANGE_TEMPLATES: dict[ChangeKind, str] = {
    "welded": "Welded ends that were slightly apart at {} place{}",
    "zero_length": "Dropped {} thread{} of zero length",
    "merged": "Merged {} repeated or overlapping thread{}",
    "split_at_end": "Split threads at {} place{} where an end lands on one",
    "split_at_crossing": "Joined threads at {} crossing{}",
    "trimmed": "Trimmed {} overshoot{}",
}


def describe_web(web: Web, name: str = "web") -> WebInfo:
    """Describe a web that needs no cleaning, in its own unit."""
    return describe_import(web, name, web.unit, {}, np.empty((0, 3)), ())


def describe_import(
    web: Web, name: str, unit: str | None, changes: Changes, unmatched_markers: Floats, notes: tuple[str, ...]
) -> WebInfo:
    unit_scale = get_si_factor(unit or web.unit)

    def list_positions(points: Floats) -> PositionList:
        return PositionList(count=len(points), positions=(points[:MAX_LISTED] / unit_scale).tolist())

    near_misses = find_near_misses(web) / unit_scale
    gaps = compute_row_norms(near_misses[:, 1] - near_misses[:, 0])
    component_count, unanchored_count, components = _describe_components(web, unit_scale)
    listed_changes = [
        Change(
            kind=kind, text=_format_count(template, len(changes[kind])), **dict(list_positions(changes[kind]))
        )
        for kind, template in _CHANGE_TEMPLATES.items()
        if kind in changes
    ]
    diagnostics = [f"{change.text}." for change in listed_changes]
    if unused_node_count := int((web.degree == 0).sum()):
        diagnostics.append(
            _format_count(
                "Kept {} unconnected point{}, which no thread reaches and no result counts.",
                unused_node_count,
            )
        )
    if component_count > 1:
        unanchored_note = (
            f", {unanchored_count:,} of them without an anchor"
            if unanchored_count and web.anchors.any()
            else ""
        )
        diagnostics.append(f"The web is in {component_count:,} unconnected pieces{unanchored_note}.")
    if len(near_misses):
        gap = f"{gaps[0]:.3g} {unit or 'units'}"
        diagnostics.append(
            _format_count("Left {} place{} unjoined where threads almost touch", len(near_misses))
            + f" (closest: {gap})."
        )
    if len(unmatched_markers):
        diagnostics.append(
            _format_count("Ignored {} point{} that no thread touches.", len(unmatched_markers))
        )
    diagnostics += _list_anchor_warnings(web)
    labels = build_material_labels(web.materials)
    is_diameter_known = unit is not None or "diameter" not in web.assumed
    return WebInfo(
        name=name,
        nodes=len(web.nodes),
        threads=len(web.threads),
        struts=int(web.is_strut.sum()),
        anchors=int(web.anchors.sum()),
        length=web.length / unit_scale,
        units=unit,
        anchor_rule=web.anchor_rule,
        size=(np.array(web.box.size) / unit_scale).tolist(),
        axes=web.box.axes,
        materials=[labels[index] for index in np.flatnonzero(np.bincount(web.material))],
        diameter=(web.diameter.min() / unit_scale, web.diameter.max() / unit_scale)
        if is_diameter_known
        else None,
        assumed=sorted(web.assumed),
        changes=listed_changes,
        piece_count=component_count,
        pieces=components,
        unconnected_points=list_positions(web.nodes[web.degree == 0]),
        loose_ends=list_positions(web.nodes[(web.degree == 1) & ~web.anchors]),
        held_ends=list_positions(web.nodes[web.anchors & (web.anchor_rule == "ends")]),
        stray_anchor_points=list_positions(unmatched_markers),
        near_miss_count=len(near_misses),
        near_misses=[
            NearMiss(position=position, other=other, gap=gap)
            for (position, other), gap in zip(near_misses[:MAX_LISTED].tolist(), gaps.tolist(), strict=False)
        ],
        notes=[*notes, *diagnostics],
    )


def _list_anchor_warnings(web: Web) -> list[str]:
    is_junction = web.degree >= 3
    if web.anchor_rule == "marked" and is_junction.sum() > 10 and web.anchors[is_junction].mean() > 0.5:
        return ["Most junctions are marked as anchors. Check that the marks are meant as anchors."]
    if web.anchor_rule == "sample":
        is_near_face = np.any(
            [web.box.is_near_face(web.nodes, axis) for axis in range(len(web.box.axes))], axis=0
        )
        interior_anchor_count = int((web.anchors & ~is_near_face).sum())
        if interior_anchor_count > max(web.anchors.sum() / 2, 50):
            return [
                f"The rule 'sample' holds {interior_anchor_count:,} loose ends away from the box's faces. "
                "If they are artefacts of a scan, use --anchor-rule faces."
            ]
    return []


def _format_count(template: str, count: int) -> str:
    return template.format(f"{count:,}", "" if count == 1 else "s")


def _describe_components(web: Web, unit_scale: float) -> tuple[int, int, list[Piece]]:
    """Return the count of components with threads, the count of those with no anchor, and the longest."""
    node_component = web.label_connected_components()
    thread_component = node_component[web.threads[:, 0]]
    node_counts = np.bincount(node_component)
    anchor_counts = np.bincount(node_component[web.anchors], minlength=len(node_counts))
    thread_counts = np.bincount(thread_component, minlength=len(node_counts))
    lengths = np.bincount(thread_component, web.rest_length, len(node_counts)) / unit_scale
    component_count = int((thread_counts > 0).sum())
    thread_order, offsets = (
        np.argsort(thread_component, kind="stable"),
        np.cumsum(thread_counts) - thread_counts,
    )
    components: list[Piece] = []
    for component in np.argsort(-lengths, kind="stable")[: min(component_count, MAX_LISTED)]:
        segment_count = (
            min(thread_counts[component], 10 * MAX_LISTED // min(component_count, MAX_LISTED))
            if components
            else 1
        )
        segments = (
            web.nodes[web.threads[thread_order[offsets[component] : offsets[component] + segment_count]]]
            / unit_scale
        ).tolist()
        components.append(
            Piece(
                nodes=int(node_counts[component]),
                threads=int(thread_counts[component]),
                anchors=int(anchor_counts[component]),
                length=lengths[component],
                position=segments[0][0],
                segments=segments if components else [],
            )
        )
    return component_count, int(((thread_counts > 0) & (anchor_counts == 0)).sum()), components
