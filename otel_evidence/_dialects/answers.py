"""Finds what the user saw among all that a framework's agents, chains and models said."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from otel_evidence._dialects.conventions.dialect import Role
from otel_evidence._dialects.markup import without_markup, without_thinking
from otel_evidence._dialects.messages import read_messages
from otel_evidence._dialects.parts import Part, Says
from otel_evidence._dialects.payloads import as_text, decode, is_cut_json, is_placeholder, words
from otel_evidence._dialects.results import open_arguments
from otel_evidence._dialects.steps import Loss, Step
from otel_evidence._dialects.structured import ANSWER_KEYS, SURE_ANSWER_KEYS, words_for_user
from otel_evidence._model import Event, Kind

# Tools through which a model hands over its answer, in smolagents, Pydantic AI and Google ADK.
_ANSWER_TOOLS = ("final_answer", "final_result", "set_model_response")
# LangChain and Strands name that tool after the user's schema, and reply to it in fixed words.
_RECEIPT = re.compile(r"Returning structured response: |Successfully validated \w{1,200} structured output")
# The fields that may hold the answer in what a framework returns.
_STATE_KEYS = ("structured_response", *ANSWER_KEYS, "final_output", "generation", "output", "outputs", "raw", "result")
# How Python prints an object: "StopEvent(result=...", "<generator object ...", "content='...".
_REPR = re.compile(r"[A-Za-z_][\w.]{0,80}(?:\(\s{0,20}\w{1,80}=|\(\)$|=['\"\[])|<[\w.]{1,200}[ >]|\{'|None$")
_MAX_DEPTH = 4
_MAX_MODELS = 8


def is_answer_tool(name: str | None, result: str | None = None) -> bool:
    """Whether a call only hands over the answer, going by the tool's name or the receipt that it returned."""
    return (name or "").startswith(_ANSWER_TOOLS) or bool(result and _RECEIPT.match(result))


def find_answer(
    bounds: Sequence[Step], models: Sequence[Step], tools: Sequence[Step], side_calls: Sequence[Step] = ()
) -> Event | None:
    """The final of a run, from its framework's agents and chains, models and tools, each in the order they ended."""
    found = _from_model(models)
    last_start_ns = models[-1].span.start_ns if models else 0
    for tool in reversed(tools):
        if tool.span.end_ns >= last_start_ns and is_answer_tool(tool.label("tool")) and tool.span.error is None:
            found = _handed_over(tool, open_arguments(tool.value("arguments")))
            break
    if bounds and models and found is None and not any(tool.span.end_ns >= last_start_ns for tool in tools):
        found = _from_schema_call(models[-1])
    if bounds:
        # The outermost speaks to the user. Those within it matter only if no model shows the answer.
        head = bounds[-1]
        is_agent = any(step.role is Role.AGENT for step in bounds)
        speakers = [head] if found or not is_agent else bounds[: -_MAX_MODELS - 1 : -1]
        # Without a model call, a chain answers only if it called a tool or could be anyone's function.
        may_answer = is_agent or (not side_calls and (bool(tools) or head.traces_any_function))
        said = filter(None, (_stated(step, models, is_agent, may_answer) for step in speakers))
        stated = next((final for final in said if not is_side_reply(final.text, side_calls)), None)
        if stated is not None and (stated.text is not None or found is None):
            found = stated
        elif head.span.error is not None:
            return None
        elif found is None and not models and not side_calls and is_agent:
            found = _final(head, None, Loss.HIDDEN)
    if found and models and (found.time_ns or 0) < models[-1].span.end_ns:
        # A stream can outlive its agent's span, and Node's clock can put a child's end after its parent's.
        return replace(found, time_ns=models[-1].span.end_ns)
    return found


def returned_text(step: Step) -> str | None:
    """The words in what an agent, chain or function returned."""
    return step.label("answer") or text_of(step.outputs.parts) or _in_state(decode(step.value("returned")), 0)


def is_side_reply(text: str | None, side_calls: Sequence[Step]) -> bool:
    """Whether a text is what one of these calls said, perhaps parsed and written again."""
    replies = (part.text for model in side_calls for part in model.outputs.parts if part.text)
    return bool(text) and any(set(words(text)) <= set(words(reply)) for reply in replies)


def text_of(parts: list[Part]) -> str:
    """The assistant's words after the last thing that anyone else said or did."""
    start = len(parts)
    while start and parts[start - 1].says is Says.ASSISTANT:
        start -= 1
    pieces: list[str] = []
    for part in parts[start:]:
        if part.text:
            # Citations and streaming split a reply in the middle of a sentence.
            goes_on = not pieces or pieces[-1][-1].isspace() or part.text[0] in " \n.,;:!?。，；：！？"
            pieces.append(part.text if goes_on else "\n" + part.text)
    return "".join(pieces).strip()


