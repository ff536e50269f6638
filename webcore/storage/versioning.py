"""The version check that every stored format shares."""

import json
from pathlib import Path, PurePath
from typing import Any

from webcore.errors import InputError, NewerVersionError


def require_supported_version(document: object, max_version: int, source: str | PurePath) -> None:
    """Raise NewerVersionError, naming `source`, if the JSON `document`'s `version` exceeds `max_version`.

    A missing or malformed version is left to the format's own validation.
    """
    version = document.get("version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > max_version:
        raise NewerVersionError(f"{source} was written by a newer Webcore. Upgrade to open it.")


def read_versioned_json(path: Path, format_name: str, max_version: int) -> dict[str, Any]:
    """Read a JSON object whose `format` is `format_name` and whose `version` is at most `max_version`."""
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except json.JSONDecodeError, UnicodeDecodeError:
        raise InputError(f"{path} is damaged: it is not JSON.") from None
    has_version = isinstance(document, dict) and isinstance(document.get("version"), int)
    if not has_version or document.get("format") != format_name:
        raise InputError(f"{path} is not a {format_name} file.")
    require_supported_version(document, max_version, path)
    return dict(document)
