"""The applicability domain of a trained network: the range of webs in its training data."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from webcore.learning.scaling import compute_box_length
from webcore.materials import Material
from webcore.parameters.base import Model
from webcore.web import Web

RANGE_TOLERANCE = 0.05
"""Allowed excess beyond each bound of a training range, as a fraction of that bound."""
SIZE_DESCRIPTORS = ("box length in m", "thread diameter in m")
_DIMENSION_NAMES = {1: "straight", 2: "flat", 3: "3D"}


def compute_descriptors(web: Web) -> dict[str, float]:
    """The keys are stored in model cards. Rewording one would disable its check."""
    degree = web.degree[web.degree > 0]
    sides = web.box.size[: len(web.box.axes)]
    spacing = compute_box_length(web) / len(degree) ** (1 / len(sides))
    is_end_node = web.degree == 1
    return {
        "number of threads": len(web.threads),
        "mean degree": degree.mean(),
        "greatest degree": degree.max(),
        "share of anchored nodes": web.anchors.sum() / len(degree),
        "share of loose ends that hang free": (is_end_node & ~web.anchors).sum() / max(is_end_node.sum(), 1),
        "mean thread length over node spacing": web.chord.mean() / spacing,
        "spread of thread lengths over their mean": web.chord.std() / web.chord.mean(),
        "box's longest side over its shortest": max(sides) / min(sides),
        "thickest diameter over the thinnest": web.diameter.max() / web.diameter.min(),
        "slack in per cent": round(100 * (web.length / web.chord.sum() - 1), 1),
        SIZE_DESCRIPTORS[0]: compute_box_length(web),
        SIZE_DESCRIPTORS[1]: web.diameter.mean(),
    }


class ApplicabilityDomain(Model):
    """The dimensions, materials and descriptor ranges of the training webs."""

    dimensions: list[int]
    materials: list[Material]
    ranges: dict[str, tuple[float, float]]

    @classmethod
    def from_webs(cls, webs: Sequence[Web]) -> Self:
        descriptor_sets = [compute_descriptors(web) for web in webs]
        return cls(
            dimensions=sorted({len(web.box.axes) for web in webs}),
            materials=list(dict.fromkeys(material for web in webs for material in _find_used_materials(web))),
            ranges={
                name: (
                    min(descriptors[name] for descriptors in descriptor_sets),
                    max(descriptors[name] for descriptors in descriptor_sets),
                )
                for name in descriptor_sets[0]
            },
        )

    def find_domain_warnings(self, web: Web, is_scale_invariant: bool) -> list[str]:
        """Return one message for each criterion that `web` violates."""
        warnings = []
        if len(web.box.axes) not in self.dimensions:
            training_shapes = " or ".join(_DIMENSION_NAMES[count] for count in self.dimensions)
            warnings.append(
                f"The web is {_DIMENSION_NAMES[len(web.box.axes)]}; the training webs were {training_shapes}."
            )
        for material in _find_used_materials(web):
            if material not in self.materials:
                warnings.append(f"No training web was made of this {material.name}.")
        for name, value in compute_descriptors(web).items():
            minimum, maximum = self.ranges.get(name, (value, value))
            is_in_range = (
                minimum - RANGE_TOLERANCE * abs(minimum) <= value <= maximum + RANGE_TOLERANCE * abs(maximum)
            )
            if not is_in_range and not (is_scale_invariant and name in SIZE_DESCRIPTORS):
                training_range = (
                    f"{minimum:.4g}"
                    if f"{minimum:.4g}" == f"{maximum:.4g}"
                    else f"{minimum:.4g} to {maximum:.4g}"
                )
                warnings.append(f"The {name} is {value:.6g}; the training webs had {training_range}.")
        return warnings


def _find_used_materials(web: Web) -> list[Material]:
    return [web.materials[index] for index in np.flatnonzero(np.bincount(web.material))]
