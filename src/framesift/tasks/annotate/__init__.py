"""Import labels and boxes, take them back, and rename classes."""
