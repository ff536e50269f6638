"""Reads a search's designs from its output directory, while it runs or after."""

import json
from pathlib import Path
from typing import Any

from webcore.errors import InputError
from webcore.operations.schemas.designs import OptimizationResult
from webcore.storage import is_complete, require_complete, require_supported_version
from webcore.web import Web, WebDocument

RESULT_FILE = "result.json"
WEBS_FILE = "webs.json"
RUNS_DIRECTORY = ".runs"
FORMAT_VERSION = 1


def read_front(output_directory: Path | str) -> OptimizationResult | None:
    """Return the result, or the current front. None until the original has been simulated."""
    document = _read_current(Path(output_directory), RESULT_FILE)
    return (
        None
        if document is None
        else OptimizationResult.model_validate(document).with_directory(Path(output_directory))
    )


def read_designs(output_directory: Path | str) -> dict[str, Web]:
    """The webs of the front by name, and the original."""
    document = _read_current(Path(output_directory), WEBS_FILE) or {"webs": {}}
    return {name: WebDocument.model_validate(web).to_web() for name, web in document["webs"].items()}


def read_design(output_directory: Path | str, name: str) -> Web:
    webs = (_read_current(Path(output_directory), WEBS_FILE) or {"webs": {}})["webs"]
    if name not in webs:
        raise InputError(f"No design on the front is named '{name}'.", "design")
    return WebDocument.model_validate(webs[name]).to_web()


def _read_current(output_directory: Path, name: str) -> Any:
    """Read the current front under `.runs`, unless another search's complete results exist."""
    if running_result := _read_document(output_directory / RUNS_DIRECTORY / RESULT_FILE):
        finished_result = (
            _read_document(output_directory / RESULT_FILE)
            if is_complete(output_directory / RESULT_FILE)
            else None
        )
        if finished_result is None or finished_result.get("run") == running_result["run"]:
            # The search deletes these files when it ends, which may be now.
            return _read_document(output_directory / RUNS_DIRECTORY / name) or _read_document(
                output_directory / name
            )
    require_complete(output_directory / name)
    return _read_document(output_directory / name)


def _read_document(path: Path) -> Any:
    try:
        document = json.loads(path.read_bytes())
    except FileNotFoundError:
        return None
    require_supported_version(document, FORMAT_VERSION, path)
    return document
