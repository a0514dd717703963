"""Embedders and heads."""
