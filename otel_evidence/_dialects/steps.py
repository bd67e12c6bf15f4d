"""A step is a span seen through its dialects. Its content is parsed when first asked for, and once."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields
from enum import Enum
from functools import lru_cache
from typing import Any

from otel_evidence._dialects.conventions.adk import ADK
from otel_evidence._dialects.conventions.dialect import Dialect, Gathered, Place, Role
from otel_evidence._dialects.conventions.genai import GENAI
from otel_evidence._dialects.conventions.openllmetry import OPENLLMETRY
from otel_evidence._dialects.conventions.own import OWN
from otel_evidence._dialects.conventions.vercel import VERCEL
from otel_evidence._dialects.limits import LengthLimit
from otel_evidence._dialects.markup import without_markup
from otel_evidence._dialects.messages import MAX_PARTS, read_messages
from otel_evidence._dialects.parts import Part, Says
from otel_evidence._dialects.payloads import (
    LISTS,
    as_text,
    decode,
    first,
    is_cut_json,
    is_placeholder,
    is_too_large,
    says_it_is_cut,
    strings_in,
)
from otel_evidence._model import Event, Kind, Span, lazy

#: Instrumentations whose switch is not their convention's, by the start of their scope's name.
SWITCHES = {
    "pydantic-ai": "set include_content=True in Pydantic AI's InstrumentationSettings",
    "strands": "remove gen_ai_unredacted_attributes from OTEL_SEMCONV_STABILITY_OPT_IN",
    "gen_ai": VERCEL.switch,
    "agent_framework": "set ENABLE_SENSITIVE_DATA=true",
    "semantic_kernel": "set SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE=true",
    "org.springframework": "Spring AI puts no messages on its spans, so add an ObservationFilter that does",
    "autogen": "AutoGen records none itself, so add openinference-instrumentation-autogen-agentchat",
    "opentelemetry.instrumentation.openai_v2": (
        "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true and send the log records along with the spans"
    ),
    "opentelemetry.instrumentation.genai": GENAI.switch,
    "opentelemetry.instrumentation.google_genai": GENAI.switch,
    "opentelemetry.instrumentation.botocore": GENAI.switch,
    "opentelemetry.instrumentation.": OPENLLMETRY.switch,
}
_USUAL_COUNT_LIMITS = (128, 256, 512, 1000, 1024)
#: Jaeger adds a few tags of its own.
_ADDED_TAGS = 10
# The kinds of part in a raw request: "type": "search_result".
_PART_TYPE = re.compile(r'"type": ?"([\w.-]{1,40})"')
# A parameter that may point at what the provider holds.
_REFERENCE = re.compile(r'"(?:conversation|previous_\w{1,20}|cached_?[cC]ontent)": ?["{]|"prompt": ?\{')
# The kinds that a tracer's list of messages holds, with the types of tool schemas and of LangChain's messages.
_PLAIN_TYPES = frozenset(
    {"text", "input_text", "output_text", "message", "function", "function_call", "function_call_output", "tool_use"}
    | {"tool_result", "tool_call", "reasoning", "thinking", "ephemeral", "json_schema", "json_object", "auto"}
    | {"object", "array", "string", "number", "integer", "boolean", "null"}
    | {"constructor", "human", "ai", "tool", "system"}
)


class Loss(Enum):
    """Why content is missing or incomplete, as the phrase of a gap."""

    HIDDEN = "the trace does not record the agent's messages and tool results; {switch}"
    CUT = "a length limit cut an attribute short; raise or unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"
    DROPPED = "a span's limits dropped messages; raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT and OTEL_SPAN_EVENT_COUNT_LIMIT"
    MALFORMED = "an attribute that should hold messages or documents is malformed"
    OVERSIZE = "a span has so many characters, messages or documents that they are too many to read"


@dataclass(slots=True)
class Transcript:
    parts: list[Part]
    loss: Loss | None


class Step:
    def __init__(self, span: Span, role: Role, dialects: tuple[Dialect, ...], limit: LengthLimit) -> None:
        self.span = span
        self.role = role
        self.dialects = dialects
        self.own = dialects[0] is OWN
        #: The nearest step above this one.
        self.parent: Step | None = None
        self._limit = limit
        self._places = _places(dialects)

    def values(self, field: str) -> Iterator[Any]:
        """What the span has in the places that a field of `Dialect` lists."""
        span = self.span
        for place in self._places[field]:
            if (value := span.attributes.get(place) if isinstance(place, str) else place(span)) is not None:
                yield value

    def value(self, field: str) -> Any:
        """The first of the `values`, without the cost of a generator."""
        span = self.span
        for place in self._places[field]:
            if (value := span.attributes.get(place) if isinstance(place, str) else place(span)) is not None:
                return value
        return None

    def label(self, field: str) -> str | None:
        return as_text(self.value(field)) or None

    def observation(self, **about: Any) -> Event:
        return Event(Kind.OBSERVATION, time_ns=self.span.end_ns, span_id=self.span.span_id, **about)

    def is_cut(self, value: Any) -> bool:
        """The SDK's limit cuts each string within a structured value."""
        if isinstance(value, str):
            return self._limit.cuts(value, self.span) or says_it_is_cut(value)
        return any(map(self.is_cut, strings_in(value)))

    @property
    def traces_any_function(self) -> bool:
        return self.dialects[0].traces_any_function

    @property
    def may_have_dropped(self) -> bool:
        """Whether the sender's limit on the count of attributes or events was met, or seems to have been."""
        span = self.span
        if span.dropped is not None:
            return span.dropped > 0
        counts = (len(span.attributes), len(span.events))
        is_full = any(0 <= count - limit <= _ADDED_TAGS for count in counts for limit in _USUAL_COUNT_LIMITS)
        return is_full or any(dialect.seems_shortened(span) for dialect in self.dialects)

    def gap(self, loss: Loss) -> str:
        if ADK in self.dialects:
            switch = ADK.switch
        elif self.dialects[0] not in (GENAI, OPENLLMETRY, VERCEL):
            switch = self.dialects[0].switch
        else:
            known = (switch for scope, switch in SWITCHES.items() if self.span.scope.startswith(scope))
            switch = next(known, (OPENLLMETRY if OPENLLMETRY in self.dialects else self.dialects[0]).switch)
        return loss.value.format(switch=switch)

    @lazy
    def inputs(self) -> Transcript:
        return self._from_request() or self._transcript("inputs", "given", Says.USER)

    @lazy
    def outputs(self) -> Transcript:
        return self._transcript("outputs", "returned", Says.ASSISTANT)

    def input_looks_sound(self) -> bool:
        """A glance at the ends of the input attribute, for a model call that is otherwise not worth parsing."""
        value = first(self.span.attributes, tuple(key for key in self._places["inputs"] if isinstance(key, str)))
        if isinstance(value, str):
            return value.startswith('[{"') and value.endswith("}]") and '"role"' in value
        return value is None or (isinstance(value, LISTS) and all(isinstance(item, dict) for item in value))

    def system(self) -> Transcript:
        """Instructions that are recorded apart from the messages."""
        if (value := self.value("system")) is None:
            return Transcript([], None)
        listed = decode(value)
        if isinstance(listed, str) and is_cut_json(listed):
            return Transcript([], Loss.CUT)
        parts = read_messages({"role": "system", "parts": listed if isinstance(listed, LISTS) else value}, Says.SYSTEM)
        return Transcript(without_markup(parts), Loss.CUT if self.is_cut(value) else _hidden(parts))

    def _has_choices(self) -> bool:
        """Whether the replies are alternatives, of which we take the first for the one that the user saw."""
        parameters = decode(self.value("parameters"))
        count = self.value("choices") or (parameters.get("n") if isinstance(parameters, dict) else None)
        return isinstance(count, int) and count > 1

    def _from_request(self) -> Transcript | None:
        """The raw request, if it has something that a tracer leaves out of its list of messages."""
        raw = self.value("given") if self.role is Role.MODEL else None
        if not isinstance(raw, str) or (
            _PLAIN_TYPES.issuperset(_PART_TYPE.findall(raw)) and not _REFERENCE.search(raw)
        ):
            return None
        found = self._parse(raw, Says.USER, typed=False)
        return found if found.loss is None and any(part.says is Says.USER for part in found.parts) else None

    def _transcript(self, field: str, fallback: str, speaker: Says) -> Transcript:
        read = []
        for value in self.values(field):
            read.append(found := self._parse(value, speaker, typed=True))
            if found.loss is None:
                return found
        # Plain text is a whole prompt or reply only if there are no messages that it could be a summary of.
        is_hidden_in_part = bool(read) and not self.span.dropped
        for value in self.values(fallback) if self.role is Role.MODEL else ():
            if not is_hidden_in_part or decode(value) is not value:
                read.append(found := self._parse(value, speaker, typed=False))
                if found.loss is None:
                    return found
        for found in read:
            if found.parts or found.loss is not Loss.HIDDEN:
                return found
        return Transcript([], Loss.DROPPED if self.span.dropped and not read else Loss.HIDDEN)

    def _parse(self, value: Any, speaker: Says, *, typed: bool) -> Transcript:
        found = decode(value)
        if isinstance(found, str):
            if is_placeholder(found):
                return Transcript([], Loss.HIDDEN)
            if is_too_large(found):
                return Transcript([], Loss.OVERSIZE)
            if self.is_cut(value) or is_cut_json(found):
                return Transcript([], Loss.CUT)
            if typed:
                return Transcript([], Loss.MALFORMED)
            found = {"content": found.removeprefix("assistant: ")}
        if speaker is Says.ASSISTANT and isinstance(found, LISTS) and len(found) > 1 and self._has_choices():
            found = found[:1]
        parts = read_messages(found, speaker)
        if not parts and not typed and speaker is Says.ASSISTANT and self.traces_any_function and _is_record(found):
            parts = [Part(speaker, as_text(found))]  # a structured reply, with no message around it
        # A limit on length cuts each text of a list or a structure, but JSON text only as a whole.
        is_gathered = isinstance(value, Gathered)
        check = self.is_cut if is_gathered else says_it_is_cut
        is_cut = not (is_gathered or isinstance(value, str)) and self.is_cut(value)
        for part in parts:
            is_cut = is_cut or (bool(part.text) and check(part.text or ""))
        parts = without_markup(parts)
        if is_gathered and (self.may_have_dropped if speaker is Says.USER else self.span.dropped):
            return Transcript(parts, Loss.DROPPED)
        if not parts and not (typed and _has_messages(found)):
            return Transcript([], Loss.MALFORMED if typed and found not in ([], {}, ()) else Loss.HIDDEN)
        return Transcript(parts, Loss.OVERSIZE if len(parts) >= MAX_PARTS else Loss.CUT if is_cut else _hidden(parts))


@lru_cache(maxsize=256)
def _places(dialects: tuple[Dialect, ...]) -> dict[str, tuple[Place, ...]]:
    listing = (field.name for field in fields(Dialect) if field.default == ())
    return {name: tuple(place for dialect in dialects for place in getattr(dialect, name)) for name in listing}


def _hidden(parts: list[Part]) -> Loss | None:
    for part in parts:
        if part.text is None and not part.gap and part.says is not Says.CALL:  # a call may well have no arguments
            return Loss.HIDDEN
    return None


def _is_record(found: Any) -> bool:
    return isinstance(found, dict) and bool(found) and found.keys().isdisjoint(("role", "choices", "output", "content"))


def _has_messages(found: Any) -> bool:
    """Whether these are messages that say nothing, as opposed to something other than messages."""
    return isinstance(found, list) and bool(found) and all(isinstance(item, dict) and "role" in item for item in found)
