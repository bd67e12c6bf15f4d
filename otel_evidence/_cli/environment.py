"""Looks for what, in this process's variables and packages, would keep evidence from us."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata

from opentelemetry import trace

from otel_evidence._judging.settings import settings_from

_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_DEFAULT_COUNT_LIMIT = 128
_FULL_SAMPLERS = ("always_on", "otel_evidence")
# Frameworks that trace themselves, and what they need.
_BUILT_IN = {
    "pydantic-ai-slim": "call Agent.instrument_all(); content is on unless include_content=False",
    "strands-agents": "traces itself",
    "google-adk": "traces itself",
    "agent-framework-core": "traces itself once ENABLE_INSTRUMENTATION=true",
    "semantic-kernel": "traces itself",
    "langfuse": "its @observe, model clients and LangChain handler are read",
    "any-agent": "traces itself",
}
# Frameworks that need an instrumentation, and the word that its name has.
_NEEDS = {
    "langchain-core": "langchain",
    "openai-agents": "openai-agents",
    "llama-index-core": "llama-index",
    "smolagents": "smolagents",
    "crewai": "crewai",
    "agno": "agno",
    "dspy": "dspy",
    "autogen-agentchat": "autogen-agentchat",
}
_OPENINFERENCE, _OPENTELEMETRY = "openinference-instrumentation-", "opentelemetry-instrumentation-"
# The OpenTelemetry project's own GenAI packages; OpenLLMetry's share their prefix.
_OFFICIAL_MARKS = ("-genai", "-v2")


@dataclass(frozen=True, slots=True)
class Note:
    subject: str
    text: str
    is_fine: bool = True


def examine_environment() -> Iterator[Note]:
    installed = {str(d.name).lower().replace("_", "-"): d for d in metadata.distributions()}
    yield _provider()
    yield _sampler()
    yield from _limits()
    yield from _instrumentations(installed)
    try:
        settings_from()
    except ValueError as error:
        yield Note("settings", str(error), is_fine=False)


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip().lower()


def _provider() -> Note:
    if _variable("OTEL_SDK_DISABLED") == "true":
        return Note("provider", "the SDK records nothing; unset OTEL_SDK_DISABLED", is_fine=False)
    if "otel_evidence" in _variable("OTEL_PYTHON_DISABLED_INSTRUMENTATIONS"):
        text = (
            "opentelemetry-instrument will not load us; take otel_evidence out of OTEL_PYTHON_DISABLED_INSTRUMENTATIONS"
        )
        return Note("provider", text, is_fine=False)
    provider = trace.get_tracer_provider()
    sdk = f"SDK {metadata.version('opentelemetry-sdk')}"
    if isinstance(provider, trace.ProxyTracerProvider):
        return Note("provider", f"{sdk}; none is set yet, so ev.setup() joins the application's or makes one")
    name = f"{type(provider).__module__}.{type(provider).__name__}"
    if hasattr(provider, "add_span_processor"):
        return Note("provider", f"{sdk}; {name}")
    return Note("provider", f"{name} takes no span processors; set the SDK's TracerProvider instead", is_fine=False)


def _sampler() -> Note:
    name = _variable("OTEL_TRACES_SAMPLER") or "parentbased_always_on"
    switch = "set OTEL_TRACES_SAMPLER=otel_evidence to check every answer"
    if name in _FULL_SAMPLERS:
        return Note("sampler", f"{name} records every run")
    if name == "parentbased_always_on":
        return Note("sampler", f"{name} records every run but those that a caller left unsampled; for those, {switch}")
    text = f"{name} drops runs unseen, unless ev.setup() makes the provider; {switch} and export the same ratio"
    return Note("sampler", text, is_fine=False)


def _limits() -> Iterator[Note]:
    faults = []
    for name in ("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT"):
        if value := _variable(name):
            faults.append(f"values are cut at {value} characters, which makes answers unverifiable; unset {name}")
    for name in ("OTEL_ATTRIBUTE_COUNT_LIMIT", "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "OTEL_SPAN_EVENT_COUNT_LIMIT"):
        if (value := _variable(name)) and not (value.isdecimal() and int(value[:9]) >= _DEFAULT_COUNT_LIMIT):
            faults.append(f"a span keeps only {value}, which drops messages; raise or unset {name}")
    yield from (Note("limits", text, is_fine=False) for text in faults)
    if not faults:
        yield Note("limits", "no value is cut; a long history may need a higher OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT")


def _instrumentations(installed: dict[str, metadata.Distribution]) -> Iterator[Note]:
    found = [
        name for name in sorted(installed) if name in _BUILT_IN or _is_genai_instrumentation(name, installed[name])
    ]
    for name in found:
        fault = _why_content_is_off(name)
        text = fault or _BUILT_IN.get(name, "records content")
        yield Note("instrumentation", f"{name} {installed[name].version}: {text}", is_fine=fault is None)
    for framework, word in _NEEDS.items():
        if framework in installed and not any(word in name.replace("llamaindex", "llama-index") for name in found):
            yield Note("instrumentation", f"nothing traces {framework}; install {_OPENINFERENCE}{word}", is_fine=False)
    if not found:
        yield Note("instrumentation", "none for agents or models; install one, or use @ev.agent and @ev.tool")


def _is_genai_instrumentation(name: str, distribution: metadata.Distribution) -> bool:
    if not name.startswith(_OPENTELEMETRY):
        return name.startswith(_OPENINFERENCE)
    is_openllmetry = any("semantic-conventions-ai" in required for required in distribution.requires or ())
    return is_openllmetry or any(mark in name for mark in _OFFICIAL_MARKS)


def _why_content_is_off(name: str) -> str | None:
    capture = _variable(_CAPTURE)
    if name.startswith(_OPENINFERENCE):
        hiding = [
            key for key in sorted(os.environ) if key.startswith("OPENINFERENCE_HIDE_") and _variable(key) == "true"
        ]
        hiding = [key for key in hiding if ("INPUT" in key or "OUTPUT" in key) and "IMAGES" not in key]
        return f"content is hidden; unset {', '.join(hiding)}" if hiding else None
    if name == "google-adk" and _variable("ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN") == "1":
        return _unless("ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS", default="true")
    if name == f"{_OPENTELEMETRY}openai-v2" and capture == "true":
        return "content is only in log records; send them to otel-evidence serve, or give them to check"
    if name == "google-adk" or (name.startswith(_OPENTELEMETRY) and any(mark in name for mark in _OFFICIAL_MARKS)):
        return None if capture.startswith("span_") else f"content is not on the spans; set {_CAPTURE}=SPAN_ONLY"
    if name.startswith(_OPENTELEMETRY):
        return _unless("TRACELOOP_TRACE_CONTENT", default="true")
    if name == "strands-agents" and "gen_ai_unredacted_attributes" in _variable("OTEL_SEMCONV_STABILITY_OPT_IN"):
        return "content is redacted; remove gen_ai_unredacted_attributes from OTEL_SEMCONV_STABILITY_OPT_IN"
    if name == "agent-framework-core":
        return _unless("ENABLE_SENSITIVE_DATA")
    if name == "semantic-kernel":
        return _unless("SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE")
    return None


def _unless(switch: str, default: str = "false") -> str | None:
    return None if (_variable(switch) or default) in ("true", "1") else f"content is off; set {switch}=true"
