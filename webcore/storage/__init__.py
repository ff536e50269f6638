"""All writing to disk: atomic files, and outputs that never replace a user's data."""

from webcore.storage.atomic import write_atomically
from webcore.storage.manifest import is_complete, require_complete
from webcore.storage.output import Output
from webcore.storage.versioning import read_versioned_json, require_supported_version

__all__ = [
    "Output",
    "is_complete",
    "read_versioned_json",
    "require_complete",
    "require_supported_version",
    "write_atomically",
]
