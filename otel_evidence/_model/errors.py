"""The error that bad input raises."""


class TraceFormatError(ValueError):
    """Input that cannot be read. The message is one line with the file, the place and the cause."""
