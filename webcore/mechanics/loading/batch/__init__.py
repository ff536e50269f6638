"""Solves sixteen nearby positions of a moving load at once, one in each single-precision SIMD lane."""
