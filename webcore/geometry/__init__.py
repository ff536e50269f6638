"""Geometric and graph algorithms on plain arrays."""
