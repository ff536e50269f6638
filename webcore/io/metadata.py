"""The fields, beyond threads and anchors, that a file must store to round-trip a web."""

import hashlib
import json
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError

from webcore.arrays import Floats, Ints
from webcore.errors import InputError
from webcore.materials import Material
from webcore.parameters.base import Model, Vector, to_input_error
from webcore.parameters.reading import LengthUnit
from webcore.storage import require_supported_version
from webcore.web import Box, Web
from webcore.web.document import MAX_FORMAT_VERSION, FormatVersion, Index, select_format_version
from webcore.web.web import AnchorRule, Assumption


class WebMetadata(Model):
    """Lengths are in metres."""

    format: Literal["webcore.saved"] = "webcore.saved"
    version: FormatVersion = 1
    unit: LengthUnit
    box: Box
    bounds: tuple[Vector, Vector]
    """The node bounds when saved. `box` is invalid if they have changed."""
    anchor_rule: AnchorRule
    anchor_count: int
    strain_limit: Annotated[float, Field(gt=0, le=1000)]
    assumed: tuple[Assumption, ...] = ()
    searched: bool = False
    materials: tuple[Material, ...]
    threads_digest: str = ""
    """Detects whether `curve` still matches the rows of the edges table."""
    curve: tuple[Index, ...] = ()
    curve_names: tuple[str, ...] = ()
    spare_nodes: dict[Index, tuple[Vector, bool]] = Field(default_factory=dict)
    """The position of each node that has no thread, and whether it is an anchor."""

    @classmethod
    def from_web(cls, web: Web, **extra_fields: Any) -> Self:
        return cls(
            version=select_format_version(web),
            unit=web.unit,
            box=web.box,
            bounds=compute_bounds(web.nodes, web.threads).tolist(),
            anchor_rule=web.anchor_rule,
            anchor_count=int(web.anchors.sum()),
            strain_limit=web.strain_limit,
            assumed=tuple(sorted(web.assumed)),
            searched=web.searched,
            materials=web.materials,
            **extra_fields,
        )

    @classmethod
    def with_ropes(cls, web: Web) -> Self:
        """For formats that store no curve index per thread."""
        has_ropes = not np.array_equal(web.curve, np.arange(len(web.curve)))
        curve = web.curve.tolist() if has_ropes else ()
        return cls.from_web(
            web, threads_digest=compute_threads_digest(web.threads), curve=curve, curve_names=web.curve_names
        )

    @classmethod
    def from_json(cls, content: Any, name: str) -> Self:
        """Parse JSON text, or validate an already parsed value."""
        try:
            fields = json.loads(content) if isinstance(content, str | bytes) else content
            require_supported_version(fields, MAX_FORMAT_VERSION, name)
            return cls.model_validate(fields)
        except ValidationError as error:
            raise InputError(
                f"{name}: the saved box and materials are damaged ({to_input_error(error)})."
            ) from None
        except json.JSONDecodeError, UnicodeDecodeError, RecursionError:
            raise InputError(f"{name}: the saved box and materials are damaged or truncated.") from None


def compute_bounds(nodes: Floats, threads: Ints) -> Floats:
    used_nodes = nodes[np.bincount(threads.ravel(), minlength=len(nodes)) > 0]
    return np.array([used_nodes.min(axis=0), used_nodes.max(axis=0)])


def compute_threads_digest(threads: Ints) -> str:
    return hashlib.sha256(threads.astype("<i8").tobytes()).hexdigest()[:16]


def build_material_labels(materials: tuple[Material, ...]) -> list[str]:
    """Material names, with an index appended to duplicates."""
    names = [material.name.strip() for material in materials]
    casefolded_names = [name.casefold() for name in names]
    return [
        name if casefolded_names.index(casefolded_names[i]) == i else f"{name} ({i + 1})"
        for i, name in enumerate(names)
    ]
