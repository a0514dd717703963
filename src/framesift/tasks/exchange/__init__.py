"""The round trip through a labelling tool: exports out, labels in."""
