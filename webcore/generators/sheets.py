"""Irregular webs that lie in a surface: sheets and funnels."""

import numpy as np

from webcore.generators.crop import crop_web
from webcore.generators.linking import (
    apply_laplacian_smoothing,
    extract_largest_component,
    link_points,
    sample_random_field,
)
from webcore.parameters.generation import DEFAULT_CUBE_SIZE, DEFAULT_THREAD_COUNT
from webcore.web import Box, Web


def generate_sheet(
    thread_count: int = DEFAULT_THREAD_COUNT, seed: int = 0, size: float = DEFAULT_CUBE_SIZE
) -> Web:
    """Generate a square crop of an irregular sheet in the xy plane."""
    rng = np.random.default_rng([seed, 4])
    degree = rng.uniform(3.3, 3.9)
    padded_size = 1.1 + 6 / np.sqrt(thread_count)
    xy = rng.uniform(-0.5, 0.5, (round(2 * thread_count / degree * padded_size**2), 2)) * padded_size
    points = np.pad(xy, ((0, 0), (0, 1)))
    threads = link_points(points * rng.lognormal(0, 0.15, 3), degree, 1.0, rng)
    points = apply_laplacian_smoothing(points, threads, 0.6)
    thread_radius = np.abs(2 * points).max(axis=1)[threads].min(axis=1)
    scale = size / np.quantile(thread_radius, min(thread_count / len(threads), 0.9))
    box = Box(origin=(0, 0, 0), size=(size, size, 0), axes="xy")
    return extract_largest_component(
        crop_web(Web.build(points * scale + np.array(box.size) / 2, threads, box=box), 0.0, size)
    )


def generate_funnel(
    thread_count: int = DEFAULT_THREAD_COUNT, seed: int = 0, size: float = DEFAULT_CUBE_SIZE
) -> Web:
    """Generate a sheet that narrows into a tube, anchored at the rim and at the tube's end."""
    rng = np.random.default_rng([seed, 5])
    degree = rng.uniform(3.4, 3.9)
    point_count = round(2.1 * thread_count / degree)
    throat, depth = rng.uniform(0.12, 0.2), rng.uniform(0.6, 1.1)
    radial_parameter = rng.random(point_count) ** 0.65
    radius = throat + (1 - throat) * radial_parameter**2.5
    angle = rng.uniform(0, 2 * np.pi, point_count)
    relative_depth = (1 - radial_parameter) ** 1.6
    tube_offset = rng.uniform(-0.35, 0.35, 2)
    xy = (
        radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
        + relative_depth[:, None] * tube_offset
    )
    points = np.column_stack([xy, 0.03 * sample_random_field(xy, 1.5, rng) - depth * relative_depth])
    threads = link_points(points, degree, 1.0, rng)
    points = apply_laplacian_smoothing(points, threads, 0.45)

    order = np.argsort(radial_parameter)
    rim_count, tube_end_count = round(2 * np.sqrt(point_count)), round(0.5 * np.sqrt(point_count))
    is_anchor = np.concatenate([order[:tube_end_count], order[-rim_count:]])
    points = (points - points.min(axis=0)) * size / np.ptp(points, axis=0).max()
    component = extract_largest_component(Web.build(points, threads, anchors=is_anchor))
    return Web.build(component.nodes, component.threads, anchors=component.anchors)
