"""Models, what the labels bought, and the report that says so."""
