"""The default predictor's training distribution. Each parent and its variants come from one seed."""

from dataclasses import replace

import numpy as np

from webcore.arrays import Floats
from webcore.generators import edits
from webcore.generators.families import FAMILIES
from webcore.learning.default.broad_families import generate_drawn_pattern, generate_irregular_tangle
from webcore.learning.default.sampling import sample_log_uniform
from webcore.learning.default.scans import generate_scan
from webcore.materials import BUILTIN_MATERIALS, DRAGLINE, Material
from webcore.web import Web

FAMILY_PROBABILITIES = {
    "tangle": 0.16,
    "tent": 0.15,
    "thicket": 0.24,
    "sheet": 0.07,
    "funnel": 0.06,
    "orb": 0.07,
    "cable-net": 0.06,
    "lattice": 0.06,
    "drawing": 0.13,
}
_GENERATORS = dict(
    FAMILIES.items(), thicket=generate_irregular_tangle, drawing=generate_drawn_pattern, scan=generate_scan
)
SIZE_PROBABILITIES = {(50, 250): 0.27, (250, 800): 0.57, (800, 3300): 0.153, (3300, 21_000): 0.007}
SCAN_SIZE_PROBABILITIES = {(20, 100): 0.27, (100, 500): 0.6, (500, 1500): 0.115, (1500, 5000): 0.015}
DESIGNED_FAMILIES = (
    *("tangle", "tent", "thicket") * 3,
    "scan",
    "sheet",
    "funnel",
    "orb",
    "cable-net",
    "lattice",
)
DESIGNED_MATERIALS = (*("dragline",) * 6, "nylon", "tpu")
# One material per curve shape: strength and density only scale the result.
OTHER_MATERIALS = (
    "viscid",
    "nylon",
    "nylon",
    "dyneema",
    "steel",
    "tpu",
    "tpu-sintered",
    "pla",
    "pdms",
    "agilus30",
)
EDITS = ("resize", "demand", "remove", "move", "add", "rope")
STIFF_BREAKING_STRAIN = 0.1


def sample_parent(seed: int) -> tuple[str, Web]:
    """Return a family name and one of its webs, with random material, size and anchoring."""
    rng = np.random.default_rng([seed, 101])
    family = str(rng.choice(list(FAMILY_PROBABILITIES), p=list(FAMILY_PROBABILITIES.values())))
    material = _sample_material(rng)
    thread_count = _sample_thread_count(SIZE_PROBABILITIES, rng)
    if material.breaking_strain < STIFF_BREAKING_STRAIN:
        # Stiff webs take up to ten times as long to label.
        thread_count = 50 * (thread_count / 50) ** 0.65
    web = generate_family_web(family, round(thread_count), seed).with_material(material)
    if family == "cable-net" and seed % 5 < 2:
        web = flatten_web(web)
    if rng.random() < 0.12:
        web = _resample_anchors(web, rng)
    if rng.random() < 0.08:
        web = _perturb_rest_lengths(web, rng)
    if rng.random() < 0.08:
        web = _assign_stock_diameters(web, rng)
    if rng.random() < 0.03 and material.breaking_strain >= STIFF_BREAKING_STRAIN:
        web = _assign_second_material(web, rng)
    return family, web


def sample_scan(seed: int) -> Web:
    """Return a synthetic scan of random size, usually of dragline silk."""
    rng = np.random.default_rng([seed, 106])
    web = generate_scan(round(_sample_thread_count(SCAN_SIZE_PROBABILITIES, rng)), seed)
    material = _sample_material(rng) if rng.random() < 0.3 else DRAGLINE
    return web.with_material(material if material.breaking_strain >= STIFF_BREAKING_STRAIN else DRAGLINE)


def sample_design_parent(seed: int) -> Web:
    """Return a small web to optimize, since an ascent simulates it at every step."""
    rng = np.random.default_rng([seed, 107])
    family = str(rng.choice(DESIGNED_FAMILIES))
    web = generate_family_web(family, round(sample_log_uniform(80, 600, rng)), seed)
    return web.with_material(str(rng.choice(DESIGNED_MATERIALS)))


def generate_family_web(family: str, thread_count: int, seed: int) -> Web:
    return _GENERATORS[family](thread_count, seed)


def flatten_web(web: Web) -> Web:
    """Project onto the xy plane, keeping the material."""
    plan = web.nodes * (1, 1, 0)
    return Web.build(plan, web.threads, materials=web.materials, curve=web.curve, anchors=web.anchors)


