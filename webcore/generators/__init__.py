"""Seeded functions that generate or edit a web."""
