"""The detectors. Each is a function from a `Case` to signals."""
