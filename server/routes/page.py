"""The page at the root, which needs no network."""

from pathlib import Path

from flask import Response

from server.downloads import SANDBOX_POLICY, build_file_response
from server.endpoints import RequestContext, Routes
from server.errors import ApiError

PAGE_DIRECTORY = Path(__file__).parents[1] / "page"
PAGE_FILES = {path.relative_to(PAGE_DIRECTORY).as_posix(): path for path in PAGE_DIRECTORY.rglob("*.*")}

routes = Routes()


@routes.get("/")
def get_index_page(context: RequestContext) -> Response:
    return get_page_file(context, "index.html")


@routes.get("/page/frame")
def get_viewer_frame(context: RequestContext) -> Response:
    """The script is inlined, because the sandbox cannot request files."""
    script = PAGE_FILES["frame.js"].read_text(encoding="utf-8")
    return Response(
        f"<!doctype html><title>Webcore</title><script>{script}</script>",
        headers={"Content-Security-Policy": SANDBOX_POLICY},
    )


@routes.get("/page/<path:name>")
def get_page_file(context: RequestContext, name: str) -> Response:
    """`name` is only a lookup key, never part of a path."""
    if name not in PAGE_FILES:
        raise ApiError("not_found", f"The page has no file named {name}.")
    return build_file_response(PAGE_FILES[name], sandboxed=False)
