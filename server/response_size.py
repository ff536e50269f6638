"""Estimates of a response's size, so that one over the limit is rejected before it is built."""

import json
from collections.abc import Sequence

import numpy as np
from pydantic_core import to_json

from server.errors import ApiError
from server.limits import MAX_RESPONSE_BYTES
from webcore.arrays import Ints
from webcore.parameters.export import Export, Format
from webcore.parameters.simulation import Simulation
from webcore.web import Web

NUMBER_BYTES = 20
BASE64_RATIO = 4 / 3
LINE_BYTES = 420
# Measured on a generated tangle without names. STL, 3MF and LAMMPS have their own lower thread limits.
_FILE_BYTES_PER_THREAD: dict[Format, int] = {
    "csv": 85,
    "3dm": 1200,
    "compas": 200,
    "web": 80,
    "obj": 50,
    "dxf": 240,
    "cutlist": 110,
    "ovito": 150,
}
_RESULT_BYTES_PER_THREAD: dict[Format, int] = {"3dm": 2900, "ovito": 6400}
_FORMATS_WITH_NAMES_PER_THREAD = ("csv", "3dm", "compas", "cutlist")
_SAVED_COPY_COUNT = 5
_SAGGED_VERTEX_COUNT = 5
"""A mean for each thread of a net: a straight thread has none, and a deep catenary 17."""
_STRAIN_AXIS_COUNT = {"stretch": 3, "grip": 3, "shear": 6}


def check_response_size(estimated_bytes: float) -> None:
    if estimated_bytes > MAX_RESPONSE_BYTES:
        raise ApiError(
            "too_large",
            f"The response would take about {estimated_bytes / 2**20:,.0f} MB; the limit is "
            f"{MAX_RESPONSE_BYTES // 2**20} MB. Use fewer threads or load cases, or the command line.",
        )


def estimate_web_bytes(web: Web) -> int:
    """A name shared by all curves is stored once per curve."""
    return len(web.threads) * _FILE_BYTES_PER_THREAD["web"] + int(_measure_texts(web.curve_names).sum())


def estimate_lines_bytes(web: Web) -> int:
    return len(web.threads) * LINE_BYTES + _estimate_name_bytes(web) + _estimate_saved_material_bytes(web)


def estimate_export_bytes(web: Web, options: Export) -> float:
    file_format = options.format or "csv"
    sizes = _RESULT_BYTES_PER_THREAD if options.results else _FILE_BYTES_PER_THREAD
    # Nodes without threads are written too.
    byte_count = max(len(web.threads), len(web.nodes) // 2) * sizes.get(file_format, 0)
    if file_format in _FORMATS_WITH_NAMES_PER_THREAD:
        byte_count += _estimate_name_bytes(web)
    if file_format == "3dm":
        byte_count += _estimate_saved_material_bytes(web)
    return BASE64_RATIO * byte_count


def estimate_details_bytes(webs: Sequence[Web], options: Simulation) -> int:
    """Each axis or load case has a snapshot of every node and thread, and a load case the sagged shapes."""
    snapshot_count = _STRAIN_AXIS_COUNT.get(options.test, max(len(options.cases), 1))
    number_count = 0
    for web in webs:
        snapshot_numbers = 4 * len(web.nodes) + len(web.threads) + 6 * int(web.anchors.sum())
        if options.test == "load":
            snapshot_numbers += (3 * _SAGGED_VERTEX_COUNT + 3) * len(web.threads) + 3 * int(web.anchors.sum())
        curve_count = max(int(web.curve.max()) + 1, len(web.curve_names))
        number_count += (
            snapshot_count * snapshot_numbers
            + (9 if options.test == "load" else 6) * len(web.threads)
            + 2 * curve_count
        )
    return NUMBER_BYTES * number_count


def estimate_report_bytes(web: Web, options: Simulation) -> float:
    """The tables repeat a load case's name for each thread and each anchor in each case."""
    name_bytes = _measure_texts([case.name for case in options.cases])
    table_bytes = (len(web.threads) + web.anchors.sum()) * (name_bytes.max(initial=0) + name_bytes.sum())
    model_bytes = estimate_export_bytes(web, Export(format="3dm", results="tension"))
    return model_bytes + BASE64_RATIO * (int(table_bytes) + estimate_details_bytes([web], options))


def _estimate_name_bytes(web: Web) -> int:
    """Each line carries the names of its curve and material."""
    byte_count = _measure_texts([material.name for material in web.materials])[web.material].sum()
    if web.curve_names:
        byte_count += _measure_texts(web.curve_names)[web.curve].sum()
    return int(byte_count)


def _estimate_saved_material_bytes(web: Web) -> int:
    """A few baked lines carry every material's stress-strain curve."""
    return _SAVED_COPY_COUNT * len(to_json(web.materials, ensure_ascii=True))


def _measure_texts(texts: Sequence[str]) -> Ints:
    """Bytes of each as ASCII JSON, in which one character takes up to 12."""
    sizes = {text: len(json.dumps(text)) for text in set(texts)}
    return np.array([sizes[text] for text in texts], dtype=np.int64)
