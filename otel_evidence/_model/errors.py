"""The errors that bad input raises."""


class TraceFormatError(ValueError):
    """Input that cannot be read. The message is one line with the file, the place and the cause."""


class TooLargeError(TraceFormatError):
    """Input that may be sound, but is more than we read in one piece."""
