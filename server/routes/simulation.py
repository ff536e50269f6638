"""Synchronous simulation routes."""

import threading

from cachetools import LRUCache, cached

from server.endpoints import RequestContext, Routes
from server.fields import Name, RequestWeb, RequestWebs, ResponseFile
from server.response_size import check_response_size, estimate_report_bytes
from server.routes.webs import WebRequest
from server.simulation import (
    SimulateOptions,
    SimulationBatchResponse,
    SimulationResponse,
    build_simulation_response,
    run_simulation_batch,
)
from webcore.operations import simulation
from webcore.operations.schemas.simulation import InspectionResult, Summary
from webcore.parameters.base import Model
from webcore.parameters.simulation import Inspection, Simulation
from webcore.web import Web
from webcore.web.document import compute_web_digest

routes = Routes()


def _compute_cache_key(web: Web, options: Simulation, *_: object) -> tuple[bytes, str]:
    return compute_web_digest(web), options.model_dump_json()


# A strain slider inspects one simulation repeatedly. The lock is not held while simulating.
_simulate_cached = cached(LRUCache(4), key=_compute_cache_key, lock=threading.Lock())(simulation.simulate)


class SimulateRequest(SimulateOptions):
    web: RequestWeb


class SimulateBatchRequest(SimulateOptions):
    webs: RequestWebs


class InspectRequest(WebRequest):
    options: Inspection = Inspection()


class ReportRequest(WebRequest):
    options: Simulation = Simulation()
    name: Name = "Web"
    """The report's title."""
    animation: bool = False
    """A stretch, grip or shear test: add an animation of the tearing to the report."""


class ReportResponse(Model):
    summary: Summary
    files: dict[str, ResponseFile]


@routes.post("/v1/simulate")
def simulate_web(context: RequestContext, body: SimulateRequest) -> SimulationResponse:
    """Test a web in the simulator. It stops if the client disconnects."""
    body.check_result_size([body.web])
    return build_simulation_response(
        simulation.simulate(body.web, body.options, context.progress, context.worker_count),
        body,
        context.progress,
    )


@routes.post("/v1/simulate/batch")
def simulate_batch(context: RequestContext, body: SimulateBatchRequest) -> SimulationBatchResponse:
    """Test several webs, in order."""
    body.check_result_size(body.webs)
    return run_simulation_batch(body.webs, body, context.progress, context.worker_count)


@routes.post("/v1/simulate/report")
def create_report(context: RequestContext, body: ReportRequest) -> ReportResponse:
    """Test a web, and return the results as files: a page, a Rhino model and tables."""
    from webcore.operations.simulation_files import build_result_files

    check_response_size(estimate_report_bytes(body.web, body.options))
    simulation_result = simulation.simulate(body.web, body.options, context.progress, context.worker_count)
    return ReportResponse(
        summary=simulation_result.summary,
        files=build_result_files(simulation_result, body.name, context.progress, body.animation),
    )


@routes.post("/v1/inspect")
def inspect_state(context: RequestContext, body: InspectRequest) -> InspectionResult:
    """Return the shape, tensions and broken threads at one strain."""
    return simulation.inspect_state(
        body.web, body.options, context.progress, context.worker_count, simulate_web=_simulate_cached
    )
