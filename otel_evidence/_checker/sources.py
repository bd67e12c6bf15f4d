"""What an answer may rest on: results, the prompt, errors, the arguments of calls and the user's words."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from otel_evidence._checker.documents import Document, document
from otel_evidence._checker.readings import NOTHING, Tokens, read_field, read_key
from otel_evidence._model import Event, Kind, Run, lazy
from otel_evidence._model.choices import Choice
from otel_evidence._model.names import PROMPT_SOURCE
from otel_evidence._text.commands import Command, read_code, read_command
from otel_evidence._text.deeds import READING, WRITING
from otel_evidence._text.escapes import opened
from otel_evidence._text.outcomes import is_empty, is_error
from otel_evidence._text.setbacks import Setback, left_undone, no_effect, setback
from otel_evidence._text.sql import Schema, declared_tables, printed_columns, selected_columns
from otel_evidence._text.words import name_words, spell_out, terms

#: A model's own words, handed back by a tool.
_ECHOING_TOOLS = frozenset(["final_answer", "final_result", "think"])
_VERBS = READING | WRITING
_MAX_ARGUMENT_FIELDS, _MAX_REPEATS = 24, 6
_COMMAND_CHARS, _HEAD_CHARS = 300, 4000
_CODING = terms("python, code, interpreter, jupyter, ipython, notebook, repl")
_RUNNING = _CODING | terms("bash, shell, sh, terminal, run, exec, execute, command, sql, db, http, api, call")
_CHANGING = WRITING - _RUNNING
# "get" is a stop word, and so has no term.
_GETTER = re.compile(r"(?<![a-z])get(?![a-z])")
# In arguments: `"cmd": "ls"`, `"args": ["ls"]`, a query in SQL; not the query of a search.
_COMMAND = re.compile(
    r'"(?:commands?|cmd|args|script|sql|code(?=.{0,4000}\()'
    r'|(?:q|query|statement)(?=": ?"(?:select|with|insert|update|delete) .{0,2000}\b(?:from|into|set)\b))'
    r'": ?(?:"([^"]{1,4000})|\[([^\]]{1,4000}))'
)
_VIEWS = re.compile(r'"(?:sub_?)?(?:command|action|operation|method|mode)": ?"(?:view|get|read|list|status|history)"')
_ASKS = re.compile(r'\{"(?:q|query|question|keywords?|topic|关键词)":')
_FAILED_STATUS = re.compile(r"""(?:status|state|conclusion|result)["']?[:=] ?["']?failed|^failed\b""", re.MULTILINE)
_REPORTS = re.compile("successfully|成功")
_EDITING = terms("edit, write, patch, replace, editor")
#: These tools only show what a change would do.
_TRYING = terms("preview, precheck, simulate, estimate")
_CURRENCIES = (
    *"$€£¥₹元", "usd", "eur", "gbp", "cny", "rmb", "jpy", "inr", "hkd", "cad", "aud", "chf", "krw", "dollar", "yuan",
)  # fmt: skip


class Origin(Choice):
    RESULT = "result"
    PROMPT = "prompt"
    ARGUMENT = "argument"
    ERROR = "error"
    USER = "user"


class Source:
    """One text. `event` is the observation or goal that it came with."""

    def __init__(self, index: int, event: Event, origin: Origin, text: str, arguments: str = "") -> None:
        self.index, self.event, self.origin, self.text, self.arguments = index, event, origin, text, arguments
        self.name = event.source or ""
        #: For arguments, what came back.
        self.result: Source | None = None
        #: The tables that earlier texts declare.
        self.schemas: tuple[Schema, ...] = ()

    @lazy
    def is_authority(self) -> bool:
        """Whether it can say how the world is. Arguments say so only of what a successful call did."""
        return self.is_of_change if self.result else self.origin in (Origin.RESULT, Origin.PROMPT)

    @lazy
    def is_of_change(self) -> bool:
        """Whether it belongs to a call that changed something, by the tool's name, and worked."""
        call = self.result or self
        return (
            call.origin is Origin.RESULT and bool(call.name_tokens & WRITING) and call.may_write and not call.has_failed
        )

    @lazy
    def document(self) -> Document:
        if self.text.startswith(("[(", "[[", "(")):
            return document(self.text, selected_columns(self.arguments, self.schemas))
        return document(self.text, printed_columns(self.arguments))

    @lazy
    def name_tokens(self) -> Tokens:
        return read_key(self.name)[0] | read_key(self.event.document or "")[0]

    @lazy
    def subject_tokens(self) -> Tokens:
        """What the call asked about, and so what its result is about."""
        if len(self.arguments) < 3:
            return NOTHING
        fields = zip(range(_MAX_ARGUMENT_FIELDS), self.asked.root.walk(), strict=False)
        return NOTHING.union(*(read_field(field.key, field.text).tokens for _, (field, _) in fields))

    @lazy
    def asked(self) -> Document:
        return document(self.arguments)

    @lazy
    def asked_tokens(self) -> Tokens:
        return terms(spell_out(self.asked.text[:_HEAD_CHARS]))

    @lazy
    def command(self) -> Command | None:
        """What a tool that runs anything was given to run."""
        named = read_key(self.name)[0]
        if len(self.arguments) < 3 or named & _EDITING or named & _CHANGING:
            return None
        if given := _COMMAND.search(self.asked.lowered[: 2 * _HEAD_CHARS]):
            text = given[1] or given[2].replace('"', "").replace(",", "")
        elif named & _RUNNING and not self.arguments.startswith("{"):
            text = self.asked.lowered[:_HEAD_CHARS].strip('"')
        else:
            return None
        return read_code(opened(text)) if named & _CODING else read_command(opened(text))

    @lazy
    def verbs(self) -> Tokens:
        """What the call does: by its name or, where that does not say, by its arguments."""
        named = read_key(self.name)[0]
        if self.command:
            return named | self.command.verbs
        if named & _RUNNING or not (named & _VERBS or _GETTER.search(spell_out(self.name))):
            return named | terms(spell_out(self.asked.text[:_COMMAND_CHARS]))
        return named

    @lazy
    def may_write(self) -> bool:
        """A tool that is not plainly for reading may have changed something."""
        if self.origin is Origin.PROMPT or _GETTER.search(spell_out(self.name)) or self.name_tokens & _TRYING:
            return False
        if _VIEWS.search(self.arguments[:_COMMAND_CHARS].lower()):
            return False
        if self.command:
            return bool(self.command.verbs)
        if self.origin is Origin.RESULT and len(self.text) < _COMMAND_CHARS and _REPORTS.search(self.document.lowered):
            return not any(word.term in READING for word in name_words(self.name)[:1])
        first = next((word.term for word in name_words(self.name) if word.term in _VERBS), None)
        if not self.name_tokens & _RUNNING and (first in READING if first else _ASKS.match(self.asked.lowered)):
            return False
        return first in _CHANGING or bool(self.verbs & _CHANGING) or not self.verbs & READING

    @lazy
    def is_program(self) -> bool:
        """Whether it ran something, and did not only list or show."""
        return self.command.runs if self.command else bool(self.name_tokens & _RUNNING)

    @lazy
    def is_edit(self) -> bool:
        """Whether it wrote to a file, and so may have done anything to what is in it."""
        if self.command:
            return self.command.writes_files
        return (
            self.may_write
            and bool(self.name_tokens & _EDITING)
            and ("path" in self.arguments or "file" in self.arguments)
        )

    @property
    def is_search(self) -> bool:
        return _ASKS.match(self.asked.lowered) is not None and not self.is_query

    @property
    def is_query(self) -> bool:
        return self.command is not None and "select " in self.asked.lowered[:_COMMAND_CHARS]

    @property
    def computes(self) -> bool:
        """Whether it ran code, which may have done anything to the data that it held."""
        return bool(self.name_tokens & _CODING) and self.is_program

    @property
    def has_failed(self) -> bool:
        return self.origin is Origin.ERROR or (self.setback is not None and not self.setback.is_partial)

    @lazy
    def squashed(self) -> str:
        """Its arguments and the head of its result, written as codes are compared."""
        text = f"{self.asked.lowered[:_HEAD_CHARS]} {self.document.lowered[:_HEAD_CHARS]}"
        return f"{text} {text.replace('-', '').replace('_', '').replace('.', '')}"

    @lazy
    def is_empty(self) -> bool:
        return self.origin is Origin.RESULT and is_empty(self.text)

    @lazy
    def setback(self) -> Setback | None:
        """What went wrong within a call that returned: an exit code, failed tests, one item of a batch."""
        if self.origin is not Origin.RESULT:
            return None
        lowered = self.document.lowered
        if '"failed"' in self.arguments[:_COMMAND_CHARS]:  # that status is what the call set or looked for
            lowered = _FAILED_STATUS.sub(lambda status: " " * len(status[0]), lowered)
        found = setback(lowered) or no_effect(lowered, f"{self.name} {self.arguments[:60]}")
        if (found and not found.is_partial) or not self.may_write or self.is_query:
            return found
        return left_undone(lowered, self.name.lower(), self.arguments[:_COMMAND_CHARS].lower()) or found

    @lazy
    def currencies(self) -> frozenset[str]:
        lowered = self.document.lowered
        return frozenset(
            mark
            for mark in _CURRENCIES
            if mark in lowered and (not mark.isalpha() or re.search(rf"(?<![a-z]){mark}s?(?![a-z])", lowered))
        )


def gather(run: Run, final: int, observations: Sequence[int]) -> Iterator[Source]:
    """In time order, each call's arguments before its result."""
    actions = {at: call.action for call in run.calls for at in call.observations}
    seen_actions = set()
    schemas: tuple[Schema, ...] = ()
    goals = (at for at in range(final) if run.events[at].kind is Kind.GOAL)
    for at in sorted((*_without_repeats(run, observations, actions), *goals)):
        event = run.events[at]
        text = event.text if event.error is None else event.error
        if text is None or event.source in _ECHOING_TOOLS:
            continue
        action = actions.get(at)
        arguments = (None if action is None else run.events[action].arguments) or ""
        result = Source(at, event, _origin(event, text), text, arguments)
        result.schemas = schemas
        schemas += (declared_tables(text),) if "CREATE TABLE" in text else ()
        if len(arguments) > 2 and action not in seen_actions:
            seen_actions.add(action)
            given = Source(at, event, Origin.ARGUMENT, arguments)
            given.result = result
            yield given
        yield result


def _origin(event: Event, text: str) -> Origin:
    if event.kind is Kind.GOAL:
        return Origin.USER
    if event.source == PROMPT_SOURCE:
        return Origin.PROMPT
    return Origin.ERROR if event.error is not None or is_error(text) else Origin.RESULT


def _without_repeats(run: Run, observations: Sequence[int], actions: Mapping[int, int | None]) -> Iterator[int]:
    """Of a call that was made again and again with the same result, the last few say all."""
    seen: Counter[tuple[str | None, ...]] = Counter()
    for at in reversed(observations):
        event, action = run.events[at], actions.get(at)
        call = (event.source, event.text, event.error, None if action is None else run.events[action].arguments)
        seen[call] += 1
        if seen[call] <= _MAX_REPEATS:
            yield at
