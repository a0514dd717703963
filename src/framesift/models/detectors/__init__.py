"""Object detectors: one file a kind, and one line in the table of `loading`."""
