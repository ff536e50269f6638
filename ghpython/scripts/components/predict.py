"""Predicts metrics with a model. Tests other than the stretch test are simulated."""

from typing import Any

from runtime.context import ComponentContext
from runtime.metrics import build_common_outputs, pad_to_curve_count
from runtime.polling import poll_request
from runtime.serialization import get_wire_payload, parse_wire, split_wire
from runtime.stubs import Branches
from runtime.trees import Batch


def compute_curve_maxima(wire, values):
    # type: (str, list[float]) -> list[float]
    curves = parse_wire("web", wire)["curve"]
    maxima = [0.0] * (max(curves) + 1)
    for curve, value in zip(curves, values):
        maxima[curve] = max(maxima[curve], value)
    return pad_to_curve_count(maxima, split_wire("web", wire)[0])


def solve(context, web, test, wait, run, options):
    # type: (ComponentContext, Branches, str | None, bool, bool, dict[str, Any]) -> dict[str, Any]
    batch = Batch(web)
    webs = [get_wire_payload("web", wire) for wire in batch.items]
    if test is not None and split_wire("test", test)[0]["kind"] != "stretch":
        body = {"webs": webs, "options": get_wire_payload("test", test)}
        response = poll_request(context, "/v1/simulate/batch", body, run, wait, "simulate")
        results = [result["summary"] for result in response["results"]]
        context.add_remark("The models predict only the stretch test, so this test was simulated.")
    else:
        results = poll_request(context, "/v1/predict/batch", {"webs": webs, "options": options}, run, wait)[
            "results"
        ]
    for result in results:
        for note in result["notes"]:
            is_fallback = "model" in result and result["source"] == "simulation"
            (context.add_remark if is_fallback else context.add_warning)(note)
    outputs = build_common_outputs(context, batch, results)
    if all(result.get("first_to_break") for result in results):
        probabilities = [
            compute_curve_maxima(wire, result["first_to_break"]) for wire, result in zip(batch.items, results)
        ]
        outputs["first_to_break"] = batch.build_list_tree(probabilities)
    return outputs
