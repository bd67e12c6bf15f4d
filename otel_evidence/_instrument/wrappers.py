"""One wrapper for each kind of function, so that `inspect` and frameworks still see that kind."""

import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any

from otel_evidence._instrument.recordings import Recording

#: Makes the recording for a call with these arguments.
Recorder = Callable[[tuple[Any, ...], dict[str, Any]], Recording]


def wrap(function: Callable[..., Any], recorder: Recorder) -> Callable[..., Any]:
    """Runs each call of `function` inside a recording of its own."""

    def plain(*args: Any, **kwargs: Any) -> Any:
        with recorder(args, kwargs) as recording:
            return recording.returns(function(*args, **kwargs))

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        with recorder(args, kwargs) as recording:
            return recording.returns(await function(*args, **kwargs))

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        inner = function(*args, **kwargs)
        with recorder(args, kwargs) as recording:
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
        with recorder(args, kwargs) as recording:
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
    return functools.wraps(function)(wrapper)


def _first_step(generator: AsyncGenerator[Any, Any]) -> Any:
    """Hides the inner generator from the event loop, which at shutdown would close it while our wrapper does."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)
