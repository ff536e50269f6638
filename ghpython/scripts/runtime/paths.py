"""Resolves the paths in inputs."""

import os

from runtime.context import ComponentContext
from runtime.errors import ComponentError

WEB_DIRECTORY_FILES = ("nodes.csv", "edges.csv", "web.json")


def resolve_path(context, raw_path):
    # type: (ComponentContext, str) -> str
    """Return `raw_path` as an absolute path, relative to the definition's directory."""
    path = os.path.expanduser(raw_path.strip().strip('"'))
    if os.path.isabs(path):
        return path
    if not context.document.FilePath:
        raise ComponentError("Give the full path of '%s', or save the definition first." % path)
    return os.path.join(os.path.dirname(context.document.FilePath), path)


def list_input_files(path):
    # type: (str) -> list[str]
    if not os.path.exists(path):
        raise ComponentError("%s does not exist." % path)
    if not os.path.isdir(path) and os.path.basename(path).lower() != WEB_DIRECTORY_FILES[0]:
        return [path]
    directory = path if os.path.isdir(path) else os.path.dirname(path)
    paths = [
        os.path.join(directory, name) for name in os.listdir(directory) if name.lower() in WEB_DIRECTORY_FILES
    ]
    if not paths:
        raise ComponentError("%s has no nodes.csv. Give the nodes file and the edges file as a list." % path)
    return paths
