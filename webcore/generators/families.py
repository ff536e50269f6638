"""Every family of generated web, by name."""

from collections.abc import Callable

from webcore.generators.grids import generate_cable_net, generate_lattice
from webcore.generators.orbs import generate_orb
from webcore.generators.sheets import generate_funnel, generate_sheet
from webcore.generators.tangles import generate_tent, tangle
from webcore.materials import Material
from webcore.parameters.generation import Family
from webcore.web import Web

FAMILIES: dict[Family, Callable[..., Web]] = {
    "tangle": tangle,
    "tent": generate_tent,
    "orb": generate_orb,
    "sheet": generate_sheet,
    "funnel": generate_funnel,
    "cable-net": generate_cable_net,
    "lattice": generate_lattice,
}
"""Each takes (thread_count, seed, size): an approximate thread count, and the longest side in m."""

FLAT_FAMILIES: tuple[Family, ...] = ("orb", "sheet")


def assign_section(web: Web, material: Material | None, diameter: float | None) -> Web:
    web = web if material is None else web.with_material(material)
    return web if diameter is None else web.with_diameter(diameter)
