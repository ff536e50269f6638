"""Model lookup by name or path. It does not import torch."""

from pathlib import Path
from typing import get_args

from webcore.errors import InputError
from webcore.learning.card import ModelCard
from webcore.learning.storage import get_model_paths, read_card
from webcore.parameters.training import NetworkName
from webcore.storage import require_complete

PRETRAINED_DIRECTORY = Path(__file__).parent / "pretrained"
PRETRAINED_NAMES: tuple[str, ...] = get_args(NetworkName)


def find_model_stems(model: str | Path) -> list[Path]:
    """Return each network's path without suffix. `model` is a pretrained name, a model directory or one of
    its files.
    """
    path = (
        PRETRAINED_DIRECTORY / model if isinstance(model, str) and model in PRETRAINED_NAMES else Path(model)
    )
    require_complete(path)
    if path.is_dir():
        stems = sorted(weights.with_suffix("") for weights in path.glob("[!.]*.safetensors"))
        if not stems:
            raise InputError(f"{path} holds no model: it has no .safetensors file.", "model")
        return stems
    if path.is_file() and path.suffix in (".json", ".safetensors"):
        return [path.with_suffix("")]
    raise InputError(
        f"'{model}' is not a model. Use {', '.join(PRETRAINED_NAMES)}, "
        "or a directory that `webcore train` wrote.",
        "model",
    )


def list_model_files(model: str | Path) -> list[Path]:
    return [path for stem in find_model_stems(model) for path in get_model_paths(stem)]


def read_pretrained_cards() -> dict[str, dict[str, ModelCard]]:
    """By model, then by property."""
    return {
        name: {stem.name: read_card(stem, ModelCard) for stem in find_model_stems(name)}
        for name in PRETRAINED_NAMES
    }