def same_call(models: Sequence[Step]) -> list[Step]:
    """The spans of the last call, which a wrapper or a second instrumentation may have recorded too."""
    return [model for model in models[: -_MAX_MODELS - 1 : -1] if _overlap(model, models[-1])]


def _from_model(models: Sequence[Step]) -> Event | None:
    if not models:
        return None
    spans = same_call(models)
    model = next((model for model in spans if model.outputs.loss is None), None)
    model = model or next((model for model in spans if model.outputs.loss is not Loss.HIDDEN), spans[0])
    parts, loss = model.outputs.parts, model.outputs.loss
    calls = [part for part in parts if part.says is Says.CALL]
    if handed := next((call for call in calls if is_answer_tool(call.name)), None):
        return replace(_final(model, None), gap=handed.gap) if handed.gap else _handed_over(model, handed.text)
    if len(calls) > sum(part.says is Says.RESULT for part in parts):
        return None
    if loss is None and (text := text_of(parts)):
        return _final(model, text)
    if parts and loss is None:
        gap = parts[-1].gap if parts[-1].says is Says.ASSISTANT else None
        return replace(_final(model, None), gap=gap) if gap else None
    finish = "".join(str(value) for other in spans for value in other.values("finish")).lower()
    if "tool" in finish or "function" in finish or model.span.error is not None:
        return None
    return None if loss is None and model.inputs.loss is None else _final(model, None, loss or Loss.HIDDEN)


def _from_schema_call(model: Step) -> Event | None:
    """A last call that nothing ran is a structured answer, if it is named like a class and has an answer's field."""
    for call in model.outputs.parts[-1:]:
        fields = decode(call.text) if call.says is Says.CALL and (call.name or "")[:1].isupper() else None
        if isinstance(fields, dict) and not fields.keys().isdisjoint(SURE_ANSWER_KEYS):
            return _final(model, call.text)
    return None


def _overlap(model: Step, last: Step) -> bool:
    return model is last or model.span.end_ns > last.span.start_ns + (last.span.end_ns - last.span.start_ns) // 4


def _handed_over(step: Step, arguments: str | None) -> Event:
    if arguments is None:
        return _final(step, None, Loss.HIDDEN)
    return _final(step, None, Loss.CUT) if is_cut_json(arguments) else _final(step, arguments)


def _stated(step: Step, models: Sequence[Step], is_agent: bool, may_answer: bool) -> Event | None:
    """The answer according to an agent's or chain's own span."""
    if (stated := step.value("answer")) is not None:
        text = None if is_placeholder(stated) or step.is_cut(stated) else without_thinking(as_text(stated) or "")
        return _final(step, text, Loss.CUT if step.is_cut(stated) else Loss.HIDDEN)
    if step.outputs.loss is None and (text := text_of(step.outputs.parts)):
        # An agent's output may be its steps' texts run together, of which only the last is the answer.
        last = text_of(models[-1].outputs.parts) if models else ""
        return _final(step, last if last and text.endswith(last) else text)
    returned = step.value("returned")
    state = decode(returned)
    if (state is returned and step.is_cut(returned)) or not (text := _in_state(state, 0)):
        return None
    if not models:
        return _final(step, text) if is_agent or (may_answer and _is_wordy(text)) else None
    # A chain may return anything, so its output counts only if a model said it, or if we cannot tell.
    said = (words_for_user(text_of(model.outputs.parts)) for model in models[-_MAX_MODELS:])
    is_plain = step.role is Role.AGENT and isinstance(state, str)
    if (
        is_plain
        or models[-1].outputs.loss
        or any(words and words in text for words in said)
        or "structured_response" in str(returned)
    ):
        return _final(step, text)
    return None


def _is_wordy(text: str) -> bool:
    """Whether a function's result reads like words for a person, and not like data or a status."""
    return text[0] not in "[{<" and len(words(text)) > 2 and (" " in text or not text.isascii())


def _in_state(value: Any, depth: int) -> str | None:
    """The answer in what an agent or chain returned."""
    if isinstance(value, str):
        if is_placeholder(value) or _REPR.match(value) or is_cut_json(value):
            return None
        return text_of(without_markup([Part(Says.ASSISTANT, value)])) or None
    if not isinstance(value, dict) or depth > _MAX_DEPTH:
        return None
    for key in _STATE_KEYS:
        if held := value.get(key):
            if key == "structured_response" and isinstance(held, dict):
                return as_text(held.get("data", held) if "type" in held else held)
            if text := _in_state(held, depth + 1):
                return text
    messages = value.get("messages")
    parts = read_messages(messages[-1:] if isinstance(messages, list) else value, Says.USER)
    return text_of(without_markup(parts)) or None


def _final(step: Step, text: str | None, loss: Loss = Loss.HIDDEN) -> Event:
    gap = step.gap(loss) if text is None else None
    return Event(Kind.FINAL, text, time_ns=step.span.end_ns, span_id=step.span.span_id, gap=gap)
