"""Rounds of selection, and the stills of their picks."""
