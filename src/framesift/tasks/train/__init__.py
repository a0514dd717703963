"""Fit, test and store a model."""
