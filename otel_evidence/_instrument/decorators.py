"""`agent` and `tool`."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, overload

from otel_evidence._health import kind_and_place, warn_once
from otel_evidence._instrument.actions import ActionRecording
from otel_evidence._instrument.recordings import Recording
from otel_evidence._instrument.runs import RunRecording
from otel_evidence._instrument.wrappers import Begin, wrap
from otel_evidence._instrument.writer import label

F = TypeVar("F", bound="Callable[..., Any] | classmethod[Any, Any, Any]")
Session = str | Callable[..., object] | None


@overload
def agent(function: F, /, *, name: str | None = None, session: Session = None) -> F: ...
@overload
def agent(*, name: str | None = None, session: Session = None) -> Callable[[F], F]: ...
def agent(function: Any = None, /, *, name: str | None = None, session: Session = None) -> Any:
    """Makes each call one run: the argument is the goal and the result is the answer.

    `session` is the name of the argument that identifies a conversation, or a callable that is given the arguments.

    >>> @agent
    ... def support(question: str) -> str:
    ...     return "Which order do you mean?"
    >>> support("Where is it?")
    'Which order do you mean?'
    """
    return _decorate(function, name, "agent", partial(_begin_run, session))


@overload
def tool(function: F, /, *, source: str | None = None) -> F: ...
@overload
def tool(*, source: str | None = None) -> Callable[[F], F]: ...
def tool(function: Any = None, /, *, source: str | None = None) -> Any:
    """Makes each call an action and its result an observation. `source` defaults to the function's name.

    >>> @tool(source="policy")
    ... def lookup(topic: str) -> str:
    ...     return "退款7天"
    >>> lookup("refund")
    '退款7天'
    """
    return _decorate(function, source, "tool", _begin_action)


def _decorate(function: Any, name: str | None, decorator: str, begin: Callable[[Any, str], Begin]) -> Any:
    if function is None:
        return lambda function: _decorate(function, name, decorator, begin)
    if isinstance(function, staticmethod | classmethod):
        return type(function)(_decorate(function.__func__, name, decorator, begin))
    if not callable(function) or isinstance(function, type):
        keyword = "source" if decorator == "tool" else "name"
        raise TypeError(
            f"@{decorator} goes on a function, not {function!r}; to name it, use @{decorator}({keyword}=...)"
        )
    shown = label(name or getattr(getattr(function, "func", function), "__name__", type(function).__name__))
    return wrap(function, begin(function, shown))


def _begin_action(function: Callable[..., Any], source: str) -> Begin:
    name_arguments = _namer(function)

    def begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Recording:
        recording = ActionRecording(source)
        recording.open(lambda: name_arguments(args, kwargs))
        return recording

    return begin


def _begin_run(session: Session, function: Callable[..., Any], name: str) -> Begin:
    name_arguments = _namer(function)
    if isinstance(session, str):
        parameters = inspect.signature(function).parameters
        if session not in parameters and not any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
            raise TypeError(f"session={session!r} must name an argument of {name}; for a fixed id, use ev.run")
    elif session is not None and not callable(session):
        raise TypeError(f"session must be the name of an argument or a callable, not {type(session).__name__}")

    def begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Recording:
        given = name_arguments(args, kwargs)
        try:
            found = given.pop(session, None) if isinstance(session, str) else session and session(*args, **kwargs)
            recording = RunRecording(name, named=True, session=found)
        except Exception as error:
            warn_once(f"the session of {name} could not be read ({kind_and_place(error)})")
            recording = RunRecording(name, named=True)
        recording.open(lambda: given)
        return recording

    return begin


def _namer(function: Callable[..., Any]) -> Callable[[tuple[Any, ...], dict[str, Any]], dict[str, Any]]:
    """Names a call's arguments. `Signature.bind` is slower, and raises on a wrong call before the function can."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    positional = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    rest = next((p.name for p in parameters if p.kind is p.VAR_POSITIONAL), "args")
    defaults = {p.name: p.default for p in parameters if isinstance(p.default, str | int | float)}
    receiver = positional[0] if positional and positional[0] in ("self", "cls") else None

    def name_arguments(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        named = dict(zip(positional, args), **kwargs)  # noqa: B905 (a keyword makes `zip` twice as slow)
        if len(args) > len(positional):
            named[rest] = args[len(positional) :]
        if receiver:
            named.pop(receiver, None)
        for key, value in defaults.items():
            named.setdefault(key, value)
        return named

    return name_arguments
