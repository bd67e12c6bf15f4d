"""The span processor, and the ways to install it."""
