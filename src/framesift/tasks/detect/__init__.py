"""Find the objects in frames, and embed each."""
