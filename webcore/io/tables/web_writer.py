"""A web as `nodes.csv`, `edges.csv` and `web.json`."""

from typing import Any

from webcore.io.metadata import WebMetadata, build_material_labels
from webcore.io.struts import build_strut_columns
from webcore.io.tables.writer import write_table
from webcore.units import get_si_factor, normalize_unit
from webcore.web import Web

METADATA_FILE = "web.json"


def write_csv(web: Web, unit: str = "mm") -> dict[str, bytes]:
    nodes, edges, metadata = build_web_columns(web, unit)
    return {
        "nodes.csv": write_table(nodes),
        "edges.csv": write_table(edges),
        METADATA_FILE: f"{metadata}\n".encode(),
    }


def build_web_columns(web: Web, unit: str) -> tuple[dict[str, Any], dict[str, Any], str]:
    """The columns of the two tables, and the metadata as JSON."""
    unit, meters_per_unit = normalize_unit(unit), get_si_factor(unit)
    nodes = {f"{axis}_{unit}": web.nodes[:, index] / meters_per_unit for index, axis in enumerate("xyz")}
    labels = build_material_labels(web.materials)
    edges: dict[str, Any] = {
        "source": web.threads[:, 0],
        "target": web.threads[:, 1],
        f"diameter_{unit}": web.diameter / meters_per_unit,
        "material": [labels[index] for index in web.material.tolist()],
        f"rest_length_{unit}": web.rest_length / meters_per_unit,
    }
    for name, values in build_strut_columns(web, meters_per_unit).items():
        edges[name if name == "element" else f"{name}_{unit}"] = values
    return {**nodes, "anchor": web.anchors}, edges, WebMetadata.with_ropes(web).model_dump_json()
