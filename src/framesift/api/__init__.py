"""The store as users hold it. The commands and flows call this, and it parses their text."""
