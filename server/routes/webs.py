"""Routes that create and describe webs."""

from typing import Annotated

from pydantic import Field

from server.endpoints import RequestContext, Routes
from server.fields import CustomMaterialsMixin, RequestFiles, RequestWeb, ResponseWeb, check_thread_count
from server.limits import MAX_THREADS
from server.response_size import check_response_size, estimate_web_bytes
from webcore.operations import generation
from webcore.operations.info import describe_web
from webcore.operations.reading import ImportResult, ReadPurpose, import_web, web_from_curves
from webcore.operations.schemas.info import WebInfo
from webcore.parameters.base import Model
from webcore.parameters.generation import CropOptions, Generation
from webcore.parameters.reading import Curves, ReadOptions
from webcore.parameters.synthesis import CubeComposition, NodeAddition
from webcore.progress import check_cancelled
from webcore.web import Web

routes = Routes()


class DrawingRequest(Curves, CustomMaterialsMixin):
    def read_web(self, purpose: ReadPurpose) -> ImportResult:
        import_result = web_from_curves(self, materials=self.materials, purpose=purpose)
        check_thread_count(len(import_result.web.threads))
        return import_result


class UploadRequest(CustomMaterialsMixin):
    files: RequestFiles
    """By file name: one file, or the tables of a directory."""
    options: ReadOptions = ReadOptions()

    def read_web(self, purpose: ReadPurpose) -> ImportResult:
        import_result = import_web(self.files, self.options, materials=self.materials, purpose=purpose)
        check_thread_count(len(import_result.web.threads))
        return import_result


class WebRequest(Model):
    web: RequestWeb


class GenerateRequest(CustomMaterialsMixin):
    options: Generation = Generation()


class CropRequest(WebRequest):
    options: CropOptions = CropOptions()


class AddNodesRequest(WebRequest):
    options: NodeAddition = NodeAddition()


class ComposeRequest(Model):
    webs: Annotated[list[RequestWeb], Field(min_length=1, max_length=2)]
    """Two cubes, or one web to crop both from."""
    options: CubeComposition = CubeComposition()


class WebResponse(Model):
    web: ResponseWeb
    info: WebInfo


def _build_web_response(web: Web, import_result: ImportResult | None = None) -> WebResponse:
    check_thread_count(len(web.threads))
    check_response_size(estimate_web_bytes(web))
    check_cancelled()
    return WebResponse(web=web, info=import_result.info if import_result else describe_web(web))


@routes.post("/v1/webs/from-curves")
def import_curves(context: RequestContext, body: DrawingRequest) -> WebResponse:
    """Weld and clean drawn curves into a web."""
    import_result = body.read_web("test")
    return _build_web_response(import_result.web, import_result)


@routes.post("/v1/webs/check-curves")
def check_curves(context: RequestContext, body: DrawingRequest) -> WebInfo:
    """Find the dangling ends, near misses and connected components of curves, with or without anchors."""
    return body.read_web("describe").info


@routes.post("/v1/webs/import")
def import_files(context: RequestContext, body: UploadRequest) -> WebResponse:
    """Read and clean a web from the content of files."""
    import_result = body.read_web("test")
    return _build_web_response(import_result.web, import_result)


@routes.post("/v1/webs/check-files")
def check_files(context: RequestContext, body: UploadRequest) -> WebInfo:
    """Describe any readable file, with or without units and anchors."""
    return body.read_web("describe").info


@routes.post("/v1/webs/info")
def get_web_info(context: RequestContext, body: WebRequest) -> WebInfo:
    """Describe a web."""
    return describe_web(body.web)


@routes.post("/v1/webs/generate")
def generate_web(context: RequestContext, body: GenerateRequest) -> WebResponse:
    """Generate a web from a seed."""
    return _build_web_response(
        generation.generate(body.options, body.find_custom_material(body.options.material))
    )


@routes.post("/v1/webs/crop")
def crop_web(context: RequestContext, body: CropRequest) -> WebResponse:
    """Cut a cube from a web."""
    return _build_web_response(generation.crop_cube(body.web, body.options))


@routes.post("/v1/webs/add-nodes")
def add_nodes(context: RequestContext, body: AddNodesRequest) -> WebResponse:
    """Apply the paper's node addition."""
    mean_threads_per_node = min(body.options.nearest, body.options.connectivity // 2)
    check_thread_count(len(body.web.threads) + body.options.new_nodes * mean_threads_per_node)
    return _build_web_response(generation.add_nodes(body.web, body.options))


@routes.post("/v1/webs/compose-cubes")
def compose_cubes(context: RequestContext, body: ComposeRequest) -> WebResponse:
    """Apply the paper's cube composition."""
    second_web = body.webs[1] if len(body.webs) > 1 else None
    return _build_web_response(generation.compose_cubes(body.webs[0], second_web, body.options, MAX_THREADS))
