"""Prometheus Alertmanager's API, version 2."""

import re
import time
from collections.abc import Mapping

from otel_evidence._model import Verdict
from otel_evidence.alerts._http import Endpoint, encode
from otel_evidence.alerts._message import MAX_NAME_CHARS, Message, defuse, lead_finding, short

API_PATH = "/api/v2/alerts"
#: Longer than the time for which repeats are held, so that a fault that goes on stays one firing alert.
FIRING_S = 15 * 60

# "team_name"; not "team.name", for which Alertmanager answers 400.
_LABEL_NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_]{0,127}")


class Alertmanager:
    """Fires the alert `UnsupportedAnswer`. `labels` are added to it, for your routes to match.

    >>> Alertmanager("http://localhost:9093", labels={"team": "support", "severity": "page"})
    <Alertmanager to localhost:9093>
    """

    def __init__(
        self, url: str, *, labels: Mapping[str, str] | None = None, headers: Mapping[str, str] | None = None
    ) -> None:
        base, mark, query = url.strip().partition("?")
        self._endpoint = Endpoint(base.rstrip("/").removesuffix(API_PATH) + API_PATH + mark + query, headers)
        self._labels = {name: str(value) for name, value in (labels or {}).items()}
        for name in self._labels:
            if not _LABEL_NAME.fullmatch(name):
                raise ValueError(f"the Alertmanager label {name!r} may hold only letters, digits and underscores")

    def __call__(self, verdict: Verdict) -> None:
        message = Message.of(verdict).with_texts(defuse)
        finding = lead_finding(verdict)
        # Labels are an alert's identity, so they name the fault and nothing of this one run.
        fault = {
            "service": verdict.service,
            "agent": verdict.agent,
            "finding": finding.code.value if finding else None,
            "source": finding.source if finding else None,
        }
        annotations = {
            "summary": message.title,
            "description": message.body(),
            "claim": message.claim,
            "quote": message.quote,
            "call_id": message.call_id,
            "trace_id": verdict.trace_id,
            "link": message.link,
            "repeats": str(verdict.repeats),
        }
        alert = {
            "labels": {
                "alertname": f"{verdict.status.capitalize()}Answer",
                "severity": "warning",
                **{name: defuse(short(value, MAX_NAME_CHARS)) for name, value in fault.items() if value},
                **self._labels,
            },
            "annotations": {name: text for name, text in annotations.items() if text},
            "startsAt": _timestamp(0),
            "endsAt": _timestamp(FIRING_S),
        }
        # Alertmanager refuses the whole alert for a generatorURL that is not a URL.
        if message.link.startswith(("http://", "https://")):
            alert["generatorURL"] = message.link
        self._endpoint.post(encode([alert]))

    def __repr__(self) -> str:
        return f"<Alertmanager to {self._endpoint.host}>"


def _timestamp(from_now_s: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + from_now_s))
