"""Looking at a store, and looking after it."""
