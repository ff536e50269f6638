"""Data sets, models, training and prediction."""
