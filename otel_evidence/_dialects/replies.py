"""A model call as far as it shows what the call was for: the form of its reply, and what it was told."""

import re
from enum import Enum

from otel_evidence._dialects import side_tasks
from otel_evidence._dialects.answers import is_answer_tool, text_of
from otel_evidence._dialects.parts import NOT_TALK, Part, Says
from otel_evidence._dialects.payloads import numbers
from otel_evidence._dialects.side_tasks import Task
from otel_evidence._dialects.steps import Step
from otel_evidence._dialects.structured import answer_in, fields_of
from otel_evidence._model import lazy

_MAX_LABEL_WORDS = 12
_MAX_LINES = 8
_MAX_REPLY_CHARS = 1500
_MAX_COMPARED_CHARS = 8000
_QUOTED_CHARS = 60

_CJK = "\u3040-\u30ff\u3400-\u9fff"
# A word, or two characters of a script that has no spaces.
_WORD = re.compile(rf"[{_CJK}]{{1,2}}|[\u0e00-\u0e7f]{{1,5}}|[^\s{_CJK}]{{1,60}}")
_STEM = re.compile(rf"(?=([{_CJK}\uac00-\ud7af]{{2}}))|\b([^\W{_CJK}]{{4,5}})")
# The end of a statement. Not the point in "3.5".
_STATEMENT_END = re.compile(r"[.!](?:\s|$)|[。！।]")
# "- ", "2. ", "# " or a quote around a line.
_DECORATION = re.compile(
    r"^\s{0,8}(?:[-*•#]{1,4}|\d{1,2}[.)、])\s{1,4}|^[\"'“«「《*`]{1,3}|[\"'”»」》*`]{1,3}$", re.MULTILINE
)


class Form(Enum):
    #: A few words that are no sentence, or a short list of such.
    LABEL = "label"
    QUESTIONS = "questions"
    #: Named values, none of them named as an answer.
    FIELDS = "fields"
    SENTENCES = "sentences"
    #: A request for a tool, or nothing that we can read.
    OTHER = "other"


class Reply:
    """The call's input is parsed only if its reply gives cause."""

    def __init__(self, step: Step, *, is_structure: bool = False) -> None:
        self.step = step
        self.text = _reply_of(step.outputs.parts, is_structure)
        self.fields: dict[str, object] | None = None
        self.lines: list[str] = []
        if self.text:
            self.fields = _fields_of(self.text)
            self.lines = [*filter(None, map(str.strip, _DECORATION.sub("", self.text[:_MAX_REPLY_CHARS]).split("\n")))]
        self.form = self._form()

    def _form(self) -> Form:
        if not self.lines:
            return Form.OTHER
        if self.fields is not None:
            return Form.FIELDS
        if len(self.lines) > _MAX_LINES or len(self.text) > _MAX_REPLY_CHARS:
            return Form.SENTENCES
        if any(map(_STATEMENT_END.search, self.lines)):
            is_one_word = self.text.rstrip(".").isidentifier()
            return Form.LABEL if is_one_word else Form.SENTENCES
        if all(line.endswith(("?", "？", "؟")) for line in self.lines):
            return Form.QUESTIONS
        is_short = all(len(_WORD.findall(line)) <= _MAX_LABEL_WORDS for line in self.lines)
        return Form.LABEL if is_short else Form.SENTENCES

    @lazy
    def talk(self) -> list[Part]:
        return [part for part in self.step.inputs.parts if part.says not in NOT_TALK]

    @lazy
    def system(self) -> str:
        parts = (*self.step.system().parts, *self.step.inputs.parts)
        return "\n".join(part.text for part in parts if part.says is Says.SYSTEM and part.text)

    @lazy
    def said(self) -> str:
        return "\n".join(part.text for part in self.talk if part.text)

    @lazy
    def requests(self) -> list[str]:
        """The user's messages that may hold an instruction: the last, and the first if a conversation is quoted."""
        users = [part for part in self.talk if part.says is Says.USER and part.text]
        return [part.text or "" for part in ([users[0], users[-1]] if users and users[-1].is_quoted else users[-1:])]

    @lazy
    def tasks(self) -> set[Task]:
        above = (self.step, self.step.parent, self.step.parent and self.step.parent.parent)
        names = [f"{step.span.name} {step.label('agent') or ''}" for step in above if step]
        return side_tasks.tasks_in(self.system, self.requests, names)

    @property
    def follows_results(self) -> bool:
        return Says.RESULT in [part.says for part in self.talk[-1:] + self.step.outputs.parts]

    @property
    def follows_reply(self) -> bool:
        """Whether the input ends with the assistant's whole reply, so that the user has had an answer."""
        last = self.talk[-1] if self.talk else None
        return last is not None and last.says is Says.ASSISTANT and bool(_STATEMENT_END.search(last.text or ""))

    @property
    def word_count(self) -> int:
        return len(_WORD.findall(self.text))

    @property
    def is_one_short_line(self) -> bool:
        return len(self.lines) == 1 and self.word_count <= _MAX_LABEL_WORDS

    @property
    def is_number(self) -> bool:
        return self.text.replace(".", "").isdecimal()

    def has_own_figure(self, elsewhere: str = "") -> bool:
        """Whether it states a figure that is neither in the conversation nor `elsewhere`."""
        texts = self.lines if self.fields is None else [v for v in self.fields.values() if isinstance(v, str)]
        known = f"{self.said} {elsewhere}"
        return any(not re.search(rf"(?<!\d){figure}(?!\d)", known) for figure in numbers(" ".join(texts)))

    def share_in(self, text: str) -> float:
        """The share of its words that a text has."""
        stems = _stems(self.text)
        return len(stems & _stems(text[-_MAX_COMPARED_CHARS:])) / max(1, len(stems))

    def was_shown(self, text: str) -> bool:
        return text[:_QUOTED_CHARS] in self.said or text[:_QUOTED_CHARS] in self.system


def gives_structure(call: Part) -> bool:
    """Whether a call's name says that it only hands over a reply, as that of a class does."""
    return is_answer_tool(call.name) or (call.name or "")[:1].isupper()


def _reply_of(parts: list[Part], is_structure: bool) -> str:
    """The words of a reply, or the arguments of a call that only gives a reply its structure."""
    if parts and parts[-1].says is Says.CALL:
        return answer_in(parts[-1].text or "") if is_structure or gives_structure(parts[-1]) else ""
    return answer_in(text_of(parts))


def _fields_of(reply: str) -> dict[str, object] | None:
    """The named values of JSON, or of lines such as "Category: billing"."""
    if (fields := fields_of(reply)) is not None:
        return fields
    if ":" not in reply and "：" not in reply:
        return None
    pairs = [line.strip("*-# ").replace("：", ":").partition(":") for line in reply.split("\n", _MAX_LINES) if line]
    is_labelled = bool(pairs) and all(colon and side_tasks.is_label_name(name) for name, colon, _ in pairs)
    return {name: value for name, _, value in pairs} if is_labelled else None


def _stems(text: str) -> set[str]:
    return {pair or start for pair, start in _STEM.findall(text[:_MAX_COMPARED_CHARS].lower())}
