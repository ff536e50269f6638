"""Formats metrics, and builds the outputs that Predict and Simulate share."""

from typing import Any

from runtime.context import ComponentContext
from runtime.document import DocumentUnits
from runtime.trees import Batch

METRIC_NAMES = (
    "strength", "toughness", "ductility", "stiffness", "first_break_load", "first_break_energy",
    "safety_factor", "sag", "greatest_tension", "greatest_compression", "greatest_reaction",
    "breaking_load", "mass",
)  # fmt: skip
SOURCE_LABELS = {"model": "predicted", "simulation": "simulated"}
FAILED_VERDICTS = ("overloaded", "not_as_drawn", "unstable")


def format_section(result):
    # type: (dict[str, Any]) -> str
    min_diameter, max_diameter = result["diameter"]
    unit, scale = ("um", 1e-6) if max_diameter < 1e-4 else ("mm", 1e-3)
    sizes = "%.3g" % (min_diameter / scale) + (
        " to %.3g" % (max_diameter / scale) if max_diameter > 1.001 * min_diameter else ""
    )
    return "%s, %s %s" % (result["material"], sizes, unit)


def format_quantity(value, unit):
    # type: (float, str | None) -> str
    return "%.4g" % value + (" " + unit if unit and unit != "1" else "")


def format_metric(name, value, unit):
    # type: (str, float, str | None) -> str
    return "none (not as drawn)" if name == "safety_factor" and value == 0 else format_quantity(value, unit)


def format_metric_rows(result):
    # type: (dict[str, Any]) -> list[tuple[str, str]]
    rows = [
        ("source", SOURCE_LABELS[result["source"]]),
        ("test", result["test"]),
        ("threads of", format_section(result)),
    ]
    if "verdict" in result:
        rows.append(("verdict", result["verdict"].replace("_", " ")))
    for name in METRIC_NAMES:
        if result.get(name) is not None:
            text = format_metric(name, result[name], result["units"].get(name))
            if name == "safety_factor" and result.get("verdict") == "unstable":
                text = "none (unstable)"
            if name in result.get("intervals", ()):
                text += " (90 %% interval: %.3g to %.3g)" % tuple(result["intervals"][name])
            rows.append((name.replace("_", " "), text))
    return rows + [("anchor rule", result["anchor_rule"])]


def build_common_outputs(context, batch, results):
    # type: (ComponentContext, Batch, list[dict[str, Any]]) -> dict[str, Any]
    def sort_unique(texts):
        # type: (list[str]) -> list[str]
        return sorted(set(texts))

    sources = [SOURCE_LABELS[result["source"]] for result in results]
    sections = sort_unique([format_section(result) for result in results])
    verdicts = [result["verdict"] for result in results if "verdict" in result]
    lines = [" and ".join(sort_unique(sources)), sections[0] if len(sections) == 1 else "various threads"]
    lines += [verdict.replace("_", " ").upper() for verdict in FAILED_VERDICTS if verdict in verdicts]
    context.set_label("\n".join(lines))
    outputs = {"verdict": batch.build_item_tree(verdicts)} if verdicts else {}
    for name in METRIC_NAMES:
        values = [result.get(name) for result in results]
        if any(value is not None for value in values):
            scale = DocumentUnits().meters_per_unit if name == "sag" else 1.0
            outputs[name] = batch.build_item_tree(
                [None if value is None else value / scale for value in values]
            )
    reports = [
        "\n".join(["%s: %s" % row for row in format_metric_rows(result)] + result["notes"])
        for result in results
    ]
    return dict(outputs, source=batch.build_item_tree(sources), report=batch.build_item_tree(reports))


def pad_to_curve_count(values, label):
    # type: (list[float], dict[str, Any]) -> list[float]
    """Pad `values` with zeros for trailing curves that cleaning removed."""
    return values + [0.0] * (label.get("curves", 0) - len(values))
