"""The JSON webhook."""

from collections.abc import Mapping

from otel_evidence._model import Verdict
from otel_evidence.alerts._http import Endpoint, encode
from otel_evidence.alerts._message import Message, short

# Express refuses a body over 100 KiB by default, the lowest limit among common receivers.
MAX_BODY_BYTES = 100_000


class Webhook:
    """Posts `Verdict.to_dict()` as JSON, with the claim, quote, source and call at its top level.

    >>> Webhook("https://example.com/hooks/secret", headers={"Authorization": "Bearer abc"})
    <Webhook to example.com>
    """

    def __init__(self, url: str, *, headers: Mapping[str, str] | None = None) -> None:
        self._endpoint = Endpoint(url, headers)

    def __call__(self, verdict: Verdict) -> None:
        message = Message.of(verdict)
        payload = verdict.to_dict() | {
            "title": message.title,
            "explanation": message.reason,
            "claim": message.claim or None,
            "quote": message.quote or None,
            "source": message.source or None,
            "call_id": message.call_id or None,
            "truncated": False,
        }
        body = encode(payload)
        if len(body) > MAX_BODY_BYTES:
            brief = {key: _brief(value) for key, value in payload.items()}
            body = encode(brief | {"link": verdict.link, "truncated": True})
        self._endpoint.post(body)

    def __repr__(self) -> str:
        return f"<Webhook to {self._endpoint.host}>"


def _brief(value: object) -> object:
    """The same type of value, with bounded size."""
    if isinstance(value, str):
        return short(value)
    if isinstance(value, dict):
        return {key: _brief(item) for key, item in value.items()}
    return [] if isinstance(value, list) else value
