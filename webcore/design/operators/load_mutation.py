"""Variation operators of the load sizing search.

`utilization` is per ground-structure thread, and equal along a rope.
"""

import numpy as np

from webcore.arrays import Floats, Mask
from webcore.design.constraints import ROUNDING_TOLERANCE
from webcore.design.operators.shape_update import move_nodes
from webcore.design.operators.topology_update import add_threads, remove_threads
from webcore.design.space import DesignSpace, DesignVariables

MAX_AREA_FACTOR = 16
"""The largest change of a cross-section in one step."""
REALLOCATED_ROPE_COUNT, MAX_SIZE_STEP = 5, 2


def compute_required_diameters(
    space: DesignSpace, design: DesignVariables, stress_ratio: Floats, rounding_factor: float = 1
) -> Floats:
    """The diameters that bring `stress_ratio`, tension over allowable tension, to 1 at unchanged tensions.

    Stock sizes are rounded up from `slack` times that.
    """
    required = design.diameter * np.sqrt(stress_ratio.clip(1e-9, MAX_AREA_FACTOR))
    if len(stock := space.limits.stock):
        return np.asarray(stock[np.searchsorted(stock, rounding_factor * required).clip(max=len(stock) - 1)])
    return np.asarray(required)


def resize_fully_stressed(
    space: DesignSpace,
    design: DesignVariables,
    stress_ratio: Floats,
    area_factor: float,
    rng: np.random.Generator,
) -> Floats:
    """Log diameters, a random step towards equal utilisation. The critical rope grows by `area_factor`."""
    distribution = (stress_ratio / max(stress_ratio.max(), 1e-300)).clip(min=0.05) ** rng.uniform(0.1, 1)
    growth = np.maximum(distribution * area_factor, stress_ratio).clip(1 / MAX_AREA_FACTOR, MAX_AREA_FACTOR)
    required = compute_required_diameters(space, design, stress_ratio, rng.uniform(0.93, 1))
    return np.log(np.maximum(design.diameter * np.sqrt(growth), required))


def mutate_sizes(
    space: DesignSpace,
    design: DesignVariables,
    utilization: Floats,
    is_feasible: bool,
    exploration: float,
    rng: np.random.Generator,
) -> Floats:
    """Log diameters with a few of the least utilised ropes a size down, and of the most utilised a size up.

    As `exploration` goes from 0 to 1, utilisation matters less, and more ropes go up.
    """
    stock, diameter = _select_stock(space, design, rng), design.diameter
    if len(stock):
        index = np.searchsorted(stock, diameter).clip(max=len(stock) - 1)
        smaller, larger = stock[(index - 1).clip(min=0)], stock[(index + 1).clip(max=len(stock) - 1)]
    else:
        factor = np.exp(rng.uniform(0.01, 0.15) if rng.random() < 0.8 else rng.uniform(0.001, 0.01))
        smaller, larger = np.maximum(diameter / factor, space.min_diameter), diameter * factor
    noise = rng.lognormal(0, 0.3 + 3 * exploration, space.rope_index.max() + 1)[space.rope_index]
    is_resizable = design.present & ~space.keeps_diameter

    def select_ropes(score: Floats, is_eligible: Mask, count: int) -> Mask:
        ropes = space.rope_index[is_eligible][np.argsort(score[is_eligible], kind="stable")]
        return np.isin(space.rope_index, list(dict.fromkeys(ropes.tolist()))[:count])

    count = int(np.ceil(rng.random() ** 2 * max(len(np.unique(space.rope_index[is_resizable])) / 10, 3)))
    if is_feasible:
        decrease_count, increase_count = count, int(rng.integers(2 + round(2 * exploration)))
    else:
        decrease_count, increase_count = count * (rng.random() < 0.5), count
    is_decreased = select_ropes(
        utilization * (diameter / smaller) ** 2 * noise, is_resizable & (smaller < diameter), decrease_count
    )
    is_increased = select_ropes(
        -utilization * noise, is_resizable & (larger > diameter) & ~is_decreased, increase_count
    )
    return np.log(np.select([is_decreased, is_increased], [smaller, larger], diameter))


