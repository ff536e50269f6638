"""Samples cut from a larger web."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from webcore.arrays import Floats
from webcore.errors import InputError
from webcore.progress import check_cancelled
from webcore.web import Box, Web, require_no_struts

MIN_STUB_FRACTION = 1e-3
"""Relative to the box's shortest side. A shorter stub would be welded on import."""
MAX_SAMPLE_ATTEMPTS = 50


def crop_web(web: Web, corner: ArrayLike, size: ArrayLike) -> Web:
    """Clip `web` to a box. The cut ends become anchors.

    `corner` and `size` are in m, in the frame of `web.box`. A flat web is clipped along two axes only.
    """
    require_no_struts(web, "Cropping")
    is_tested = np.arange(3) < len(web.box.axes)
    origin = np.where(is_tested, corner, 0.0)
    extent = np.where(is_tested, size, web.box.size)
    box = Box(
        origin=web.box.to_world(origin).tolist(), size=extent.tolist(), frame=web.box.frame, axes=web.box.axes
    )
    local = box.to_local(web.nodes)[:, is_tested]
    intervals = _clip_segments(local[web.threads[:, 0]], local[web.threads[:, 1]], extent[is_tested])
    retained_fraction = intervals[:, 1] - intervals[:, 0]
    is_retained = (retained_fraction == 1) | (
        retained_fraction * web.chord > MIN_STUB_FRACTION * extent[is_tested].min()
    )
    if not is_retained.any():
        raise InputError("No thread passes through the cube. Move it or make it larger.", "corner")

    retained_web, intervals = web.with_only_threads(is_retained), intervals[is_retained]
    thread, end = np.nonzero(intervals != (0, 1))
    first, second = web.nodes[retained_web.threads[thread].T]
    threads = retained_web.threads.copy()
    threads[thread, end] = len(web.nodes) + np.arange(len(thread))
    cropped_web = replace(
        retained_web.with_added_nodes(first + intervals[thread, end, None] * (second - first)),
        threads=threads,
        rest_length=retained_web.rest_length * retained_fraction[is_retained],
        box=box,
    )
    return _assign_anchors(cropped_web.without_unused_nodes())


def compute_crop_extent(web: Web, size: float, cubes: int = 1) -> Floats:
    """Return the extent of a row of `cubes` along the longest side. Raise InputError if it does not fit."""
    dimension_count = len(web.box.axes)
    sides = np.array(web.box.size)
    extent = size * np.where(np.arange(3) == sides[:dimension_count].argmax(), cubes, 1)
    if (extent > sides * (1 + 1e-9))[:dimension_count].any():
        subject = "A cube" if cubes == 1 else f"A row of {cubes} cubes"
        box = " x ".join(f"{side:.4g}" for side in sides[:dimension_count])
        raise InputError(f"{subject} of {size:g} m does not fit in a web of {box} m.", "size")
    return extent


def sample_crop(web: Web, size: float, seed: int, cubes: int = 1) -> Web:
    """Crop a row of `cubes` at a random position that contains a junction."""
    sides, extent = np.array(web.box.size), compute_crop_extent(web, size, cubes)
    rng = np.random.default_rng(seed)
    junctions = web.box.to_local(web.nodes[web.degree >= 3])
    if not len(junctions):
        raise InputError("The web has no junction to cut a cube around.")
    for _ in range(MAX_SAMPLE_ATTEMPTS):
        check_cancelled()
        # Clip the sampling range: clipping the sampled corner would produce duplicate crops.
        junction = rng.choice(junctions)
        min_corner, max_corner = np.clip([junction - extent, junction], 0, (sides - extent).clip(min=0))
        sample = crop_web(web, rng.uniform(min_corner, max_corner), extent)
        if sample.anchors.any() and not sample.anchors.all():
            return sample
    raise InputError(f"No cube of {size:g} m holds both anchors and free nodes. Try another size.", "size")


def _clip_segments(starts: Floats, ends: Floats, extent: Floats) -> Floats:
    """Return (thread_count, 2): the parameters t at which each segment enters and exits [0, `extent`]."""
    # The tolerance keeps coplanar threads inside despite rounding errors.
    tolerance = 1e-12 * extent
    with np.errstate(divide="ignore", invalid="ignore"):
        t_faces = np.stack([-tolerance - starts, extent + tolerance - starts]) / (ends - starts)
    t_entry = np.nanmax(np.fmin(*t_faces), axis=1, initial=0)
    t_exit = np.nanmin(np.fmax(*t_faces), axis=1, initial=1)
    return np.column_stack([t_entry, t_exit]).clip(0, 1)


def _assign_anchors(web: Web) -> Web:
    """Anchor the nodes on the box faces, plus those that `web.anchor_rule` selects."""
    is_anchor = np.any([web.box.is_near_face(web.nodes, axis) for axis in range(len(web.box.axes))], axis=0)
    if web.anchor_rule == "faces":
        return web.with_anchors(is_anchor, "faces")
    if web.anchor_rule == "marked":
        return web.with_anchors(is_anchor | web.anchors, "marked")
    return web.with_anchors(is_anchor | (web.degree == 1), "sample")
