"""Creates webs: from a seed, by cropping, or by the paper's two synthesis methods."""

import numpy as np

from webcore.materials import Material, get_material
from webcore.parameters.generation import CropOptions, Generation, SectionOptions
from webcore.parameters.synthesis import CubeComposition, NodeAddition
from webcore.web import Web
from webcore.web.web import MAX_THREADS


def generate(generation: Generation, material: Material | None = None) -> Web:
    """`material` is a custom material, which overrides `generation.material`."""
    from webcore.generators.families import FAMILIES, assign_section

    material = resolve_material(generation, material)
    pattern = {"pattern": generation.pattern} if generation.pattern else {}
    web = FAMILIES[generation.family](generation.threads, generation.seed, generation.size, **pattern)
    return assign_section(web, material, generation.diameter)


def resolve_material(options: SectionOptions, custom_material: Material | None) -> Material | None:
    return (
        custom_material
        if custom_material is not None or options.material is None
        else get_material(options.material)
    )


def crop_cube(web: Web, options: CropOptions) -> Web:
    from webcore.generators.crop import crop_web, sample_crop

    size = options.size or min(web.box.size[: len(web.box.axes)]) / 2
    if options.corner is None:
        return sample_crop(web, size, options.seed)
    return crop_web(web, web.box.to_local(np.array(options.corner)), size)


def add_nodes(web: Web, options: NodeAddition) -> Web:
    from webcore.generators import node_addition

    return node_addition.add_nodes(web, options)


def compose_cubes(
    first: Web, second: Web | None, options: CubeComposition, max_threads: int = MAX_THREADS
) -> Web:
    """If `second` is None, both cubes are cropped from `first`."""
    from webcore.generators import cube_composition

    cubes = cube_composition.sample_cube_pair(first, options.seed) if second is None else (first, second)
    return cube_composition.compose_cubes(*cubes, options, max_threads)
