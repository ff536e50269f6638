"""Prescribed displacements of the stretch, grip and shear tests."""

from dataclasses import dataclass
from itertools import permutations

from webcore.arrays import Floats, Mask
from webcore.errors import InputError
from webcore.parameters.simulation import StrainTestName
from webcore.web import Web, require_no_struts
from webcore.web.anchors import require_anchors


@dataclass(frozen=True, eq=False)
class PrescribedDisplacement:
    name: str
    constrained: Mask
    displacement_rate: Floats
    """(node_count, 3), m per unit strain. At free nodes it is the initial estimate."""
    reference_length: float
    """The box's length over which the strain is measured, m."""


def build_boundary_conditions(web: Web, test: StrainTestName) -> list[PrescribedDisplacement]:
    """Return one condition per tested axis or, for shear, per ordered pair of axes."""
    require_no_struts(web, f"The {test} test")
    box = web.box
    local_positions, axes = box.to_local(web.nodes), range(len(box.axes))
    if test != "grip":
        require_anchors(web)
    if test == "shear" and len(axes) < 2:
        raise InputError("A web that is one straight line cannot be sheared.", "test")
    axis_pairs = permutations(axes, 2) if test == "shear" else zip(axes, axes, strict=True)
    return [
        PrescribedDisplacement(
            name=box.axes[motion_axis] + (box.axes[gradient_axis] if test == "shear" else ""),
            constrained=box.is_near_face(web.nodes, motion_axis) if test == "grip" else web.anchors,
            displacement_rate=local_positions[:, gradient_axis, None].dot([box.frame[motion_axis]]),
            reference_length=box.size[gradient_axis],
        )
        for motion_axis, gradient_axis in axis_pairs
    ]
