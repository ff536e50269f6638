"""Objectives, constraints and search."""
