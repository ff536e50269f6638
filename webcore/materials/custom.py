"""Custom materials: a rope from its data sheet, or a stress-strain curve from a tensile test."""

import numpy as np

from webcore.arrays import Floats
from webcore.errors import InputError
from webcore.materials.material import Material

MAX_KNOTS = 400
PEAK_STRESS_FRACTION = 0.995
"""Stresses above this fraction of the maximum count as the peak, which tolerates a noisy plateau."""


def build_rope_material(
    name: str, diameter: float, breaking_load: float, elongation: float, mass_per_length: float
) -> Material:
    """Return a linear material that reproduces the data sheet at `diameter`, over the nominal area."""
    area = np.pi / 4 * diameter**2
    return Material(
        name=name,
        strain=(0, elongation),
        stress=(0, breaking_load / area),
        density=mass_per_length / area,
        source=(
            f"Data sheet: {diameter * 1e3:g} mm, breaks at {breaking_load / 1e3:g} kN and "
            f"{elongation * 100:g} %, {mass_per_length * 1e3:g} g/m."
        ),
    )


def fit_measured_material(name: str, strain: Floats, stress: Floats, density: float) -> Material:
    """Fit a nondecreasing curve to engineering `strain` and `stress` (Pa). `source` records the changes.

    The solver requires nondecreasing stress. A thread under load fails at its peak stress, so the curve ends
    there. Isotonic regression replaces each earlier dip by its mean, which preserves the area.
    """
    from scipy.optimize import isotonic_regression

    if not ((strain > 0) & (stress > 0)).any():
        raise InputError("The table has no row with a positive strain and a positive stress.", "material")
    peak_index = np.flatnonzero(stress >= PEAK_STRESS_FRACTION * stress.max())[-1]
    rising_strain, rising_stress = strain[: peak_index + 1], stress[: peak_index + 1]
    # If the first row is the peak, the table may be in reverse order.
    _require_monotonic_loading(rising_strain if peak_index else strain)
    knots, mean_stress = _average_by_strain(rising_strain, rising_stress)
    widths = np.diff(np.concatenate([[0], knots[:-1] + np.diff(knots) / 2, knots[-1:]]))
    monotonic_stress = isotonic_regression(mean_stress, weights=widths).x.clip(min=0)

    source = f"Measured: {len(strain)} rows."
    max_dip_fraction = (np.maximum.accumulate(mean_stress) - mean_stress).max() / mean_stress.max()
    if max_dip_fraction > 0.01:
        source += f" Dips of up to {max_dip_fraction:.0%} of the peak stress are levelled, keeping the area."
    post_peak_fraction = np.trapezoid(stress[peak_index:], strain[peak_index:]) / np.trapezoid(
        [0, *monotonic_stress], [0, *knots]
    )
    if post_peak_fraction > 0.01:
        source += (
            f" It breaks at its peak, at strain {knots[-1]:.3g}; the falling part, "
            f"which would add {post_peak_fraction:.0%} to its toughness, is left out."
        )
    return Material(
        name=name, strain=(0, *knots), stress=(0, *monotonic_stress), density=density, source=source
    )


def _require_monotonic_loading(strain: Floats) -> None:
    strain_reversal = np.maximum.accumulate(strain) - strain
    if strain[-1] <= 0 or strain_reversal.max() > 0.05 * np.ptp(strain):
        raise InputError(
            "The strain does not rise steadily up to the peak stress. "
            "Give one loading of one specimen, in the order that it was measured.",
            "material",
        )


def _average_by_strain(strain: Floats, stress: Floats) -> tuple[Floats, Floats]:
    """Return one mean point per positive strain, or per strain bin if there are over `MAX_KNOTS`."""
    strain, stress = strain[strain > 0], stress[strain > 0]
    unique_strain, bin_index = np.unique(strain, return_inverse=True)
    if len(unique_strain) > MAX_KNOTS:
        bin_index = np.unique(np.floor(strain / unique_strain[-1] * MAX_KNOTS), return_inverse=True)[1]
    bin_counts = np.bincount(bin_index)
    return np.bincount(bin_index, strain) / bin_counts, np.bincount(bin_index, stress) / bin_counts
