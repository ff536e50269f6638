"""The installation route."""

from server.endpoints import RequestContext, Routes
from server.fields import CustomMaterialsMixin, Name, RequestWeb, ResponseFile, ResponseWeb
from webcore.operations.installation import InstallationSummary, generate_installation
from webcore.parameters.base import Model
from webcore.parameters.installation import Installation

routes = Routes()


class InstallationRequest(CustomMaterialsMixin):
    options: Installation
    like: RequestWeb | None = None
    """A scanned web, whose degree, length, angle and density statistics are copied."""
    report: bool = False
    """Also return the report, the cut list, the anchor schedule and the order of assembly."""
    name: Name = "Installation"
    """The report's title."""


class InstallationResponse(Model):
    summary: InstallationSummary
    web: ResponseWeb
    tension: list[float]
    """N in each thread, simulated under self-weight."""
    anchor_schedule: list[list[int | float | str]]
    assembly: list[list[int | float | str]]
    """The rows of the two tables, each after its header."""
    files: dict[str, ResponseFile]


@routes.post("/v1/webs/installation")
def create_installation(context: RequestContext, body: InstallationRequest) -> InstallationResponse:
    """Fill a room with a taut web. It stops if the client disconnects."""
    from webcore.io.fabrication.assembly import build_anchor_schedule, build_assembly_order, to_rows

    material = body.find_custom_material(body.options.material)
    result, files = (
        generate_installation(body.options, like=body.like, material=material, progress=context.progress),
        {},
    )
    if body.report:
        from webcore.operations.installation_files import build_installation_files

        files = build_installation_files(result, body.name)
    return InstallationResponse(
        summary=result.summary,
        web=result.web,
        tension=result.tension.tolist(),
        anchor_schedule=to_rows(build_anchor_schedule(result.web, result.reactions)),
        assembly=to_rows(build_assembly_order(result.web, result.tension)),
        files=files,
    )
