"""Formats the metrics of a search's designs as table rows and as Rhino user text."""

from webcore.operations.schemas.designs import ORIGINAL_NAME, Design, OptimizationResult
from webcore.operations.schemas.simulation import NO_SAFETY_FACTOR
from webcore.parameters.optimization import PAPER_METHODS
from webcore.units import format_number

BRIEF_METRICS = (
    "safety_factor",
    "sag",
    "greatest_reaction",
    "drop_safety_factor",
    "drop_clearance",
    "deceleration",
)
COMPARISON_LABELS = {
    "grip_strength": "grip",
    "shear_strength": "shear",
    "point_load_capacity": "point load",
    "cut_strength": "10 % cut",
}


def format_metric_rows(result: OptimizationResult, brief: bool = False) -> list[list[str]]:
    """Return the header row, the original's row and one row per design.

    With `brief`, only the objectives and constrained metrics appear, with their maximum relative spread.
    """
    extra_metrics = BRIEF_METRICS if brief else tuple(result.units)
    names = [
        name
        for name in dict.fromkeys(("first_break_load", *result.objectives, "mass", *extra_metrics))
        if name in result.units
    ]
    if "first_break_load" in names:
        # The breaking_load objective has the same value.
        names = [name for name in names if name != "breaking_load"]

    def format_cell(design: Design, name: str) -> str:
        if _is_not_as_drawn(design, name):
            return NO_SAFETY_FACTOR
        spread = (
            f" ± {format_number(float(f'{design.spread[name]:.2g}'))}"
            if name in design.spread and not brief
            else ""
        )
        ratio = (
            f" (x{design.ratio[name]:.2f})" if name in design.ratio and design.name != ORIGINAL_NAME else ""
        )
        return f"{format_number(getattr(design, name))}{spread}{ratio}"

    def format_row(design: Design) -> dict[str, str]:
        cells = {"design": design.name}
        for name in names:
            label = f"{name.removeprefix('greatest_').replace('_', ' ')} ({result.units[name]})"
            cells[label.removesuffix(" (1)")] = format_cell(design, name)
        if result.method in PAPER_METHODS:
            cells["box"] = f"x{design.ratio['box']:.2f}"
        if brief:
            relative_stds = [
                design.spread[name] / getattr(design, name) for name in names if design.spread.get(name)
            ]
            cells["spread"] = f"{max(relative_stds, default=0):.1%}" if design.retests else ""
        else:
            changes = f" (+{design.added_threads} -{design.removed_threads})" * (design.name != ORIGINAL_NAME)
            cells["threads"] = f"{design.threads}{changes}"
        return cells | {"role": design.role}

    rows = [format_row(design) for design in (result.base, *result.designs)]
    return [list(rows[0]), *(list(cells.values()) for cells in rows)]


def format_comparison_rows(result: OptimizationResult) -> list[list[str]]:
    """Return the header row, the original's row and one row per design, for the other tests."""
    units = result.comparison_units

    def format_cell(design: Design, name: str) -> str:
        if name not in design.comparison:
            return "not tested"
        has_ratio = name in design.comparison_ratio and design.name != ORIGINAL_NAME
        ratio = f" (x{design.comparison_ratio[name]:.2f})" if has_ratio else ""
        return format_number(design.comparison[name]) + ratio

    headers = [f"{COMPARISON_LABELS[name]} ({unit})" for name, unit in units.items()]
    has_openings = any(design.opening_ratio for design in result.designs)
    rows = [
        [
            design.name,
            *(format_cell(design, name) for name in units),
            f"x{design.comparison_ratio['volume']:.2f}",
            *[f"x{design.opening_ratio or 1:.2f}"] * has_openings,
            str(design.diameter_count),
        ]
        for design in (result.base, *result.designs)
    ]
    return [["design", *headers, "volume or area", *["openings"] * has_openings, "diameters"], *rows]


def build_user_text(design: Design, result: OptimizationResult) -> dict[str, str]:
    """Return a design's metrics and units as Rhino user text."""
    text = {"design": design.name, "role": design.role, "source": "simulated", "test": result.test}
    for name, unit in result.units.items():
        if _is_not_as_drawn(design, name):
            text[name] = NO_SAFETY_FACTOR
        elif (value := getattr(design, name)) is not None:
            text[name] = f"{value:.4g} {'' if unit == '1' else unit}".rstrip()
            if name in design.spread:
                text[f"{name}_spread"] = f"{design.spread[name]:.2g} {'' if unit == '1' else unit}".rstrip()
            if name in design.ratio and design.name != ORIGINAL_NAME:
                text[f"{name}_ratio"] = f"{design.ratio[name]:.3g}"
    for name, value in design.comparison.items():
        text[name] = f"{value:.4g} {result.comparison_units.get(name, '')}".rstrip()
        if name in design.comparison_ratio and design.name != ORIGINAL_NAME:
            text[f"{name}_ratio"] = f"{design.comparison_ratio[name]:.3g}"
    if result.is_point_load_sampled and "point_load_capacity" in text:
        text["point_load_capacity"] = f"at most {text['point_load_capacity']}"
    return {key: value for key, value in text.items() if value}


def _is_not_as_drawn(design: Design, metric: str) -> bool:
    return metric == "safety_factor" and design.safety_factor == 0
