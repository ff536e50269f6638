"""Tributary areas: each point within the web's projected outline goes to the nearest point of a thread."""

from webcore.mechanics.tributary.areas import TributaryAreas, compute_tributary_areas

__all__ = ["TributaryAreas", "compute_tributary_areas"]
