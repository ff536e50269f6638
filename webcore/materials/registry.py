"""The built-in materials. Their values are indicative: use a data sheet for construction."""

import numpy as np
from numpy.typing import ArrayLike

from webcore.errors import InputError
from webcore.materials.material import Material

DEFAULT_DIAMETER = 3.93e-6
_SILK_DENSITY = 1310


def _build_material(
    name: str, strain: ArrayLike, stress_mpa: ArrayLike, density: float, source: str
) -> Material:
    # Rounded, so that a stored curve equals the built-in one on every platform.
    return Material(
        name=name,
        strain=tuple(np.round(np.asarray(strain, float), 8).tolist()),
        stress=tuple(np.round(np.asarray(stress_mpa, float) * 1e6).tolist()),
        density=density,
        source=source,
    )


def _build_linear_material(
    name: str, stress_mpa: float, breaking_strain: float, density: float, source: str
) -> Material:
    return _build_material(name, [0, breaking_strain], [0, stress_mpa], density, source)


def _build_dragline() -> Material:
    yield_strain, stiffening_end_strain, breaking_strain = 0.1356, 0.6322, 0.6725
    post_yield_strain = np.linspace(0, stiffening_end_strain - yield_strain, 81)
    unfolding_stress = np.expm1(14.2 * post_yield_strain) + 180 * post_yield_strain + 875.9 * yield_strain
    return _build_material(
        "dragline",
        [0, *(yield_strain + post_yield_strain), breaking_strain],
        [0, *unfolding_stress, unfolding_stress[-1] + 491.2 * (breaking_strain - stiffening_end_strain)],
        _SILK_DENSITY,
        "Spider dragline silk. Our defaults, modelled on Cranford et al., Nature 482:72 (2012).",
    )


def _build_viscid() -> Material:
    strain = np.linspace(0, 2.5, 41)
    source = "Spider capture silk. Our defaults, modelled on Cranford et al., Nature 482:72 (2012)."
    return _build_material("viscid", strain, 44 * np.expm1(strain) + 10 * strain, _SILK_DENSITY, source)


DRAGLINE = _build_dragline()

BUILTIN_MATERIALS: dict[str, Material] = {
    material.name: material
    for material in (
        DRAGLINE,
        _build_viscid(),
        _build_linear_material(
            "nylon", 200, 0.25, 720, "Nylon rope, over its full circle. Our default for laid or braided rope."
        ),
        _build_linear_material(
            "nylon-monofilament",
            750,
            0.25,
            1140,
            "Nylon line. Our default, within the usual 600-950 MPa and 18-35 %.",
        ),
        _build_linear_material(
            "polyester",
            160,
            0.15,
            950,
            "Laid polyester rope, over its full circle. "
            "Strength at the low end of Engineering ToolBox's table, and its mean density; the strain "
            "is our default.",
        ),
        _build_linear_material(
            "dyneema",
            1000,
            0.035,
            650,
            "Braided Dyneema rope, over its full circle. "
            "Our default: under half the fibre's strength, at two thirds fill.",
        ),
        _build_linear_material(
            "dyneema-fibre",
            3600,
            0.035,
            970,
            "SK75/78 fibre, not rope. Middle of DSM fact sheet CIS YA100; the density is our default.",
        ),
        _build_linear_material(
            "steel",
            750,
            0.02,
            4400,
            "6x7 fibre-core wire rope, over its full circle. "
            "Derived from a grade 1770 rope table; the strain is our default.",
        ),
        _build_linear_material(
            "steel-wire",
            1770,
            0.02,
            7850,
            "The metal area of a wire rope. Grade 1770 (Certex); the strain is our default.",
        ),
        _build_linear_material(
            "spiral-strand",
            1000,
            1000 / 114_000,
            6200,
            "Galvanized spiral strand, over its full circle. "
            "Our default: grade 1570 wire at 0.76 fill, less spinning loss, and 150 GPa on the metal. "
            "No data sheet was seen.",
        ),
        _build_linear_material(
            "structural-steel",
            235,
            235 / 210_000,
            7850,
            "Grade S235, for struts. Our default: the nominal yield strength, with a modulus of 210 GPa.",
        ),
        _build_linear_material(
            "aluminium",
            240,
            240 / 70_000,
            2700,
            "Unwelded 6061-T6, for struts. Our default: the nominal proof strength, and 70 GPa.",
        ),
        _build_material(
            "tpu",
            [0, 0.3, 5],
            [0, 7.8, 29],
            1220,
            "TPU 95A filament print. Middle of additive.tools' figures; the knee is our default.",
        ),
        _build_material(
            "tpu-sintered",
            [0, 0.07, 2.5],
            [0, 4.2, 7],
            1150,
            "TPU 86A, sintered flat (Shapeways); the knee and density are our defaults.",
        ),
        _build_material(
            "pla",
            [0, 0.015, 0.05],
            [0, 52.5, 57],
            1240,
            "PLA filament, printed flat. Within additive.tools' figures; the knee is our default.",
        ),
        _build_material(
            "pdms",
            [0, 0.9, 1.4],
            [0, 1.9, 5.6],
            1030,
            "Sylgard 184. Middle of Johnston et al. (2014); the knee and density are our defaults.",
        ),
        _build_linear_material(
            "agilus30", 2.7, 2.5, 1145, "Agilus30 photopolymer. Our default; no data sheet was seen."
        ),
    )
}

_ALIASES = {
    "silk": "dragline",
    "dragline-silk": "dragline",
    "viscid-silk": "viscid",
    "nylon-rope": "nylon",
    "polyester-rope": "polyester",
    "dyneema-rope": "dyneema",
    "dyneema-fiber": "dyneema-fibre",
    "steel-rope": "steel",
    "aluminum": "aluminium",
}


def get_material(name: str) -> Material:
    key = "-".join(name.lower().replace("_", " ").split())
    material = BUILTIN_MATERIALS.get(_ALIASES.get(key, key))
    if material is None:
        raise InputError(
            f"No material is named '{name}'. Use one of: {', '.join(BUILTIN_MATERIALS)}.", "material"
        )
    return material
