"""Chat, mail and paging, through Apprise."""

from otel_evidence._model import Verdict
from otel_evidence.alerts._errors import DeliveryError
from otel_evidence.alerts._message import Message


class Apprise:
    def __init__(self, url: str) -> None:
        import apprise

        self._service = apprise.Apprise(url)

    def __call__(self, verdict: Verdict) -> None:
        message = Message.of(verdict).defused()
        if not self._service.notify(message.body(), message.title):
            raise DeliveryError("the service did not take it", retry=True)
