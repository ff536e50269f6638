"""Compiled solvers, one package per device."""
