"""Thread materials: stress-strain curves, and the built-in registry."""

from webcore.materials.material import Material
from webcore.materials.registry import BUILTIN_MATERIALS, DEFAULT_DIAMETER, DRAGLINE, get_material

__all__ = ["BUILTIN_MATERIALS", "DEFAULT_DIAMETER", "DRAGLINE", "Material", "get_material"]
