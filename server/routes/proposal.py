"""The design proposal route."""

from server.endpoints import RequestContext, Routes
from server.fields import ResponseWeb
from server.response_size import check_response_size, estimate_web_bytes
from server.routes.webs import WebRequest
from webcore.operations.proposal import ProposalSummary, propose_design
from webcore.parameters.base import Model
from webcore.parameters.optimization import DesignProposal

routes = Routes()


class ProposalRequest(WebRequest):
    options: DesignProposal = DesignProposal()


class ProposalResponse(Model):
    summary: ProposalSummary
    web: ResponseWeb


@routes.post("/v1/propose")
def propose_web_design(context: RequestContext, body: ProposalRequest) -> ProposalResponse:
    """Return one simulated design from a few large steps. It stops if the client disconnects."""
    check_response_size(estimate_web_bytes(body.web))
    result = propose_design(body.web, body.options, progress=context.progress)
    return ProposalResponse(summary=result.summary, web=result.web)
