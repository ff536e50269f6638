"""Text decoding for every text file that users supply."""

from webcore.errors import InputError

# Tables contain too few letters to distinguish more code pages: with all of them, `µm` and `ü` are garbled.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1251", "latin_1"]


def decode_text(data: bytes, name: str) -> str:
    """`name` identifies the file in the error message."""
    from charset_normalizer import from_bytes

    match = from_bytes(data, threshold=1.0, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if match is None or "\0" in str(match):
        raise InputError(f"{name} is not a text file.")
    return str(match)
