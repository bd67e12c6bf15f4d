"""Tells the user's own words from the documents pasted beside them."""

import re

from otel_evidence._dialects.calls import ToolCall
from otel_evidence._dialects.conventions import own
from otel_evidence._dialects.conventions.dialect import Role
from otel_evidence._dialects.groups import Group
from otel_evidence._dialects.history import History
from otel_evidence._dialects.messages import read_messages
from otel_evidence._dialects.parts import Says
from otel_evidence._dialects.payloads import decode, is_placeholder
from otel_evidence._dialects.results import open_arguments
from otel_evidence._dialects.roles import BOUNDS
from otel_evidence._dialects.steps import Loss, Step
from otel_evidence._model import Event, Kind, names
from otel_evidence._text.cues import says

_QUESTION_KEYS = ("task", "question", "query", "input", "message", "prompt", "inputs", "args", "kwargs")
_ONLY_AGENT = "the trace shows the agent but none of its model or tool calls; instrument the model's client too"
_HOSTED_AGENT = "the agent ran on a server whose model and tool calls are not in the trace"
_NO_INPUT = "the trace lacks the model's instructions and earlier turns; instrument the model's client too"
_MAX_REMOVED = 64
_MAX_SEARCHED_CHARS = 10_000_000
_MIN_REMOVED_CHARS = 20
_MIN_PASTED_CHARS = 16
_LONG_CHARS = 1000
_EDGE_CHARS = 1200
_MAX_QUESTION_CHARS = 300
# What introduces pasted text: "Context:", "<document>", "参考资料：", a fence or a rule. Not "in this context I ...".
_PASTED = re.compile(
    r"^[#* ]{0,6}(?:[\w-]{1,20} ){0,6}(?:context|documents?|sources?|passages?|excerpts?|references?|articles?|"
    r"knowledge(?: base)?|search results|information|text)(?: [\w-]{1,20}){0,6}[* ]{0,3}[:：]"
    r"|^#{1,4} (?:context|documents?|sources?)\b"
    r"|<(?:context|documents?|doc|sources?|passages?|references|search_results?)[ >]"
    r"|(?:资料|文档|上下文|知识库|已知信息|检索结果|参考内容|参考信息)[^\n:：]{0,12}[:：】]|^(?:```|\"\"\"|-{3,80}$)",
    re.IGNORECASE | re.MULTILINE,
)
# Someone speaking for themselves: "I heard", "my order", "听说". Not "us" within "customers".
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|me)\b|我(?!们)|听说")
# "Question: ..." at the start of a line or sentence, up to the end of the line.
_ASKED = re.compile(
    r"(?:^|(?<=[.。] )|(?<=。))(?:(?:user )?(?:question|query)|(?:current )?task|(?:用户)?问题) ?[:：] ?(.{1,2000})$",
    re.I | re.M,
)


def read_prompt(
    group: Group, head: Step | None, history: History, calls: list[ToolCall], events: list[Event], said: list[str]
) -> tuple[list[Event], list[str]]:
    """The goals that `events` lack, the prompt as observations, and the gaps that a hidden prompt leaves.

    `head` is the framework's outermost agent or chain, and `said` what models said earlier in the run.
    """
    stated = [event.text for event in events if event.kind is Kind.GOAL and event.text]
    # A retriever that lists no text, or a tool that has a model read for it, puts its documents in the prompt.
    unread = [c.steps[0] for c in calls if c.steps and c.steps[0].role is Role.RETRIEVAL and not (c.text or c.failed)]
    is_pasted = bool(unread) or (group.tool is not None and not group.bounded)
    goals, texts = [], list(history.systems)
    for text in history.users:
        question, pasted = split_pasted(text, has_calls=bool(calls), is_pasted=is_pasted)
        texts += [] if pasted is None else [pasted]
        goals.append(question)

    asked = stated
    if head and not stated and (history.hidden or not goals or len(texts) > len(history.systems)):
        asked = list(filter(None, [_question_of(head)]))
    if stated:
        earlier, found = [goal for goal in goals if not any(text in goal or goal in text for text in stated)], []
    else:
        *earlier, goal = goals or asked or [""]
        start_ns = min([group.head.start_ns] + [step.span.start_ns for step in group.steps])
        found = [Event(Kind.GOAL, goal, time_ns=start_ns)] if goal else []
    found += [Event(Kind.GOAL, text, inherited=True) for text in earlier]
    results = [result.text for call in calls for result in call.results if result.text]
    # A long question is itself the pasted text.
    not_evidence = [*results, *said, *(text for text in asked if len(text) <= _MAX_QUESTION_CHARS and "\n" not in text)]
    found += _observations(texts, [*not_evidence, *(_arguments_of(group.tool) if group.tool else ())])

    gaps = [] if history.users else [step.gap(Loss.HIDDEN) for step in unread]
    has_results = any(call.text or call.failed for call in calls)
    if history.hidden and asked and has_results:
        # Whoever records calls with our decorators records all the evidence.
        if not (all(call.action for call in calls) or _passes_over_failure(calls, events)):
            history.unread.append(_NO_INPUT)
    elif history.hidden:
        hidden = history.hidden.gap(history.hidden.inputs.loss or Loss.HIDDEN)
        (history.unread if has_results else gaps).append(hidden)
    found += map(unread_prompt, history.unread)
    if head and all(step.role in BOUNDS for step in group.steps):
        if "server.address" in head.span.attributes:
            gaps.append(_HOSTED_AGENT)
        elif head.outputs.loss and head.value("answer") is None:
            gaps.append(_ONLY_AGENT)
    return found, gaps


