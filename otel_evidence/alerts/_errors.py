"""How a target tells its queue that an attempt failed."""


class DeliveryError(Exception):
    """One attempt failed. The message is fit for a log: it holds neither the URL nor the endpoint's reply."""

    def __init__(self, reason: str, *, retry: bool, retry_after_s: float = 0.0, status: int | None = None) -> None:
        super().__init__(reason)
        self.retry = retry
        self.retry_after_s = retry_after_s
        #: The HTTP status, if the endpoint answered.
        self.status = status
