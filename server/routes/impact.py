"""Synchronous impact routes."""

from server.endpoints import RequestContext, Routes
from server.fields import Name, ResponseFile
from server.impact import ImpactRequest, ImpactResponse, run_impact_request
from server.response_size import check_response_size, estimate_report_bytes
from server.routes.webs import WebRequest
from webcore.operations import impact
from webcore.operations.schemas.impact import ImpactSummary
from webcore.parameters.base import Model
from webcore.parameters.impact import Impact
from webcore.parameters.simulation import Simulation

routes = Routes()


class ImpactReportRequest(WebRequest):
    options: Impact
    name: Name = "Web"
    """The report's title."""


class ImpactReportResponse(Model):
    summary: ImpactSummary
    files: dict[str, ResponseFile]


@routes.post("/v1/impact")
def simulate_impact(context: RequestContext, body: ImpactRequest) -> ImpactResponse:
    """Drop or throw a mass into a web. It stops if the client disconnects."""
    body.check_result_size()
    return run_impact_request(body, context.progress, context.worker_count)


@routes.post("/v1/impact/report")
def create_impact_report(context: RequestContext, body: ImpactReportRequest) -> ImpactReportResponse:
    """Simulate an impact, and return the results as files: an animated page, a Rhino model and tables."""
    from webcore.operations.impact_files import build_impact_files

    # A load test's files have the same layers and tables.
    check_response_size(estimate_report_bytes(body.web, Simulation(test="load")))
    result = impact.simulate_impact(
        body.web, body.options, progress=context.progress, worker_count=context.worker_count
    )
    return ImpactReportResponse(
        summary=result.summary, files=build_impact_files(result, body.name, context.progress)
    )
