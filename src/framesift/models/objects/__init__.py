"""Objects in a frame: their geometry, their features, and a head that learns boxes."""
