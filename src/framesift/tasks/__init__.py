"""The work behind each command: a snapshot and typed values in, a small record out."""
