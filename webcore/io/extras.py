"""Import of optional dependencies."""

from importlib import import_module
from typing import Any

from webcore.errors import WebcoreError


def import_optional_module(module: str, extra_name: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise WebcoreError(
            f"{purpose} needs {module}. Install it with: pip install {module} (the '{extra_name}' extra)."
        ) from None