def sample_variant(web: Web, demand: Floats, edit: str, rng: np.random.Generator) -> Web:
    """Apply `edit`, one of `EDITS`, with a random magnitude. `demand` is each thread's simulated force
    ratio.
    """
    if edit == "demand":
        noisy_demand = demand * rng.lognormal(0, rng.uniform(0, 0.3), len(demand))
        return edits.resize_by_demand(
            web, noisy_demand, rng.uniform(0.1, 1.2), sample_log_uniform(0.02, 0.3, rng)
        )
    if edit == "rope":
        return _add_long_threads(web, rng)
    max_magnitude = {"resize": 0.9, "remove": 0.15, "move": 0.6, "add": 0.25}[edit]
    return edits.RANDOM_EDITS[edit](web, rng, max_magnitude * rng.uniform(0.05, 1))


def _sample_thread_count(probabilities: dict[tuple[int, int], float], rng: np.random.Generator) -> float:
    """Log-uniform within one of the ranges that key `probabilities`."""
    bounds = list(probabilities)[rng.choice(len(probabilities), p=list(probabilities.values()))]
    return sample_log_uniform(*bounds, rng)


def _sample_material(rng: np.random.Generator) -> Material:
    """Return dragline silk, another built-in material, or a synthetic curve that represents a user's
    material.
    """
    draw = rng.random()
    if draw < 0.64:
        return DRAGLINE
    if draw < 0.9:
        return BUILTIN_MATERIALS[rng.choice(OTHER_MATERIALS)]
    strain_increments = rng.dirichlet([1, 2, 2])
    stress_increments = strain_increments * rng.lognormal(0, rng.choice([0, 0.6, 1.0]), 3)
    return Material(
        name="made up",
        strain=(0, *(sample_log_uniform(0.05, 3, rng) * strain_increments.cumsum())),
        stress=(0, *(1e8 * stress_increments.cumsum())),
        density=1000,
    )


def _resample_anchors(web: Web, rng: np.random.Generator) -> Web:
    """Retain a random subset of the anchors, and sometimes add a few inner nodes."""
    anchors = rng.permutation(np.flatnonzero(web.anchors))
    retained_anchors = anchors[: max(4, round(len(anchors) * sample_log_uniform(0.05, 0.9, rng)))]
    inner_anchors = np.flatnonzero(rng.random(len(web.nodes)) < rng.choice([0, 0.03]))
    return web.with_anchors(np.union1d(retained_anchors, inner_anchors))


def _perturb_rest_lengths(web: Web, rng: np.random.Generator) -> Web:
    if rng.random() < 0.5:
        is_slack = rng.random(len(web.threads)) < rng.uniform(0.1, 1)
        return web.with_rest_length(
            web.rest_length * (1 + is_slack * rng.exponential(rng.uniform(0.01, 0.12), len(is_slack)))
        )
    strain = rng.uniform(0, 0.25) * min(web.materials[0].breaking_strain, 1)
    return web.with_rest_length(web.rest_length / (1 + strain))


def _assign_stock_diameters(web: Web, rng: np.random.Generator) -> Web:
    """Assign two or three diameters, at random or by distance from the center."""
    sizes = np.sort(rng.lognormal(0, rng.uniform(0.15, 0.8), rng.integers(2, 4)))
    node_radius = np.abs(web.box.to_local(web.nodes) - np.array(web.box.size) / 2).max(axis=1)
    thread_radius = node_radius[web.threads].min(axis=1)
    curve_radius = np.bincount(web.curve, thread_radius) / np.bincount(web.curve).clip(min=1)
    rank = (curve_radius if rng.random() < 0.4 else rng.random(len(curve_radius)))[web.curve]
    thresholds = np.quantile(rank, np.sort(rng.uniform(0.1, 0.95, len(sizes) - 1)))
    return web.with_diameter(web.diameter * sizes[np.searchsorted(thresholds, rank)])


def _add_long_threads(web: Web, rng: np.random.Generator) -> Web:
    """Long threads between any nodes, or between anchors."""
    candidate_nodes = np.flatnonzero((web.degree > 0) & (web.anchors | (rng.random() < 0.75)))
    count = min(round(sample_log_uniform(1, 0.1 * len(web.threads), rng)), len(candidate_nodes) // 2)
    pairs = rng.choice(candidate_nodes, (count, 2), replace=False)
    return edits.add_straight_threads(
        web, pairs, np.median(web.diameter) * rng.lognormal(0, rng.choice([0, 0.6]))
    )


def _assign_second_material(web: Web, rng: np.random.Generator) -> Web:
    second_material = BUILTIN_MATERIALS[rng.choice(("dragline", "viscid", "nylon", "tpu"))]
    is_reassigned = rng.random(web.curve.max() + 1)[web.curve] < rng.uniform(0.2, 0.8)
    strength_ratio = web.materials[0].strength / second_material.strength * rng.lognormal(0, 0.7)
    return replace(
        web,
        materials=(web.materials[0], second_material),
        material=is_reassigned.astype(np.int64),
        diameter=web.diameter * np.where(is_reassigned, np.sqrt(strength_ratio), 1),
        strain_limit=max(web.strain_limit, web.with_material(second_material).strain_limit),
    )
