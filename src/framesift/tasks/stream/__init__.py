"""Sampling that sees each frame once, live or replayed."""
