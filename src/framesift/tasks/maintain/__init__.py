"""Inspect a store, verify it, compact it, and forget sources."""
