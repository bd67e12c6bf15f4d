"""Tells the model calls that serve the application from those that answer the user.

A title, a label, a route or a rewritten query is known by three things: it has the form of one, it brings no figure of
its own, and it does not follow from a tool's result. It then takes one more sign: the instruction sets that task or
lists the reply among its choices, or another call in the run gave a reply in sentences.
"""

import re
from collections.abc import Sequence
from enum import Enum

from otel_evidence._dialects import side_tasks
from otel_evidence._dialects.answers import is_answer_tool, text_of
from otel_evidence._dialects.parts import Part, Says
from otel_evidence._dialects.payloads import numbers
from otel_evidence._dialects.side_tasks import Task
from otel_evidence._dialects.steps import Step
from otel_evidence._dialects.structured import answer_in, fields_of
from otel_evidence._model import lazy

_MAX_CALLS = 16
_MAX_LABEL_WORDS = 12
_MAX_LINES = 8
_MAX_REPLY_CHARS = 1500
_MAX_PROMPT_CHARS = 8000
_QUOTED_CHARS = 60
_MAY_BE_LABEL = "the reply may be a title or a label, not an answer; if it is, use ev.ignore() or the ignore option"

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
# "billing_question" or "SEARCH_WEB". Not "A_123".
_IDENTIFIER = re.compile(r"[A-Za-z]{1,30}(?:_[A-Za-z]{1,30}){1,5}")
_SEPARATOR = r"(?:[,|/、，;；]|\s(?:or|oder|ou|o|of|или|lub|veya|atau|hoặc)\s|或者?|または|还是)"
_QUOTES = r"[\s\"'`*“”«»「」\[\]()]{0,4}"


class _Form(Enum):
    #: A few words that are no sentence, or a short list of such.
    LABEL = "label"
    QUESTIONS = "questions"
    #: Named values, none of them named as an answer.
    FIELDS = "fields"
    SENTENCES = "sentences"
    #: A request for a tool, or nothing that we can read.
    OTHER = "other"


class _Call:
    """A model call. Its input is parsed only if its reply gives cause."""

    def __init__(self, step: Step) -> None:
        self.step = step
        self.reply = _reply_of(step.outputs.parts)
        self.fields = _fields_of(self.reply)
        self.lines = [line.strip() for line in _DECORATION.sub("", self.reply[:_MAX_REPLY_CHARS]).split("\n")]
        self.lines = list(filter(None, self.lines))
        self.form = self._form()

    def _form(self) -> _Form:
        if not self.lines:
            return _Form.OTHER
        if self.fields is not None:
            return _Form.FIELDS
        if len(self.lines) > _MAX_LINES or len(self.reply) > _MAX_REPLY_CHARS:
            return _Form.SENTENCES
        if any(map(_STATEMENT_END.search, self.lines)):
            is_one_word = self.reply.rstrip(".").isidentifier()
            return _Form.LABEL if is_one_word else _Form.SENTENCES
        if all(line.endswith(("?", "？", "؟")) for line in self.lines):
            return _Form.QUESTIONS
        is_short = all(len(_WORD.findall(line)) <= _MAX_LABEL_WORDS for line in self.lines)
        return _Form.LABEL if is_short else _Form.SENTENCES

    @lazy
    def talk(self) -> list[Part]:
        return [part for part in self.step.inputs.parts if part.says not in (Says.SYSTEM, Says.UNREAD)]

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
        last = self.talk[-1:] + self.step.outputs.parts
        return any(part.says is Says.RESULT for part in last)

    def has_own_figure(self, elsewhere: str = "") -> bool:
        texts = self.lines if self.fields is None else [v for v in self.fields.values() if isinstance(v, str)]
        figures = numbers(" ".join(texts))
        return any(figure not in self.said and figure not in elsewhere for figure in figures)

    def shares_words(self) -> float:
        """The share of the reply's words that the conversation has."""
        stems = _stems(self.reply)
        return len(stems & _stems(self.said[-_MAX_PROMPT_CHARS:])) / max(1, len(stems))

    def quotes(self, other: "_Call") -> bool:
        start = other.reply[:_QUOTED_CHARS]
        return start in self.said or start in self.system


def find_side_calls(models: Sequence[Step], calls_ns: Sequence[int], returned: str | None) -> set[Step]:
    """`models` are in order, `calls_ns` are when tools started, and `returned` is what the run's own span gave back."""
    calls = [_Call(model) for model in models[-_MAX_CALLS:]]
    sure = {call for call in calls if _is_side_call(call, has_tools=bool(calls_ns))}
    answers = [call for call in calls if call not in sure and call.form is not _Form.OTHER]
    beside = (
        call
        for call in answers
        if call.reply != returned and any(_is_beside(call, other, calls_ns) for other in answers if other is not call)
    )
    return {call.step for call in (*sure, *beside)}


def label_gap(model: Step) -> str | None:
    """For a run with no tools: the gap to give it if its reply could as well be a title as a terse answer."""
    call = _Call(model)
    return _MAY_BE_LABEL if _restates_in_few_words(call) else None


def is_hidden_by(earlier: Step, last: Step) -> bool:
    """Whether a reply from tool results may be the answer, since the last call neither saw them nor retold it."""
    reply, later = _Call(earlier), _Call(last)
    if reply.form is _Form.OTHER or not reply.follows_results or later.follows_results:
        return False
    result = next((part.text for part in reversed(reply.talk) if part.text), "")[:_QUOTED_CHARS]
    stems = _stems(reply.reply)
    is_retold = numbers(reply.reply) <= numbers(later.reply) and 2 * len(stems & _stems(later.reply)) > len(stems)
    return not is_retold and result not in later.said + later.system


