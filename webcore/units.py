"""Units and the parsing of quantities. All internal values are SI."""

import re
from typing import Literal

from webcore.errors import InputError

Dimension = Literal[
    "length", "force", "force density", "pressure", "mass", "mass per length", "time", "speed", "acceleration"
]

GRAVITY = 9.80665

SI_PER_UNIT: dict[Dimension, dict[str, float]] = {
    "length": {
        "nm": 1e-9,
        "um": 1e-6,
        "mm": 1e-3,
        "cm": 1e-2,
        "dm": 0.1,
        "m": 1.0,
        "km": 1e3,
        "in": 0.0254,
        "ft": 0.3048,
        "yd": 0.9144,
    },
    # A mass unit stands for its weight under standard gravity.
    "force": {
        "uN": 1e-6,
        "N": 1.0,
        "mN": 1e-3,
        "daN": 10.0,
        "kN": 1e3,
        "kg": GRAVITY,
        "kgf": GRAVITY,
        "lb": 4.4482216152605,
        "lbf": 4.4482216152605,
    },
    "force density": {"N/m": 1.0, "kN/m": 1e3, "N/mm": 1e3, "lbf/ft": 4.4482216152605 / 0.3048},
    "pressure": {
        "Pa": 1.0,
        "kPa": 1e3,
        "MPa": 1e6,
        "GPa": 1e9,
        "N/m2": 1.0,
        "kN/m2": 1e3,
        "N/mm2": 1e6,
        "kg/m2": GRAVITY,
        "psi": 6894.757293168,
    },
    "mass": {"ug": 1e-9, "mg": 1e-6, "g": 1e-3, "kg": 1.0, "lb": 0.45359237},
    "mass per length": {"g/m": 1e-3, "kg/m": 1.0, "kg/100m": 1e-2},
    "time": {"s": 1.0, "min": 60.0, "h": 3600.0},
    "speed": {"mm/s": 1e-3, "cm/s": 1e-2, "m/s": 1.0, "km/h": 1 / 3.6, "ft/s": 0.3048, "mph": 0.44704},
    "acceleration": {"m/s2": 1.0, "g": GRAVITY},
}

_PREFIXES = {"nano": "n", "micro": "u", "milli": "m", "centi": "c", "deci": "d", "kilo": "k", "": ""}
_SPELLINGS = {
    **{
        f"{prefix}{word}": f"{letter}m"
        for prefix, letter in _PREFIXES.items()
        for word in ("meter", "meters", "metre", "metres")
    },
    **dict.fromkeys(("micron", "microns"), "um"),
    **dict.fromkeys(("inch", "inches"), "in"),
    **dict.fromkeys(("foot", "feet"), "ft"),
    **dict.fromkeys(("yard", "yards"), "yd"),
}
_SYMBOL_TRANSLATION = str.maketrans({"µ": "u", "μ": "u", "²": "2", "^": None, " ": None})
_QUANTITY = re.compile(r"\s*([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?)\s*(.*?)\s*")
_AMBIGUOUS_COMMA = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def format_number(value: float) -> str:
    """Return four significant digits, with an exponent only below 1e-4 and from 1e7."""
    text = f"{value:.4g}"
    return f"{float(text):,.0f}" if 1e4 <= abs(float(text)) < 1e7 else text


def normalize_unit(text: str, dimension: Dimension = "length") -> str:
    """Return the canonical symbol of a unit, such as `mm` for `Millimeters`."""
    symbol = text.translate(_SYMBOL_TRANSLATION)
    normalized_name = _SPELLINGS.get(symbol.lower(), symbol.lower())
    # MN and mPa differ from mN and MPa only by case, and by a factor of 1e9.
    if symbol not in ("MN", "mPa"):
        for name in SI_PER_UNIT[dimension]:
            if name.lower() == normalized_name:
                return name
    unit_names = ", ".join(SI_PER_UNIT[dimension])
    raise InputError(f"'{text}' is not a unit of {dimension}. Use one of: {unit_names}.")


def get_si_factor(unit: str, dimension: Dimension = "length") -> float:
    return SI_PER_UNIT[dimension][normalize_unit(unit, dimension)]


def parse_quantity(text: str, dimension: Dimension) -> float:
    """Return the SI value of a quantity such as `2mm` or `2,5 mm`."""
    match = _QUANTITY.fullmatch(text)
    unit_names = ", ".join(SI_PER_UNIT[dimension])
    if match is None:
        raise InputError(f"'{text}' is not a {dimension}. Give a number and a unit ({unit_names}).")
    number, unit = match.groups()
    if _AMBIGUOUS_COMMA.fullmatch(number):
        as_integer, as_decimal = number.replace(",", ""), number.replace(",", ".")
        raise InputError(f"'{text}' is ambiguous. Write {as_integer} or {as_decimal}.")
    value = float(number.replace(",", "."))
    if not unit and value != 0:
        raise InputError(f"'{text}' needs a unit of {dimension} ({unit_names}).")
    return value * get_si_factor(unit, dimension) if unit else 0.0
