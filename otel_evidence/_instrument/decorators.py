"""`agent` and `tool`."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, overload

from otel_evidence._instrument.actions import ActionScope
from otel_evidence._instrument.recorder import label
from otel_evidence._instrument.runs import RunScope
from otel_evidence._instrument.scopes import Scope
from otel_evidence._instrument.wrappers import wrap

F = TypeVar("F", bound="Callable[..., Any] | classmethod[Any, Any, Any]")


@overload
def agent(function: F, /, *, name: str | None = None) -> F: ...
@overload
def agent(*, name: str | None = None) -> Callable[[F], F]: ...
def agent(function: Any = None, /, *, name: str | None = None) -> Any:
    """Makes each call one run: the argument is the goal and the result is the answer.

    >>> @agent
    ... def support(question: str) -> str:
    ...     return "Which order do you mean?"
    >>> support("Where is it?")
    'Which order do you mean?'
    """
    return _decorate(function, name, "agent", lambda name: RunScope(name, named=True))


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
    return _decorate(function, source, "tool", ActionScope)


def _decorate(function: Any, name: str | None, decorator: str, new_scope: Callable[[str], Scope]) -> Any:
    if function is None:
        return lambda function: _decorate(function, name, decorator, new_scope)
    if isinstance(function, staticmethod | classmethod):
        return type(function)(_decorate(function.__func__, name, decorator, new_scope))
    if not callable(function) or isinstance(function, type):
        keyword = "source" if decorator == "tool" else "name"
        raise TypeError(
            f"@{decorator} goes on a function, not {function!r}; to name it, use @{decorator}({keyword}=...)"
        )
    shown = label(name or getattr(getattr(function, "func", function), "__name__", type(function).__name__))
    name_arguments = _namer(function)

    def begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Scope:
        scope = new_scope(shown)
        scope.open(lambda: name_arguments(args, kwargs))
        return scope

    return wrap(function, begin)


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
