"""A run becomes a published verdict."""
