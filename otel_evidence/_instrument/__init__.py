"""User code becomes spans."""
