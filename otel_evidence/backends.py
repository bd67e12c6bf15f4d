"""Sinks that show each verdict on its answer in a tracing back end. Pass them as `sinks`."""

import os
from base64 import b64encode
from collections.abc import Mapping
from uuid import NAMESPACE_OID, uuid5

from opentelemetry.util.re import parse_env_headers

from otel_evidence._model import Verdict
from otel_evidence.alerts._http import Endpoint, encode
from otel_evidence.alerts._message import short

__all__ = ["Langfuse", "Phoenix"]

_NAME = "evidence"


class Langfuse:
    """Gives the answer a categorical score named `evidence`: the status, with the reason as its comment.

    What is not given comes from LANGFUSE_BASE_URL, LANGFUSE_PUBLIC_KEY, LANGFUSE_SECRET_KEY and
    LANGFUSE_TRACING_ENVIRONMENT, as it does for Langfuse's SDK.

    >>> Langfuse("https://langfuse.example.com", public_key="pk-lf-1", secret_key="sk-lf-1")
    <Langfuse at langfuse.example.com>
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        public_key: str | None = None,
        secret_key: str | None = None,
        environment: str | None = None,
    ) -> None:
        url = _setting("Langfuse", "url", url, "LANGFUSE_BASE_URL", "LANGFUSE_HOST")
        public_key = _setting("Langfuse", "public_key", public_key, "LANGFUSE_PUBLIC_KEY")
        secret_key = _setting("Langfuse", "secret_key", secret_key, "LANGFUSE_SECRET_KEY")
        login = b64encode(f"{public_key}:{secret_key}".encode()).decode()
        self._endpoint = Endpoint(f"{url.rstrip('/')}/api/public/scores", {"Authorization": f"Basic {login}"})
        self._environment = environment or os.environ.get("LANGFUSE_TRACING_ENVIRONMENT")

    def __call__(self, verdict: Verdict) -> None:
        if not (verdict.trace_id and (span_id := verdict.span_id)):
            return
        score = {
            # The same id and time replace the score, so a retry or a replay adds no second one.
            "id": str(uuid5(NAMESPACE_OID, f"{verdict.trace_id} {span_id} {verdict.run_id!r}")),
            "timestamp": verdict.time and verdict.time.isoformat(),
            "environment": self._environment,
            "traceId": verdict.trace_id,
            "observationId": span_id,
            "name": _NAME,
            "dataType": "CATEGORICAL",
            "value": verdict.status.value,
            "comment": short(verdict.explanation),
            "metadata": {"risk": verdict.score, **_details(verdict)},
        }
        self._endpoint.post(encode({key: value for key, value in score.items() if value is not None}))

    def __repr__(self) -> str:
        return f"<Langfuse at {self._endpoint.host}>"


class Phoenix:
    """Gives the answer an annotation named `evidence`: the status as its label, the risk as its score, and the reason.

    What is not given comes from PHOENIX_ENDPOINT or PHOENIX_COLLECTOR_ENDPOINT, PHOENIX_API_KEY and
    PHOENIX_CLIENT_HEADERS, as it does for Phoenix's client.

    >>> Phoenix("http://localhost:6006")
    <Phoenix at localhost:6006>
    """

    def __init__(
        self, url: str | None = None, *, api_key: str | None = None, headers: Mapping[str, str] | None = None
    ) -> None:
        url = _setting("Phoenix", "url", url, "PHOENIX_ENDPOINT", "PHOENIX_COLLECTOR_ENDPOINT")
        api_key = api_key or os.environ.get("PHOENIX_API_KEY")
        headers = headers or parse_env_headers(os.environ.get("PHOENIX_CLIENT_HEADERS", ""), liberal=True)
        # Without ?sync=true, Phoenix holds an annotation for ten minutes until its span has arrived.
        self._endpoint = Endpoint(
            f"{url.rstrip('/').removesuffix('/v1/traces')}/v1/span_annotations",
            {**({"Authorization": f"Bearer {api_key}"} if api_key else {}), **headers},
        )

    def __call__(self, verdict: Verdict) -> None:
        if not (verdict.trace_id and (span_id := verdict.span_id)):
            return
        result = {"label": verdict.status.value, "score": verdict.score, "explanation": short(verdict.explanation)}
        annotation = {"span_id": span_id, "name": _NAME, "annotator_kind": "CODE", "result": result}
        self._endpoint.post(encode({"data": [{**annotation, "metadata": _details(verdict)}]}))

    def __repr__(self) -> str:
        return f"<Phoenix at {self._endpoint.host}>"


def _details(verdict: Verdict) -> dict[str, object]:
    codes = list(dict.fromkeys(finding.code.value for finding in verdict.findings))
    return {"run_id": verdict.run_id, "findings": codes, **({"muted": verdict.muted} if verdict.muted else {})}


def _setting(backend: str, argument: str, given: str | None, *variables: str) -> str:
    value = (given or next(filter(None, map(os.environ.get, variables)), "")).strip()
    if not value:
        raise ValueError(f"{backend} needs its {argument}: pass it, or set {variables[0]}")
    return value