def reallocate_stock(
    space: DesignSpace,
    design: DesignVariables,
    stress_ratio: Floats,
    sag_ratio: float,
    max_mass: float,
    exploration: float,
    rng: np.random.Generator,
) -> Floats:
    """Log diameters with a few random ropes resized together, for the best prediction under `max_mass`.

    This leaves local optima in which mass must shift between ropes by several sizes. The prediction holds
    tensions constant, and scales `sag_ratio`, sag over its limit, with the cube root of the strain energy.
    """
    stock, diameter = _select_stock(space, design, rng), design.diameter.copy()
    ropes = rng.permutation(np.unique(space.rope_index[design.present & ~space.keeps_diameter]))
    ropes = ropes[:REALLOCATED_ROPE_COUNT]
    threads = np.unique(space.rope_index, return_index=True)[1][ropes]
    thread_mass = np.zeros(len(diameter))
    thread_mass[design.present] = space.build_web(design).thread_mass
    energy = np.bincount(space.rope_index, thread_mass * stress_ratio**2)
    steps = np.indices((2 * MAX_SIZE_STEP + 1,) * len(ropes)).reshape(len(ropes), -1).T - MAX_SIZE_STEP
    indices = np.searchsorted(stock, diameter[threads]) + steps
    sizes = stock[indices[((indices >= 0) & (indices < len(stock))).all(axis=1)]]
    area_factor = (sizes / diameter[threads]) ** 2
    mass = thread_mass.sum() + (area_factor - 1) @ np.bincount(space.rope_index, thread_mass)[ropes]
    energy_factor = 1 + (1 / area_factor - 1) @ energy[ropes] / max(energy.sum(), 1e-300)
    predicted_ratio = np.maximum(
        (stress_ratio[threads] / area_factor ** rng.uniform(0.3, 1)).max(axis=1),
        sag_ratio * np.cbrt(energy_factor),
    )
    score = predicted_ratio * rng.lognormal(0, 0.02 + 0.2 * exploration, len(sizes))
    selection = sizes[np.where(mass < max_mass * (1 - ROUNDING_TOLERANCE), score, np.inf).argmin()]
    for rope, size in zip(ropes, selection, strict=True):
        diameter[space.rope_index == rope] = size
    return np.log(diameter)


def _select_stock(space: DesignSpace, design: DesignVariables, rng: np.random.Generator) -> Floats:
    """At `max_diameter_count`, mostly the sizes in use: another would displace one of them."""
    sizes = np.unique(design.diameter[design.present])
    is_limited = len(space.limits.stock) > len(sizes) >= space.limits.max_diameter_count
    return sizes if is_limited and rng.random() < 0.7 else space.limits.stock


def mutate_geometry(
    space: DesignSpace, design: DesignVariables, edit: str, utilization: Floats, rng: np.random.Generator
) -> DesignVariables:
    """Remove threads where utilisation is low, or add a thread or move nodes where it is high."""
    ground_structure = space.ground_structure
    if edit == "remove":
        present_indices = np.flatnonzero(design.present)
        order = present_indices[
            np.argsort(utilization[present_indices] * rng.lognormal(0, 0.5, len(present_indices)))
        ]
        return remove_threads(space, design, order[: rng.integers(1, 4)])
    node_utilization = np.zeros(len(ground_structure.nodes))
    np.maximum.at(node_utilization, ground_structure.threads, utilization[:, None])
    if edit == "add":
        absent_indices = np.flatnonzero(~design.present)
        score = node_utilization[ground_structure.threads[absent_indices]].sum(axis=1) * rng.lognormal(
            0, 0.3, len(absent_indices)
        )
        return add_threads(space, design, absent_indices[np.argsort(-score)], 1)
    is_moved = rng.random(len(ground_structure.nodes)) < 0.2 * node_utilization / max(
        node_utilization.max(), 1e-300
    )
    offsets = rng.normal(0, 0.05 * float(np.median(space.limits.original.chord)), design.nodes.shape)
    return move_nodes(space, design, design.nodes + offsets * is_moved[:, None])
