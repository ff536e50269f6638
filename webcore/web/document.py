"""The JSON form of a web, for HTTP, Grasshopper and run directories."""

import hashlib
import operator
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import AfterValidator, FailFast, Field, field_validator

from webcore.materials import Material
from webcore.parameters.base import Model, Vector
from webcore.storage import require_supported_version
from webcore.units import normalize_unit
from webcore.web.box import Box
from webcore.web.web import MAX_THREADS, AnchorRule, Assumption, Web

Item = TypeVar("Item")
FailFastList = Annotated[list[Item], FailFast()]
Index = Annotated[int, Field(ge=0, le=10 * MAX_THREADS)]
MAX_FORMAT_VERSION = 2
FormatVersion = Literal[1, 2]


def select_format_version(web: Web) -> FormatVersion:
    """The lowest version that holds `web`, so that a reader of version 1 refuses only struts."""
    return 2 if web.has_struts else 1


class WebDocument(Model):
    """A complete web. Lengths are in metres; a list of one value applies to every thread."""

    format: Literal["webcore.web"] = "webcore.web"
    version: FormatVersion = 1
    nodes: FailFastList[Vector]
    threads: FailFastList[tuple[Index, Index]]
    diameter: FailFastList[float]
    rest_length: FailFastList[float]
    material: FailFastList[Index]
    curve: FailFastList[Index]
    materials: Annotated[tuple[Material, ...], Field(min_length=1)]
    anchors: FailFastList[Index]
    """Node indices."""
    anchor_rule: AnchorRule
    box: Box
    strain_limit: Annotated[float, Field(gt=0, le=1000)]
    unit: Annotated[str, AfterValidator(normalize_unit)] = "mm"
    """The unit that the user works in, for display and export only."""
    assumed: tuple[Assumption, ...] = ()
    curve_names: tuple[str, ...] = ()
    searched: bool = False
    """Whether a design search produced it. The default model then falls back to simulation."""
    struts: FailFastList[Index] = Field(default_factory=list, exclude_if=operator.not_)
    """Thread indices. Since version 2."""
    wall_thickness: FailFastList[float] = Field(default_factory=list, exclude_if=operator.not_)
    """For each of `struts`, or none if all are solid. 0 is solid. Since version 2."""

    @field_validator("version", mode="before")
    @classmethod
    def _check_version(cls, version: Any) -> Any:
        require_supported_version({"version": version}, MAX_FORMAT_VERSION, "this web")
        return version

    @classmethod
    def from_web(cls, web: Web) -> Self:
        return cls(
            version=select_format_version(web),
            nodes=web.nodes.tolist(),
            threads=web.threads.tolist(),
            diameter=(web.diameter if np.ptp(web.diameter) else web.diameter[:1]).tolist(),
            rest_length=web.rest_length.tolist(),
            material=(web.material if np.ptp(web.material) else web.material[:1]).tolist(),
            curve=web.curve.tolist(),
            materials=web.materials,
            anchors=np.flatnonzero(web.anchors).tolist(),
            anchor_rule=web.anchor_rule,
            box=web.box,
            strain_limit=web.strain_limit,
            unit=web.unit,
            assumed=tuple(sorted(web.assumed)),
            curve_names=web.curve_names,
            searched=web.searched,
            struts=np.flatnonzero(web.is_strut).tolist(),
            wall_thickness=web.wall_thickness[web.is_strut].tolist() if web.wall_thickness.any() else [],
        )

    def to_web(self) -> Web:
        fields = {name: value for name, value in self if name not in ("format", "version")}
        fields["assumed"] = frozenset(self.assumed)
        struts, wall_thickness = fields.pop("struts"), fields.pop("wall_thickness")
        web = Web.build(**fields)
        return web.with_struts(struts, wall_thickness or 0.0) if struts or wall_thickness else web


def compute_web_digest(web: Web) -> bytes:
    """A cache key that covers everything that is stored of `web`."""
    return hashlib.sha256(WebDocument.from_web(web).model_dump_json().encode()).digest()
