"""Explicit dynamics of a web and a rigid sphere."""
