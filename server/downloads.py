"""File and archive responses."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from flask import Response, send_file

from webcore.progress import Progress

# A page that contains user text gets an opaque origin, whose requests `check_origin` rejects.
SANDBOX_POLICY = (
    "sandbox allow-scripts allow-downloads; default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; "
    "style-src 'unsafe-inline'; img-src data: blob:; frame-ancestors 'self'"
)

# `mimetypes` reads the Windows registry, which often maps .js to text/plain; browsers reject such scripts.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".json": "application/json",
}


def build_file_response(path: Path, *, sandboxed: bool = True) -> Response:
    media_type = _MEDIA_TYPES.get(path.suffix)
    response = send_file(
        path, media_type or "application/octet-stream", as_attachment=media_type is None, conditional=False
    )
    if sandboxed:
        response.headers["Content-Security-Policy"] = SANDBOX_POLICY
    return response


def build_archive_response(directory: Path, progress: Progress) -> Response:
    """Send `directory` as a .zip, without hidden files and lock files."""
    names = [path.relative_to(directory) for path in sorted(directory.rglob("*")) if path.is_file()]
    visible_names = [
        name
        for name in names
        if name.suffix != ".lock" and not any(part.startswith(".") for part in name.parts)
    ]
    with ExitStack() as cleanup:
        content = cleanup.enter_context(tempfile.TemporaryFile())
        with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for index, name in enumerate(visible_names):
                progress("Packing", index, len(visible_names))
                archive.write(directory / name, name)
        content.seek(0)
        cleanup.pop_all()
    return send_file(content, "application/zip", as_attachment=True, download_name=f"{directory.name}.zip")
