"""What a convention has to say about itself: which spans are which, and where their content is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from otel_evidence._model import Span
from otel_evidence._model.choices import Choice


class Role(Choice):
    AGENT = "agent"
    #: A workflow or graph. It bounds a run as an agent does, but only if a model was called inside it.
    CHAIN = "chain"
    MODEL = "model"
    TOOL = "tool"
    RETRIEVAL = "retrieval"
    #: A guardrail or evaluator. What models say below it is not for the user.
    GUARDRAIL = "guardrail"
    #: A goal, observation, final or stop in our own attributes.
    EVENT = "event"


#: An attribute's key, or a function that gathers the value and returns None if there is none.
Place = str | Callable[[Span], Any]


@dataclass(frozen=True, slots=True, eq=False)
class Dialect:
    """Each tuple lists the places to look, the best first. A span may speak several dialects at once."""

    name: str
    #: A span that has none of these attributes does not speak this dialect.
    marks: frozenset[str]
    role: Callable[[Span], Role | None]
    #: How to turn content capture on.
    switch: str

    # Quirks in where a run ends. They are asked of every span, marked or not.
    #: The role of an open span whose attributes are written only when it ends.
    role_while_open: Callable[[Span], Role | None] = lambda span: None
    #: Whether a span looks like a whole agent, although the framework always puts it below another of the same run.
    is_inner_step: Callable[[Span], bool] = lambda span: False
    #: Whether an agent below a tool has its steps beside it instead of below it.
    has_steps_beside: Callable[[Span], bool] = lambda span: False

    #: Whether any function may be traced as a chain, a tool's or a model's too.
    traces_any_function: bool = False
    #: Whether a span lacks what it would have unless attributes were dropped, for formats that do not count them.
    seems_shortened: Callable[[Span], bool] = lambda span: False

    #: Attributes that name the session, beside the two standard ones.
    session: tuple[str, ...] = ()
    agent: tuple[Place, ...] = ()
    model: tuple[Place, ...] = ()
    system: tuple[Place, ...] = ()
    #: Chat messages.
    inputs: tuple[Place, ...] = ()
    outputs: tuple[Place, ...] = ()
    #: An agent's answer, as text or JSON.
    answer: tuple[Place, ...] = ()
    #: Whatever a function took and returned, which may be messages, text or a framework's inner state.
    given: tuple[Place, ...] = ()
    returned: tuple[Place, ...] = ()
    #: How many alternative replies were asked for.
    choices: tuple[Place, ...] = ()
    finish: tuple[Place, ...] = ()
    #: Set when the provider keeps the earlier turns, so that the span does not have them.
    continues: tuple[Place, ...] = ()
    #: Set when the span would not show that it does.
    may_continue: tuple[Place, ...] = ()
    #: The request's other parameters, as JSON.
    parameters: tuple[Place, ...] = ()
    tool: tuple[Place, ...] = ()
    call_id: tuple[Place, ...] = ()
    arguments: tuple[Place, ...] = ()
    result: tuple[Place, ...] = ()
    failure: tuple[Place, ...] = ()
    documents: tuple[Place, ...] = ()


class Gathered(list[Any]):
    """A list put together from many attributes or events, so that a span's count limit may have shortened it."""


_MAX_KEY_PARTS, _MAX_KEY_CHARS = 12, 200
# Key parts that only name the type of a list's items.
_ITEM_NAMES = frozenset({"message", "message_content", "tool_call", "document"})


def flattened(prefix: str) -> Callable[[Span], Gathered | None]:
    """The place of a list that is spread over attributes such as `prefix.0.message.role`."""
    prefix += "."

    def gather(span: Span) -> Gathered | None:
        tree: dict[str | int, Any] = {}
        for key, value in span.attributes.items():
            if key.startswith(prefix):
                path, last = _path(key[len(prefix) :][:_MAX_KEY_CHARS])
                branch = tree
                for part in path:
                    branch = branch.setdefault(part, {})
                    if not isinstance(branch, dict):
                        break
                else:
                    branch[last] = value
        return Gathered(_items(tree, 0)) or None if tree else None

    return gather


@lru_cache(maxsize=4096)
def _path(key: str) -> tuple[list[str | int], str | int]:
    """The branches that lead to a value, and its own name. A place in a list is a number."""
    *path, last = (int(part) if part.isdecimal() else part for part in key.split(".", _MAX_KEY_PARTS))
    return [part for part in path if part not in _ITEM_NAMES], last


def _items(tree: Mapping[Any, Any], depth: int) -> list[Any]:
    return [_with_lists(tree[key], depth + 1) for key in sorted([key for key in tree if type(key) is int])]


def _with_lists(value: Any, depth: int) -> Any:
    if type(value) is not dict or not value or depth > _MAX_KEY_PARTS:
        return value
    if str not in map(type, value):
        return _items(value, depth)
    return {key: _with_lists(item, depth + 1) if type(item) is dict else item for key, item in value.items()}
