"""An impact's result as lines for Rhino."""

from collections.abc import Mapping

import numpy as np

from webcore.geometry.spheres import build_sphere_circles
from webcore.io.rhino import baked
from webcore.io.rhino.lines import LAYER_COLOR, RhinoLine, RhinoLines, build_rhino_lines
from webcore.mechanics.dynamics.results import ImpactResponse
from webcore.units import get_si_factor
from webcore.web import Web


def build_impact_lines(
    web: Web, response: ImpactResponse, impactor_diameter: float, metrics: Mapping[str, str]
) -> list[RhinoLines]:
    """The web as drawn with its peak tensions, then the web and the impactor at the peak deflection."""
    frames, break_time, scale = response.frames, response.worst.break_time, get_si_factor(web.unit)
    values = {
        "tension_N": response.tension,
        "utilisation": response.utilization,
        "break_time_s": np.where(np.isfinite(break_time), break_time, np.nan),
    }
    drawn = build_rhino_lines(web, metrics=metrics, color_by=response.utilization, values=values)
    tension = frames.tension[frames.peak_index].astype(np.float64)
    is_visible = ~np.isnan(tension)
    deformed = build_rhino_lines(
        web,
        "Web deformed",
        metrics=metrics,
        color_by=np.nan_to_num(tension) / response.capacity,
        values={"tension_N": tension},
        positions=web.nodes,
        visible_threads=is_visible,
    )
    vertices = (frames.vertices[frames.peak_index] + frames.origin) / scale
    center = frames.impactor_positions[frames.peak_index] / scale
    polylines = [
        vertices[slice(*frames.offsets[thread : thread + 2])] for thread in np.flatnonzero(is_visible)
    ]
    circles = list(build_sphere_circles(center, impactor_diameter / scale)) if impactor_diameter else []
    circle_lines = [
        RhinoLine(
            start=circle[0],
            end=circle[-1],
            colour=LAYER_COLOR,
            name="impactor",
            text={baked.PICTURE_KEY: "1"},
        )
        for circle in circles
    ]
    update = {
        "lines": deformed.lines + circle_lines,
        "polylines": {index: polyline.tolist() for index, polyline in enumerate(polylines + circles)},
        "text_dots": [("Impactor", center.tolist())],
    }
    return [drawn, deformed.model_copy(update=update)]
