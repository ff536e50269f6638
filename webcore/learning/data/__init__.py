"""Samples, labels, splits and graph batches."""
