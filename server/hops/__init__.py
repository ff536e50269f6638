"""Predict, simulate and generate as Hops components."""
