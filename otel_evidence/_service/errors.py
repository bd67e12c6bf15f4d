"""The error that stops the service."""


class ServiceError(Exception):
    """A worker cannot go on. It has committed nothing that it did not deliver."""
