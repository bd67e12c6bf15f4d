"""Tells the user's own words from the documents pasted beside them."""

import re
from collections.abc import Iterable

from otel_evidence._dialects import own
from otel_evidence._dialects.messages import Says, read_messages
from otel_evidence._dialects.payloads import decode, is_placeholder, open_arguments
from otel_evidence._dialects.steps import Step
from otel_evidence._model import Event, Kind, names

_QUESTION_KEYS = ("task", "question", "query", "input", "message", "prompt", "inputs", "args", "kwargs")
_MAX_REMOVED = 64
_MIN_REMOVED_CHARS = 20
_LONG_CHARS = 1000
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
# "Question: ...", up to the end of its line.
_ASKED = re.compile(
    r"^(?:(?:user )?(?:question|query)|(?:current )?task|(?:用户)?问题) ?[:：] ?(.{1,2000})$", re.I | re.M
)


def read_prompt(
    systems: list[str], users: list[str], known: Iterable[str], *, pasted: bool
) -> tuple[list[str], list[Event]]:
    """The user's words in each turn, and the prompt as evidence.

    `known` texts are cut out of the evidence: results that count already, and words of the user or of a model.
    `pasted` says that documents are in the user's messages, whatever these look like.
    """
    goals, texts = [], list(systems)
    for text in users:
        if pasted or len(text) > _LONG_CHARS or ("\n" in text and _PASTED.search(text)):
            question, text = _split(text)
            texts.append(text)
            text = question or text
        goals.append(text)
    removed = [text for text in known if len(text) >= _MIN_REMOVED_CHARS][-_MAX_REMOVED:] if texts else []
    events = []
    for text in texts:
        for piece in removed:
            text = text.replace(piece, "")
        if text.strip():
            events.append(Event(Kind.OBSERVATION, text, names.PROMPT_SOURCE, inherited=True))
    return goals, events


def _split(text: str) -> tuple[str | None, str]:
    """The question and the rest. A question without a label is the first or last line."""
    if labelled := list(_ASKED.finditer(text)):
        asked = labelled[-1]
        return asked[1], text[: asked.start()] + text[asked.end() :]
    lines = text.strip().split("\n")
    for at in (-1, 0):
        if len(lines) > 1 and len(lines[at]) <= _MAX_QUESTION_CHARS and ("?" in lines[at] or "？" in lines[at]):
            return lines.pop(at), "\n".join(lines)
    return None, text


def question_of(agent: Step) -> str | None:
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


def arguments_of(tool: Step) -> list[str]:
    """The texts that a tool was given. A model wrote them, so they are no evidence in a prompt below the tool."""
    text = own.events_of(tool.span)[0][0].arguments if tool.own else open_arguments(tool.value("arguments"))
    value = decode(text)
    return [item for item in (value.values() if isinstance(value, dict) else [value]) if isinstance(item, str)]
