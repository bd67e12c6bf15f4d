"""One wrapper for each kind of function, so that `inspect` and frameworks still see that kind."""

import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any

from opentelemetry import context

from otel_evidence._instrument.recordings import Recording

#: Makes the recording for a call with these arguments.
Recorder = Callable[[tuple[Any, ...], dict[str, Any]], Recording]


def wrap(function: Callable[..., Any], recorder: Recorder) -> Callable[..., Any]:
    """Runs each call of `function` inside a recording of its own."""
    kinds = (
        (inspect.isasyncgenfunction, _async_generator),
        (inspect.isgeneratorfunction, _generator),
        (inspect.iscoroutinefunction, _coroutine),
    )
    make = next((make for is_kind, make in kinds if is_kind(function) or is_kind(type(function).__call__)), _plain)
    return functools.wraps(function)(make(function, recorder))


def _plain(function: Callable[..., Any], recorder: Recorder) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        with _Step(recorder(args, kwargs).open(), is_only=True) as recording:
            return recording.returns(function(*args, **kwargs))

    return call


def _coroutine(function: Callable[..., Any], recorder: Recorder) -> Callable[..., Any]:
    async def call(*args: Any, **kwargs: Any) -> Any:
        with _Step(recorder(args, kwargs).open(), is_only=True) as recording:
            return recording.returns(await function(*args, **kwargs))

    return call


def _generator(function: Callable[..., Any], recorder: Recorder) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        generator = function(*args, **kwargs)
        recording = recorder(args, kwargs).open()
        step = _Step(recording)
        resume, sent = generator.send, None
        try:
            while True:
                with step:
                    chunk = resume(sent)
                recording.add_chunk(chunk)
                try:
                    resume, sent = generator.send, (yield chunk)
                except GeneratorExit:
                    with step:
                        generator.close()
                    raise
                except BaseException as thrown:
                    resume, sent = generator.throw, thrown
        except StopIteration as stop:
            recording.returns(stop.value)
            recording.close()
            return stop.value
        except BaseException as error:
            recording.close(error)
            raise

    return call


def _async_generator(function: Callable[..., Any], recorder: Recorder) -> Callable[..., Any]:
    async def call(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        generator = function(*args, **kwargs)
        recording = recorder(args, kwargs).open()
        step = _Step(recording)
        pending = _first_step(generator)
        try:
            while True:
                with step:
                    chunk = await pending
                recording.add_chunk(chunk)
                try:
                    pending = generator.asend((yield chunk))
                except GeneratorExit:
                    with step:
                        await generator.aclose()
                    raise
                except BaseException as thrown:
                    pending = generator.athrow(thrown)
        except StopAsyncIteration:
            recording.returns(None)
            recording.close()
        except BaseException as error:
            recording.close(error)
            raise

    return call


def _first_step(generator: AsyncGenerator[Any, Any]) -> Any:
    """Hides the inner generator from the event loop, which at shutdown would close it while our wrapper does."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


class _Step:
    """Makes a recording current only while the host's code runs, so that it never leaks to a stream's consumer."""

    def __init__(self, recording: Recording, *, is_only: bool = False) -> None:
        self._recording, self._inside, self._is_only = recording, recording.context, is_only

    def __enter__(self) -> Recording:
        self._outside = context.get_current()
        context.attach(self._inside)
        return self._recording

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, GeneratorExit) or self._recording.is_current():
            self._inside = context.get_current()  # a span that the generator keeps open across a yield
            context.attach(self._outside)
        if self._is_only:
            self._recording.close(error)
