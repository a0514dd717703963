"""Sampling that sees each frame once: live, replayed and federated."""
