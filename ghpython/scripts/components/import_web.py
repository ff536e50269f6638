"""A web from files. Their content goes to the server, which may be on another machine."""

import base64
import os
from typing import Any

from runtime.context import ComponentContext
from runtime.encoding import RawJson, omit_unset_fields
from runtime.errors import ComponentError
from runtime.paths import list_input_files, resolve_path
from runtime.webs import create_web, resolve_materials

MAX_UPLOAD_BYTES = 90 * 2**20


def encode_file(path):
    # type: (str) -> RawJson
    try:
        if os.path.getsize(path) > MAX_UPLOAD_BYTES:
            raise ComponentError(
                "%s is over %d MB. Convert it with `webcore convert` first." % (path, MAX_UPLOAD_BYTES >> 20)
            )
        with open(path, "rb") as stream:
            return RawJson('"%s"' % base64.b64encode(stream.read()).decode("ascii"))
    except EnvironmentError:
        raise ComponentError("%s cannot be read. Another program may have it open." % path)


def solve(context, files, material, options):
    # type: (ComponentContext, list[str], str | None, dict[str, Any]) -> dict[str, Any]
    paths = {path for raw_path in files for path in list_input_files(resolve_path(context, raw_path))}
    contents = {os.path.basename(path): encode_file(path) for path in paths}
    if len(contents) < len(paths):
        raise ComponentError("A list of files is one web. Graft it to read one web from each.")
    names, materials = resolve_materials([material])
    read_options = omit_unset_fields(material=names[0], **options)
    return create_web(
        context, "import", {"files": contents, "materials": materials, "options": read_options}, is_drawn=True
    )
