"""Simulate labelling to measure what selection saves, and write reports."""
