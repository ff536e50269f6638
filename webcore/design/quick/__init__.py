"""Designs from a few large gradient steps: the quick search and `propose_design`."""