def _passes_over_failure(calls: list[ToolCall], events: list[Event]) -> bool:
    """A model whose every call failed lacked what it asked for, so no prompt excuses answering as if it had it."""
    answers = " ".join(event.text or "" for event in events if event.kind is Kind.FINAL)
    return all(call.failed for call in calls) and not says("failure", answers.lower())


def unread_prompt(gap: str) -> Event:
    """A gap in the prompt alone. Unlike one in the whole run, it does not excuse contradicting a tool's result."""
    return Event(Kind.OBSERVATION, source=names.PROMPT_SOURCE, gap=gap, inherited=True)


def split_pasted(text: str, *, has_calls: bool, is_pasted: bool = False) -> tuple[str, str | None]:
    """A user's message as the question, and the documents pasted beside it if there are any."""
    if not (is_pasted or _looks_pasted(text, has_calls=has_calls)):
        return text, None
    question, pasted = _split(text)
    return question or text, pasted


def before_pasted(text: str) -> str:
    return text[: heading.start()] if (heading := _PASTED.search(text)) else text


def has_labelled_question(text: str) -> bool:
    return _ASKED.search(text) is not None


def _looks_pasted(text: str, *, has_calls: bool) -> bool:
    if len(text) > _LONG_CHARS:
        return True
    if "\n" not in text:
        return (":" in text or "：" in text) and bool(_PASTED.search(text) and _ASKED.search(text))
    if _PASTED.search(text):
        return True
    # A model that used no tools can only have been given its facts in the prompt, with or without a heading.
    rest = "" if has_calls else _split(text)[1]
    return len(rest) >= _MIN_PASTED_CHARS and not _FIRST_PERSON.search(rest)


def _observations(texts: list[str], not_evidence: list[str]) -> list[Event]:
    """Cuts out what counts already, such as a retrieved document, and what never counts."""
    pieces = [piece for piece in not_evidence if len(piece) >= _MIN_REMOVED_CHARS][-_MAX_REMOVED:]
    budget = _MAX_SEARCHED_CHARS
    observations = []
    for text in texts:
        for piece in reversed(pieces):
            if (budget := budget - len(text)) > 0:
                text = text.replace(piece, "")
        if text.strip():
            observations.append(Event(Kind.OBSERVATION, text, names.PROMPT_SOURCE, inherited=True))
    return observations


def _split(text: str) -> tuple[str | None, str]:
    """The question and the rest. A question without a label is the first or last line."""
    edges = [(0, _EDGE_CHARS), (max(0, len(text) - _EDGE_CHARS), len(text))] if ":" in text or "：" in text else []
    if labelled := [match for edge in edges for match in _ASKED.finditer(text, *edge)]:
        asked = labelled[-1]
        return asked[1], text[: asked.start()] + text[asked.end() :]
    stripped = text.strip()
    before, _, last = stripped.rpartition("\n")
    first, _, after = stripped.partition("\n")
    for line, rest in ((last, before), (first, after)):
        if rest and len(line) <= _MAX_QUESTION_CHARS and ("?" in line or "？" in line):
            return line, rest
    return None, text


def _question_of(agent: Step) -> str | None:
    """What an agent's or chain's own span says that it was asked."""
    parts = agent.inputs.parts
    value = None if parts else decode(agent.value("given"))
    for _ in range(3):
        if isinstance(value, dict) and "messages" in value:
            parts, value = read_messages(value, Says.USER), None
        elif isinstance(value, dict):
            value = next(filter(None, map(value.get, _QUESTION_KEYS)), None)
        elif isinstance(value, list):
            value = next((item for item in value if isinstance(item, str)), None)
    if isinstance(value, str) and not is_placeholder(value):
        return value
    return next((part.text for part in reversed(parts) if part.says is Says.USER), None)


def _arguments_of(tool: Step) -> list[str]:
    """The texts that a tool was given. A model wrote them, so they are no evidence in a prompt below the tool."""
    text = own.events_of(tool.span)[0][0].arguments if tool.own else open_arguments(tool.value("arguments"))
    value = decode(text)
    return [item for item in (value.values() if isinstance(value, dict) else [value]) if isinstance(item, str)]
