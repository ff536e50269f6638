"""The inputs that make a web, shared by the components that test one."""

from typing import Any

from server.fields import check_thread_count
from server.hops.component import DocumentContext, Port
from webcore.operations.reading import ImportResult, web_from_curves
from webcore.operations.schemas.info import WebInfo
from webcore.parameters.reading import Curves
from webcore.progress import check_cancelled

WEB_INPUTS = (
    Port("Curves", "C", "Curve", "The threads of one web", is_list=True, required=True),
    Port("Anchors", "A", "Point", "The anchor points. Default: the web's free ends", is_list=True),
    Port(
        "Material", "M", "Text", "One name, or one a curve, such as nylon. Default: spider silk", is_list=True
    ),
    Port(
        "Diameter", "D", "Number", "One, or one a curve, in model units. Default: spider silk's", is_list=True
    ),
)
BASIS = Port("Basis", "B", "Text", "The material, diameter and anchors used for the results")


def count_curves(inputs: dict[str, Any]) -> int:
    return len(inputs["curves"])


def import_drawing(document: DocumentContext, inputs: dict[str, Any]) -> ImportResult:
    from webcore.io.rhino.geometry import convert_curve

    polylines = []
    for curve in inputs["curves"]:
        check_cancelled()
        polylines.append(convert_curve(curve, document.tolerance))
    import_result = web_from_curves(
        Curves(
            curves=[polyline.points.tolist() for polyline in polylines],
            smooth=[polyline.is_sampled is not None for polyline in polylines],
            lengths=[polyline.length for polyline in polylines],
            units=document.unit,
            tolerance=document.tolerance,
            anchors=inputs["anchors"],
            material=inputs["material"],
            diameter=inputs["diameter"],
            user_text=[{"strut": element} for element in inputs.get("elements", ())],
            wall_thickness=inputs.get("wall_thickness", ()),
        )
    )
    check_thread_count(len(import_result.web.threads))
    document.warnings.extend(import_result.notes)
    return import_result


def format_basis(info: WebInfo) -> str:
    return "; ".join(info.format_overview())