def _is_side_call(call: _Call, *, has_tools: bool) -> bool:
    """Whether a call is one on its own showing."""
    if call.form is _Form.OTHER or (call.form is _Form.SENTENCES and len(call.lines) > 1) or call.follows_results:
        return False
    if call.form is _Form.SENTENCES:
        # A title or a query may end with a full stop, but it is made of the user's words.
        is_restated = len(call.reply) < 200 and call.shares_words() > 0.5 and not call.has_own_figure()
        return is_restated and not call.tasks.isdisjoint((Task.TITLE, Task.QUERY))
    if call.fields is not None and call.fields and all(map(side_tasks.is_label_name, call.fields)):
        return True
    if Task.QUERY in call.tasks or (Task.LABEL in call.tasks and call.reply.replace(".", "").isdecimal()):
        return True
    if call.has_own_figure():
        return False
    if not call.tasks.isdisjoint((Task.TITLE, Task.QUERY if call.form is _Form.QUESTIONS else Task.LABEL)):
        return True
    if call.form is not _Form.LABEL or not call.talk:
        return False
    if call.talk[-1].says is Says.ASSISTANT and _STATEMENT_END.search(call.talk[-1].text or ""):
        return True  # the user has had the answer already
    return not has_tools and (_is_a_choice(call) or (_restates_in_few_words(call) and _is_title_case(call.lines[0])))


def _is_beside(call: _Call, answer: _Call, calls_ns: Sequence[int]) -> bool:
    """Whether a call is one, given that another call in its run replied like an answer."""
    if answer.form is not _Form.SENTENCES and not (answer.follows_results and not call.follows_results):
        return False
    is_later = call.step.span.end_ns >= answer.step.span.end_ns
    if call.form is _Form.SENTENCES:
        return is_later and not call.tasks.isdisjoint((Task.TITLE, Task.SUMMARY)) and call.quotes(answer)
    if not is_later or (call.follows_results and not call.tasks):
        return False
    if any(answer.step.span.end_ns <= start_ns < call.step.span.start_ns for start_ns in calls_ns):
        return False  # the earlier reply was a plan, and this one may rest on what a tool returned since
    is_same_speaker = call.system == answer.system and (bool(call.system) or call.quotes(answer))
    if is_same_speaker and call.talk and not call.talk[-1].is_quoted:
        return bool(call.tasks)  # the next turn of the conversation
    # A rating is a bare number, while "14 days" may be the answer drawn out of a longer reply.
    is_rating = call.reply.replace(".", "").isdecimal() and call.reply not in answer.reply
    is_extracted = bool(numbers(call.reply)) and call.reply.rstrip(".") in answer.reply
    return is_rating or not (is_extracted or call.has_own_figure(answer.reply))


def _is_a_choice(call: _Call) -> bool:
    """Whether the reply is one of the names that the instruction lists."""
    label = call.lines[0].rstrip(".")
    if len(call.lines) > 1 or len(_WORD.findall(label)) > 3 or numbers(label) or side_tasks.is_yes_or_no(label):
        return False
    instruction = "\n".join([call.system, *map(side_tasks.without_questions, call.requests)])[:_MAX_PROMPT_CHARS]
    if _IDENTIFIER.fullmatch(label):
        return bool(instruction.strip())
    name, other = re.escape(label), r"[\w -]{1,30}"
    listed = (
        rf"(?<![a-z]){name}{_QUOTES}{_SEPARATOR}{_QUOTES}{other}{_QUOTES}(?:{_SEPARATOR}|[.。\n]|$)"
        rf"|{_SEPARATOR}{_QUOTES}{name}{_QUOTES}(?:{_SEPARATOR}|[.。\n]|$)"
        rf"|^ {{0,8}}(?:[-*•]|\d\d?[.)]){_QUOTES}{name}{_QUOTES}(?:[:：(–—-]|$)"
        rf"|[\"'`“「]{name}[\"'`”」] ?(?:if|when|for|otherwise)\b"
    )
    return re.search(listed, instruction, re.IGNORECASE | re.MULTILINE) is not None


def _restates_in_few_words(call: _Call) -> bool:
    if call.form is not _Form.LABEL or call.has_own_figure() or len(_WORD.findall(call.reply)) < 2:
        return False
    is_instructed = bool(call.system) or any(mark in text for text in call.requests for mark in ":：\n")
    return is_instructed and len(call.said) < _MAX_REPLY_CHARS and call.shares_words() > 0


def _is_title_case(line: str) -> bool:
    long_words = [word for word in line.split() if len(word) > 3]
    return len(long_words) > 2 and all(word[0].isupper() for word in long_words)


def _reply_of(parts: list[Part]) -> str:
    """The words of a reply, or the arguments of a call that only gives a reply its structure."""
    if parts and parts[-1].says is Says.CALL:
        name = parts[-1].name or ""
        return answer_in(parts[-1].text or "") if is_answer_tool(name) or name[:1].isupper() else ""
    return answer_in(text_of(parts))


def _fields_of(reply: str) -> dict[str, object] | None:
    """The named values of JSON, or of lines such as "Category: billing"."""
    if (fields := fields_of(reply)) is not None:
        return fields
    pairs = [line.strip("*-# ").replace("：", ":").partition(":") for line in reply.split("\n", _MAX_LINES) if line]
    is_labelled = bool(pairs) and all(colon and side_tasks.is_label_name(name) for name, colon, _ in pairs)
    return {name: value for name, _, value in pairs} if is_labelled else None


def _stems(text: str) -> set[str]:
    return {pair or start for pair, start in _STEM.findall(text[:_MAX_PROMPT_CHARS].lower())}
