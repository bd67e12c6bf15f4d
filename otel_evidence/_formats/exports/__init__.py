"""Spans as other tracers and their consoles write them, one file for each producer."""
