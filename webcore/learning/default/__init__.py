"""The default predictor: a coarse simulation of the stretch test, corrected by a small graph network."""
