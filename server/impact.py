"""Impact requests and responses shared by routes and jobs."""

from server.fields import RequestWeb
from server.response_size import BASE64_RATIO, NUMBER_BYTES, check_response_size
from webcore.operations.impact import simulate_impact
from webcore.operations.schemas.impact import ImpactDetails, ImpactSummary
from webcore.parameters.base import Model
from webcore.parameters.impact import Impact
from webcore.progress import Progress

FRAME_BYTES_PER_THREAD = 17 * 28
"""A large web has at most 17 frames, each with two vertices and one value per thread in float32."""


class ImpactRequest(Model):
    web: RequestWeb
    options: Impact
    details: bool = False
    """Also give each thread's and anchor's peak, the time history and the frames."""

    def check_result_size(self) -> None:
        if self.details:
            thread_bytes = BASE64_RATIO * FRAME_BYTES_PER_THREAD + 3 * NUMBER_BYTES
            check_response_size(
                thread_bytes * len(self.web.threads) + 7 * NUMBER_BYTES * self.web.anchors.sum()
            )


class ImpactResponse(Model):
    summary: ImpactSummary
    details: ImpactDetails | None


def run_impact_request(request: ImpactRequest, progress: Progress, worker_count: int) -> ImpactResponse:
    result = simulate_impact(request.web, request.options, progress=progress, worker_count=worker_count)
    return ImpactResponse(
        summary=result.summary, details=result.compute_details() if request.details else None
    )
