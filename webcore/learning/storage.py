"""Model files: the weights as safetensors and the card as JSON. Nothing is unpickled."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.numpy
from pydantic import ValidationError
from safetensors import SafetensorError

from webcore.errors import InputError
from webcore.parameters.base import Model, to_input_error
from webcore.storage import read_versioned_json, write_atomically

MODEL_FORMAT = "webcore.model"
MODEL_FORMAT_VERSION = 1


def save_model(stem: Path, card: Model, arrays: Mapping[str, Any]) -> None:
    """Writes `stem.safetensors`, then `stem.json`."""
    for path, content in serialize_model(stem, card, arrays).items():
        write_atomically(path, content)


def get_model_paths(stem: Path) -> tuple[Path, Path]:
    """Return the paths of the weights and the card."""
    return _add_extension(stem, "safetensors"), _add_extension(stem, "json")


def serialize_model(stem: Path, card: Model, arrays: Mapping[str, Any]) -> dict[Path, bytes]:
    weights = safetensors.numpy.save({name: array.copy(order="C") for name, array in arrays.items()})
    document = {
        "format": MODEL_FORMAT,
        "version": MODEL_FORMAT_VERSION,
        "sha256": hashlib.sha256(weights).hexdigest(),
        "card": card.model_dump(mode="json"),
    }
    weights_path, card_path = get_model_paths(stem)
    return {weights_path: weights, card_path: f"{json.dumps(document, indent=1)}\n".encode()}


def is_model(stem: Path) -> bool:
    """Whether `stem.json` is a model's card, as opposed to missing or another program's file."""
    try:
        read_versioned_json(_add_extension(stem, "json"), MODEL_FORMAT, MODEL_FORMAT_VERSION)
    except InputError:
        return False
    return True


def read_card[Card: Model](stem: Path, card_type: type[Card]) -> Card:
    return _read_document(stem, card_type)[0]


def read_model[Card: Model](stem: Path, card_type: type[Card]) -> tuple[Card, dict[str, Any]]:
    card, checksum = _read_document(stem, card_type)
    path = _add_extension(stem, "safetensors")
    weights = _require_file(path).read_bytes()
    if hashlib.sha256(weights).hexdigest() != checksum:
        raise InputError(f"{path} is damaged, or belongs to another model: its checksum differs.", "model")
    try:
        return card, safetensors.numpy.load(weights)
    except SafetensorError:
        raise InputError(f"{path} is not a safetensors file.", "model") from None


def _read_document[Card: Model](stem: Path, card_type: type[Card]) -> tuple[Card, Any]:
    path = _add_extension(stem, "json")
    document = read_versioned_json(_require_file(path), MODEL_FORMAT, MODEL_FORMAT_VERSION)
    try:
        return card_type.model_validate(document.get("card")), document.get("sha256")
    except ValidationError as error:
        raise InputError(f"{path} is damaged: {to_input_error(error)}", "model") from None


def _add_extension(stem: Path, extension: str) -> Path:
    return stem.with_name(f"{stem.name}.{extension}")


def _require_file(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{path} is missing.")
    return path
