"""The named rules that find anchors when none is marked."""

from typing import Literal

import numpy as np

from webcore.errors import InputError
from webcore.web.web import Web

ANCHOR_HINT = "Mark the anchors with points or an anchor column, or choose another anchor rule."


def apply_anchor_rule(web: Web, rule: Literal["sample", "ends", "faces"]) -> Web:
    """Anchor `web` by `rule`. Wrong anchors can change strength severalfold, so implausible ones raise."""
    is_free_end = web.degree == 1
    is_near_face = np.any(
        [web.box.is_near_face(web.nodes, axis) for axis in range(len(web.box.axes))], axis=0
    )
    is_near_face &= web.degree > 0
    anchors = {"sample": is_free_end | is_near_face, "ends": is_free_end, "faces": is_near_face}[rule]
    if not anchors.any():
        raise InputError(f"The rule '{rule}' finds no anchors. {ANCHOR_HINT}", "anchors")
    is_junction = web.degree >= 3
    anchored_count = int((anchors & is_junction).sum())
    if 2 * anchored_count > is_junction.sum():
        raise InputError(
            f"The rule '{rule}' would pin {anchored_count} of {is_junction.sum()} junctions. {ANCHOR_HINT}",
            "anchors",
        )
    return web.with_anchors(anchors, rule)


def require_anchors(web: Web) -> None:
    if not web.anchors.any():
        raise InputError(f"The web has no anchors. {ANCHOR_HINT}", "anchors")
