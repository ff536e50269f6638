"""Specifications of a data set's samples."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from webcore.errors import InputError
from webcore.generators.crop import compute_crop_extent, sample_crop
from webcore.generators.families import FAMILIES, FLAT_FAMILIES, assign_section
from webcore.generators.slices import crop_window
from webcore.learning.data.dataset import SampleOrigin
from webcore.materials import Material
from webcore.parameters.dataset import MAX_SAMPLES, Dataset
from webcore.parameters.generation import DEFAULT_CUBE_SIZE, Family
from webcore.web import Web, require_no_struts
from webcore.web.anchors import require_anchors

# The paper's first pair of cubes lies along x, and the pair with the tent along z.
CUBE_PAIR_SHAPES: dict[Family, tuple[int, int, int]] = {"tangle": (2, 1, 1), "tent": (1, 1, 2)}


@dataclass(frozen=True)
class SampleSpec:
    """A compact, picklable description from which a worker builds the web."""

    file: str
    origin: SampleOrigin
    build_web: Callable[[], Web]
    interpolation_endpoints: tuple[str, str, float] | None = None
    """The files of the two cubes whose labels are interpolated, and the weight of the second."""

    def with_section(self, material: Material | None, diameter: float | None) -> SampleSpec:
        return replace(self, build_web=partial(_build_with_section, self.build_web, material, diameter))


def build_generated_specs(options: Dataset) -> list[SampleSpec]:
    _check_sample_count(options.count, options)
    if options.crops:
        raise InputError("crops requires input webs. Provide a web, or omit crops.", "crops")
    if len({family in FLAT_FAMILIES for family in options.families}) > 1:
        raise InputError(
            "Orbs and sheets are flat and have other units. Put them in a separate data set.", "families"
        )
    if options.slices and not set(options.families) <= set(CUBE_PAIR_SHAPES):
        raise InputError("Only tangles, tents and input webs can be sliced.", "slices")
    specs: list[SampleSpec] = []
    for index in range(options.count):
        family = options.families[index % len(options.families)]
        rng = np.random.default_rng([options.seed, index])
        thread_count = round(np.exp(rng.uniform(*np.log(options.threads))))
        seed = int(rng.integers(2**32))
        name = f"{family}-{seed}"
        build_web = partial(
            _generate_cube_pair if options.slices else _generate_web,
            family,
            thread_count,
            seed,
            options.size or DEFAULT_CUBE_SIZE,
        )
        specs += _build_specs(
            f"{index:06}", SampleOrigin(name=name, group=family, parent=name), build_web, options
        )
    return specs


def build_provided_specs(
    webs: Mapping[str, Web], parents: Mapping[str, str], options: Dataset
) -> list[SampleSpec]:
    _check_sample_count(len(webs) * (options.crops or 1), options)
    for option in ("families", "count", "threads"):
        if getattr(options, option) != Dataset.model_fields[option].default:
            raise InputError(
                f"{option} applies only to generated webs. Use crops to get more samples from input webs.",
                option,
            )
    if len({len(web.box.axes) for web in webs.values()}) > 1:
        raise InputError("Flat and 3D webs have different units. Put them in separate data sets.", "webs")
    cube_count = 2 if options.slices else 1
    specs: list[SampleSpec] = []
    for index, (name, web) in enumerate(webs.items()):
        origin = SampleOrigin(name=name, group=name, parent=parents.get(name, name))
        if not options.crops and not options.slices:
            uncut_origin = origin.model_copy(update={"group": "given"})
            specs += _build_specs(f"{index:06}", uncut_origin, partial(_get_web, web), options)
            continue
        size = options.size or min(web.box.size[: len(web.box.axes)]) / 3
        compute_crop_extent(web, size, cube_count)
        indexed_web = _assign_thread_indices(web)
        for crop_index in range(options.crops or 1):
            seed = int(np.random.default_rng([options.seed, index, crop_index]).integers(2**32))
            crop_origin = origin.model_copy(update={"name": f"{name}/{crop_index}", "is_cut": True})
            build_web = partial(sample_crop, indexed_web, size, seed, cube_count)
            specs += _build_specs(f"{index:06}-{crop_index:05}", crop_origin, build_web, options)
    return specs


def require_testable(webs: Mapping[str, Web]) -> None:
    for name, web in webs.items():
        try:
            require_no_struts(web, "A data set")
            require_anchors(web)
        except InputError as error:
            raise InputError(f"{name}: {error}", error.field) from None


def _check_sample_count(web_count: int, options: Dataset) -> None:
    sample_count = web_count * (options.slices or 1)
    if sample_count > MAX_SAMPLES:
        raise InputError(f"The options give {sample_count:,} samples; the limit is {MAX_SAMPLES:,}.", "count")


def _build_specs(
    key: str, origin: SampleOrigin, build_web: Callable[[], Web], options: Dataset
) -> Iterator[SampleSpec]:
    if not options.slices:
        yield SampleSpec(f"{key}.jsonl", origin, build_web)
    files = [f"{key}-{step:05}.jsonl" for step in range(options.slices)]
    for step, file in enumerate(files):
        t = step / (options.slices - 1)
        is_interpolated = options.slice_labels == "interpolated" and 0 < t < 1
        yield SampleSpec(
            file,
            origin.model_copy(update={"name": f"{origin.name}/{step}", "is_cut": True}),
            partial(_build_slice, build_web, t),
            (files[0], files[-1], t) if is_interpolated else None,
        )


def _build_slice(build_web: Callable[[], Web], t: float) -> Web:
    return crop_window(build_web(), t)


def _build_with_section(
    build_web: Callable[[], Web], material: Material | None, diameter: float | None
) -> Web:
    return assign_section(build_web(), material, diameter)


def _get_web(web: Web) -> Web:
    return web


def _generate_web(family: Family, thread_count: int, seed: int, size: float) -> Web:
    return FAMILIES[family](thread_count, seed, size)


@lru_cache(maxsize=2)
def _generate_cube_pair(family: Family, thread_count: int, seed: int, size: float) -> Web:
    return _assign_thread_indices(FAMILIES[family](thread_count, seed, size, cubes=CUBE_PAIR_SHAPES[family]))


def _assign_thread_indices(web: Web) -> Web:
    """Store each thread's index in `curve`, which crops preserve, to detect overlapping crops."""
    return replace(web, curve=np.arange(len(web.threads)), curve_names=())
