"""LAMMPS input for the stretch test: one tabulated bond type per thread, relaxed by FIRE."""

from dataclasses import dataclass
from importlib.resources import files
from string import Template

import numpy as np

from webcore.arrays import Floats
from webcore.errors import InputError
from webcore.materials import DRAGLINE, Material
from webcore.web import Web, require_no_struts
from webcore.web.anchors import require_anchors

MAX_THREADS = 20_000

# FIRE's settings are tuned for a 76.2 mm cube of dragline in mm and MPa; every web is scaled to match.
_BOX_SIDE = 76.2
_TIMESTEP = 0.004
_TABLE_INTERVAL_COUNT = 160


class _ScriptTemplate(Template):
    # LAMMPS uses $ itself.
    delimiter = "@"


@dataclass(frozen=True)
class _UnitScale:
    length: float
    """m per LAMMPS length unit."""
    force: float
    """N per LAMMPS force unit."""


def build_lammps_files(web: Web, steps: int = 1200, residual: float = 4e-4) -> dict[str, bytes]:
    """File contents by relative path. `lmp -in in.x` runs the test along x.

    `residual` is the force tolerance per node, as a fraction of the median breaking force.
    """
    require_no_struts(web, "LAMMPS input")
    require_anchors(web)
    if len(web.threads) > MAX_THREADS:
        raise InputError(
            f"LAMMPS input needs a table for each thread; {len(web.threads):,} is over the limit of "
            f"{MAX_THREADS:,}. Crop the web."
        )
    scale = _UnitScale(
        max(web.box.size) / _BOX_SIDE, float(np.median(web.breaking_force)) / DRAGLINE.strength * 1e6
    )
    tables = _format_bond_tables(web, scale)
    texts = {
        "web.data": _format_data_file(web, scale),
        "bonds.in": "".join(f"bond_coeff {item_id} {name} LAW\n" for item_id, name in enumerate(tables, 1)),
        **{
            f"in.{name}": _format_script(web, scale, axis, steps, residual)
            for axis, name in enumerate(web.box.axes)
        },
        **tables,
    }
    return {name: text.encode() for name, text in texts.items()}


def _format_data_file(web: Web, scale: _UnitScale) -> str:
    points = web.box.to_local(web.nodes) / scale.length
    half_width = 10 * (1 + web.strain_limit) * max(np.abs(points).max(), _BOX_SIDE)
    lines = [
        "A web in its box's frame. Atom type 2 is an anchor. Atom and bond n are node and thread n - 1.\n",
        f"{len(points)} atoms\n{len(web.threads)} bonds\n2 atom types\n{len(web.threads)} bond types\n",
        *(f"{-half_width:g} {half_width:g} {axis}lo {axis}hi" for axis in "xyz"),
        "\nMasses\n\n1 1\n2 1\n\nAtoms # bond\n",
        *(
            f"{item_id} 1 {1 + is_anchor} {x:.12g} {y:.12g} {z:.12g}"
            for item_id, (is_anchor, (x, y, z)) in enumerate(zip(web.anchors, points, strict=True), 1)
        ),
        "\nBonds\n",
        *(
            f"{item_id} {item_id} {start_id} {end_id}"
            for item_id, (start_id, end_id) in enumerate(web.threads + 1, 1)
        ),
    ]
    return "\n".join(lines) + "\n"


def _can_rank_by_force(web: Web) -> bool:
    """Whether the most strained thread is always the one with the highest force."""
    material = web.materials[web.material[0]]
    return not np.ptp(web.material) and not np.ptp(web.diameter) and material.stress[-1] > material.stress[-2]


def _sample_table_strains(material: Material, max_strain: float) -> Floats:
    """Uniform up to the breaking strain, and geometric outside, where LAMMPS's spline would oscillate."""
    spacing = material.breaking_strain / _TABLE_INTERVAL_COUNT
    offsets = spacing * np.cumsum(1.5 ** np.maximum(np.arange(60) - 3, 0))
    below, above = -offsets[::-1], material.breaking_strain + offsets
    within = np.linspace(0, material.breaking_strain, _TABLE_INTERVAL_COUNT + 1)
    return np.concatenate([[-1], below[below > -0.8], within, above[above < 0.9 * max_strain], [max_strain]])


def _estimate_max_strain(web: Web, scale: _UnitScale) -> Floats:
    """LAMMPS aborts if a bond exceeds its table, and short threads overshoot most after a break."""
    prestrain = np.maximum(web.chord / web.rest_length - 1, 0)
    overshoot = 8 + 3 * scale.length / web.rest_length
    return np.asarray(prestrain + web.get_material_property("breaking_strain") * overshoot)


def _format_bond_tables(web: Web, scale: _UnitScale) -> dict[str, str]:
    """One file per thread, because LAMMPS would reread a shared file for each bond type."""
    tables = {}
    stores_energy = _can_rank_by_force(web)
    area = web.area
    for thread, max_strain in enumerate(_estimate_max_strain(web, scale)):
        material = web.materials[web.material[thread]]
        strain = _sample_table_strains(material, max_strain)
        length = (1 + strain) * web.rest_length[thread] / scale.length
        tension = material.compute_stress(strain) * area[thread] / scale.force
        work = np.append(0, np.cumsum(np.diff(length) * (tension[1:] + tension[:-1]) / 2))
        energy = work if stores_energy else strain / material.breaking_strain
        rows = np.column_stack([np.arange(1, len(strain) + 1), length, energy, -tension])
        body = ("%d %.9g %.9g %.7g\n" * len(rows)) % tuple(rows.ravel().tolist())
        tables[f"tables/{thread + 1}.table"] = f"LAW\nN {len(rows)}\n\n{body}"
    return tables


def _compute_max_modulus(material: Material) -> float:
    return float((np.diff(material.stress) / np.diff(material.strain)).max())


def _format_script(web: Web, scale: _UnitScale, axis: int, steps: int, residual: float) -> str:
    stiffness = (
        np.array([_compute_max_modulus(material) for material in web.materials])[web.material]
        * web.area
        / scale.force
    )
    table_range = (1 + _estimate_max_strain(web, scale)) / web.get_material_property("breaking_strain")
    ranks_by_force = _can_rank_by_force(web)
    template = _ScriptTemplate(files("webcore.io").joinpath("stretch.lammps").read_text(encoding="utf-8"))
    return template.substitute(
        name=web.box.axes[axis],
        axis="xyz"[axis],
        column=axis + 1,
        move=" ".join("v_advance" if other_axis == axis else "0" for other_axis in range(3)),
        steps=steps,
        strain_limit=web.strain_limit,
        metres=scale.length,
        newtons=scale.force,
        side=web.box.size[axis] / scale.length,
        measure=web.box.measure,
        strength_unit=web.box.strength_unit,
        toughness_unit=web.box.toughness_unit,
        tolerance=residual * DRAGLINE.strength / 1e6,
        timestep=_TIMESTEP * np.sqrt(_compute_max_modulus(DRAGLINE) / 1e6 / stiffness.max()),
        table_points=int(np.clip(150 * np.median(table_range), 1000, 10_000)),
        gauge="force" if ranks_by_force else "engpot",
        extreme="min" if ranks_by_force else "max",
        limit=DRAGLINE.strength / 1e6 if ranks_by_force else 1,
        sign="-" if ranks_by_force else "",
        gauge_note="Threads are identical, so the highest force identifies the highest strain."
        if ranks_by_force
        else "Threads differ, so each table's energy column, unused by FIRE, holds strain / breaking strain.",
    )
