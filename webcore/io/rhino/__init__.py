"""Rhino .3dm files and baked lines."""
