"""Conversion of drawn curves and graphs to clean connectivity."""
