import pytest

from webcore.errors import InputError
from webcore.units import parse_quantity


@pytest.mark.parametrize(
    ("text", "dimension", "expected"),
    [
        ("2mm", "length", 2e-3),
        (" 2,5 mm ", "length", 2.5e-3),
        ("3.93 µm", "length", 3.93e-6),
        ("-1e2 Centimetres", "length", -1),
        ("12 inches", "length", 0.3048),
        ("0", "length", 0),
        ("150kg", "force", 1470.9975),
        ("1.5 KN", "force", 1500),
        ("0.5 kN/m²", "pressure", 500),
        ("2min", "time", 120),
    ],
)
def test_parse_quantity_accepts_common_spellings(text, dimension, expected):
    assert parse_quantity(text, dimension) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "dimension", "message"),
    [
        ("2", "length", "needs a unit"),
        ("1,500 mm", "length", "ambiguous"),
        ("2 kg", "length", "not a unit of length"),
        ("1 MN", "force", "not a unit of force"),
        ("nan mm", "length", "not a length"),
    ],
)
def test_parse_quantity_names_the_error_in_invalid_text(text, dimension, message):
    with pytest.raises(InputError, match=message):
        parse_quantity(text, dimension)
