"""Sources into a store: find, register, decode and embed them."""
