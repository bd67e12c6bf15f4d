"""`agent`, `tool`, `ignore` and `bind`, each of which runs a function inside a recording."""

import inspect
import sys
from collections.abc import AsyncGenerator, Callable, Generator
from functools import partial, wraps
from typing import Any, ParamSpec, Self, TypeVar, cast, overload

from opentelemetry.context import Context, get_current, set_value

from otel_evidence._health import kind_and_place, warn_once
from otel_evidence._health.sdk_compat import IGNORED
from otel_evidence._instrument.recordings import ActionRecording, Recording, RunRecording
from otel_evidence._instrument.writer import label
from otel_evidence._model import names

F = TypeVar("F", bound="Callable[..., Any] | classmethod[Any, Any, Any]")
P = ParamSpec("P")
T = TypeVar("T")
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
    if function is None:
        return partial(agent, name=name, session=session)
    inner = _function_in(function, "agent", "; to name it, use @agent(name=...)")
    name, name_arguments = label(name or _name_of(inner)), _namer(inner)
    if session is not None and not callable(session):
        parameters = inspect.signature(inner).parameters
        if session not in parameters and not any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
            raise TypeError(f"session must be a callable or name an argument of {name}, and {session!r} does not")

    def new_recording(args: tuple[Any, ...], kwargs: dict[str, Any]) -> RunRecording:
        goal = name_arguments(args, kwargs)
        try:
            found = session(*args, **kwargs) if callable(session) else session and goal.pop(session, None)
            return RunRecording(name, goal, named=True, session=found)
        except Exception as error:
            warn_once(f"the session of {name} could not be read ({kind_and_place(error)})")
            return RunRecording(name, goal, named=True)

    return _wrap(function, new_recording)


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
    if function is None:
        return partial(tool, source=source)
    inner = _function_in(function, "tool", "; to name it, use @tool(source=...)")
    source, name_arguments = label(source or _name_of(inner)), _namer(inner)
    return _wrap(function, lambda args, kwargs: ActionRecording(source, name_arguments(args, kwargs)))


def _wrap(function: Any, new_recording: Callable[[Any, Any], Recording]) -> Any:
    """Runs each call inside a recording, in a wrapper that `inspect` and frameworks see as the same kind."""
    if isinstance(function, staticmethod | classmethod):
        return type(function)(_wrap(function.__func__, new_recording))

    def plain(*args: Any, **kwargs: Any) -> Any:
        with new_recording(args, kwargs) as recording:
            return recording.returns(function(*args, **kwargs))

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        with new_recording(args, kwargs) as recording:
            return recording.returns(await function(*args, **kwargs))

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        inner = function(*args, **kwargs)
        with new_recording(args, kwargs) as recording:
            resume, sent = inner.send, None
            while True:
                try:
                    chunk = resume(sent)
                except StopIteration as stop:
                    return recording.returns(stop.value)
                try:
                    resume, sent = inner.send, (yield recording.yields(chunk))
                except GeneratorExit:
                    recording.switch_context()
                    inner.close()
                    raise
                except BaseException as thrown:
                    resume, sent = inner.throw, thrown
                recording.switch_context()

    async def async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        inner = function(*args, **kwargs)
        with new_recording(args, kwargs) as recording:
            pending = _first_step(inner)
            while True:
                try:
                    chunk = await pending
                except StopAsyncIteration:
                    recording.returns(None)
                    return
                try:
                    pending = inner.asend((yield recording.yields(chunk)))
                except GeneratorExit:
                    recording.switch_context()
                    await inner.aclose()
                    raise
                except BaseException as thrown:
                    pending = inner.athrow(thrown)
                recording.switch_context()

    kinds = (
        (inspect.isasyncgenfunction, async_generator),
        (inspect.isgeneratorfunction, generator),
        (inspect.iscoroutinefunction, coroutine),
    )
    wrapper = next((each for is_kind, each in kinds if is_kind(function) or is_kind(type(function).__call__)), plain)
    return wraps(function)(wrapper)


@overload
def ignore() -> "_Ignored": ...
@overload
def ignore(function: F, /) -> F: ...
def ignore(function: Any = None, /) -> Any:
    """A block or a decorator inside which model calls are neither answers nor evidence. Tool results still count.

    >>> with ignore():
    ...     title = "Refund policy"  # as a model names the chat
    """
    return _Ignored() if function is None else _Ignored()(function)


def bind(function: Callable[P, T]) -> Callable[P, T]:
    """Ties a function to the current run, so that the tools it calls in another thread count as evidence.

    >>> from concurrent.futures import ThreadPoolExecutor
    >>> with ThreadPoolExecutor() as pool:
    ...     list(pool.map(bind(str.upper), ["a", "b"]))
    ['A', 'B']
    """
    bound = get_current()
    return cast("Callable[P, T]", _wrap(function, lambda *_: _Bound(bound)))


class _Bound(Recording):
    """It lends a context, and has no span of its own."""

    def __init__(self, bound: Context) -> None:
        self.context = self._other_context = bound

    def __enter__(self) -> Self:
        self.switch_context()
        return self


class _Ignored(Recording):
    def __call__(self, function: F) -> F:
        _function_in(function, "ignore")
        return cast(F, _wrap(function, lambda *_: _Ignored()))

    def _start(self, outer: Recording) -> None:
        super()._start(outer)
        self.attributes = {names.IGNORE: True}
        self.span = self.run.writer.start("ignore", self.attributes, self.context)
        self.context = set_value(IGNORED, True)


def _function_in(decorated: Any, decorator: str, hint: str = "") -> Any:
    function = decorated.__func__ if isinstance(decorated, staticmethod | classmethod) else decorated
    if not callable(function) or isinstance(function, type):
        raise TypeError(f"@{decorator} goes on a function, not {function!r}{hint}")
    return function


def _name_of(function: Any) -> object:
    return getattr(getattr(function, "func", function), "__name__", type(function).__name__)


def _first_step(generator: AsyncGenerator[Any, Any]) -> Any:
    """Hides the inner generator from the event loop, which at shutdown would close it while our wrapper does."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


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
