"""The result of every reader: a file's content, in the file's unit, before cleaning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.clean.drawing import Drawing, Graph
from webcore.io.metadata import WebMetadata, compute_threads_digest
from webcore.io.tables.cells import parse_header
from webcore.parameters.reading import AnchorRuleName, UpAxis

Property = Literal[
    "diameter",
    "material",
    "rest_length",
    "pretension",
    "force_density",
    "element",
    "strut",
    "wall_thickness",
    "name",
    "layer",
]

PROPERTY_NAMES: dict[str, Property] = {
    **dict.fromkeys(("diameter", "dia", "diam", "threaddiameter", "ropediameter"), "diameter"),
    **dict.fromkeys(("thickness", "durchmesser", "ø"), "diameter"),
    **dict.fromkeys(("material", "mat", "materialname"), "material"),
    **dict.fromkeys(("restlength", "unstressedlength", "l0"), "rest_length"),
    **dict.fromkeys(("pretension", "prestrain"), "pretension"),
    **dict.fromkeys(("element", "elementtype", "membertype"), "element"),
    **dict.fromkeys(("strut", "isstrut"), "strut"),
    "forcedensity": "force_density",
    "wallthickness": "wall_thickness",
}
ANCHOR_NAMES = tuple(
    prefix + word
    for word in ("anchor", "anchors", "anchored", "support", "supported", "fixed", "fix", "pinned", "held")
    for prefix in ("", "is")
)


@dataclass(frozen=True, eq=False)
class PropertyColumn:
    """One value per curve: an array (NaN if unset), or numbers and text (None if unset)."""

    values: Floats | Sequence[Any]
    unit: str | None = None
    """The unit of values without a suffix, if it differs from the file's."""


@dataclass(frozen=True, eq=False)
class ParsedFile:
    geometry: Drawing | Graph
    unit: str | None = None
    tolerance: float | None = None
    properties: Mapping[Property, PropertyColumn] = field(default_factory=dict)
    anchor_mask: Mask | None = None
    """For a graph: the nodes that the file marks as anchors."""
    anchor_points: Floats = field(default_factory=lambda: np.empty((0, 3)))
    triangles: Floats = field(default_factory=lambda: np.empty((0, 3, 3)))
    """The surfaces on the anchor layers."""
    default_rule: AnchorRuleName = "ends"
    metadata: WebMetadata | None = None
    rope: Ints | None = None
    """The rope index of each curve, if the file stores it."""
    rope_names: tuple[str, ...] = ()
    is_exact: bool = False
    """Whether Webcore wrote the graph, so that duplicate threads are intentional."""
    no_split_mask: Mask | None = None
    """For a drawing: the curves whose crossings with each other are not joints."""
    rest_ratio: Floats | None = None
    """Rest length over drawn length, or NaN, for curves that keep it when they are moved."""
    notes: tuple[str, ...] = ()
    up_axis: UpAxis = "z"

    def with_metadata(self, metadata: WebMetadata | None) -> Self:
        """Attach `metadata`. Its rope indices apply only if the threads match its digest."""
        if metadata is None or not isinstance(self.geometry, Graph):
            return self
        # A drawing saved without anchors must not be anchored at its box faces.
        parsed_file = replace(
            self,
            metadata=metadata,
            default_rule="ends" if metadata.anchor_rule == "none" else self.default_rule,
        )
        threads = self.geometry.threads
        has_valid_ropes = len(metadata.curve) in (0, len(threads))
        if metadata.threads_digest != compute_threads_digest(threads) or not has_valid_ropes:
            return parsed_file
        rope = np.array(metadata.curve) if metadata.curve else np.arange(len(threads))
        return replace(parsed_file, is_exact=True, rope=rope, rope_names=metadata.curve_names)


def parse_properties(texts: Sequence[Mapping[str, Any]]) -> dict[Property, PropertyColumn]:
    """The properties in each curve's user text or attributes, under keys such as `Diameter (mm)`.

    If two keys name one property, the later takes precedence.
    """
    parsed_keys = {key: parse_header(str(key)) for key in {key for text in texts for key in text}}
    property_keys = {
        key: (PROPERTY_NAMES[name], unit)
        for key, (name, unit) in parsed_keys.items()
        if name in PROPERTY_NAMES
    }
    columns: dict[Property, list[Any]] = {name: [None] * len(texts) for name, _ in property_keys.values()}
    for index, text in enumerate(texts if property_keys else ()):
        for key, value in text.items():
            if key in property_keys and value is not None and value != "":
                name, unit = property_keys[key]
                needs_unit = unit and str(value).strip()[-1:].isdigit()
                columns[name][index] = f"{value} {unit}" if needs_unit else value
    return {name: PropertyColumn(values) for name, values in columns.items()}
