"""Units of work: a store URL in, a small record out."""
