"""Writes the files that the server makes."""

import base64
import os
import re
from typing import Any, Iterable

from Grasshopper.Kernel.Types import IGH_Goo

from runtime.context import ComponentContext, get_document_object
from runtime.errors import ComponentError, ResultPending
from runtime.paths import list_input_files, resolve_path
from runtime.polling import poll_request
from runtime.serialization import get_wire_payload
from runtime.storage import Output
from runtime.stubs import Branches
from runtime.trees import Batch
from runtime.webs import assign_unique_names


def sanitize_file_name(text):
    # type: (str) -> str
    return re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", text).rstrip(". ") or "_"


def build_output(directory, name, response):
    # type: (str, str, dict[str, Any]) -> Output
    """One file takes the web's name. Several go into a subdirectory of that name."""
    contents = {
        "/".join(map(sanitize_file_name, key.split("/"))): base64.b64decode(content)
        for key, content in response["files"].items()
    }
    if len(contents) > 1:
        return Output(
            os.path.join(directory, sanitize_file_name(name)), response["summary"]["format"], contents
        )
    [(default_name, content)] = contents.items()
    key = sanitize_file_name(name) + os.path.splitext(default_name)[1]
    return Output(directory, key, {key: content})


def list_texts(data):
    # type: (Iterable[IGH_Goo]) -> list[str]
    return [goo.ToString() for goo in data]


def list_input_paths(context):
    # type: (ComponentContext) -> list[str]
    """The files that Import components upstream of this one read."""
    return [
        path
        for member in context.find_sibling_components()
        if member.Name == "Webcore Import"
        # The stubs omit that GH_Component implements IGH_ActiveObject.
        if context.component.DependsOn(member)  # pyright: ignore[reportArgumentType]
        for port in member.Params.Input
        if get_document_object(port).NickName == "files"
        for text in list_texts(port.VolatileData.AllData(True))
        for path in list_input_files(resolve_path(context, text))
    ]


def save_responses(directory, names, responses, input_paths, overwrite):
    # type: (str, list[str], list[dict[str, Any]], list[str], bool) -> list[str]
    """Check every output for conflicts, then write them all."""
    outputs = {}  # type: dict[str, Output]
    for name, response in zip(names, responses):
        if sanitize_file_name(name).lower() in outputs:
            raise ComponentError(
                "Two webs would both be saved as '%s'. Give them different names." % sanitize_file_name(name)
            )
        outputs[sanitize_file_name(name).lower()] = build_output(directory, name, response)
    try:
        for output in outputs.values():
            output.check_conflicts(input_paths, overwrite)
        for output in outputs.values():
            output.write()
    except EnvironmentError as error:
        raise ComponentError(
            "%s cannot be written. Check the directory, and that no program has its files open."
            % (error.filename or directory)
        )
    return sorted(path for output in outputs.values() for path in output.paths)


def solve(context, web, write, folder, names, overwrite, run, options):
    # type: (ComponentContext, Branches, bool, str, list[str], bool, bool, dict[str, Any]) -> dict[str, Any]
    webs = Batch(web).items
    request_key = (webs, folder, names, options)
    # A solid export spans several solutions, so a press stays pending until it ends or an input changes.
    pending_key, responses = context.state.pop("writing", (None, []))
    if pending_key != request_key:
        responses = []
    if run and (write or pending_key == request_key):
        output_directory = resolve_path(context, folder)
        for wire in webs[len(responses) :]:
            body = {"web": get_wire_payload("web", wire), "options": options}
            try:
                responses.append(poll_request(context, "/v1/export", body))
            except ResultPending:
                context.state["writing"] = (request_key, responses)
                raise
        notes = sorted({note for response in responses for note in response["summary"]["notes"]})
        context.state.pop("written", None)
        paths = save_responses(
            output_directory,
            assign_unique_names(webs, names),
            responses,
            list_input_paths(context),
            overwrite,
        )
        context.state["written"] = (request_key, paths, notes)
    context.cancel_task("background_request")
    written_key, paths, notes = context.state.get("written", (None, [], []))
    if written_key != request_key:
        context.set_label("Press write" if run else "Off")
        return {}
    context.set_label("Wrote %d" % len(paths))
    for note in notes:
        context.add_warning(note)
    return {"files": paths}
