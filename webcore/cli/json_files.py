"""Options that name a JSON file."""

from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from webcore.errors import InputError
from webcore.io.text import decode_text
from webcore.parameters.base import to_input_error


def read_json_file[Value](path: Path, adapter: TypeAdapter[Value], field: str) -> Value:
    """Every error names `path`. `field` is the option that gave it."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.", field)
    try:
        return adapter.validate_json(decode_text(path.read_bytes(), str(path)))
    except ValidationError as error:
        raise InputError(f"{path}: {to_input_error(error)}", field) from None
