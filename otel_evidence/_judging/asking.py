"""Asks the user's judge, within a timeout, a cap per minute and a bound on concurrency, and remembers its replies."""

import asyncio
import math
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Future
from contextlib import closing
from hashlib import blake2b
from typing import Any

from opentelemetry import context

from otel_evidence._health import kind_and_place, warn_once
from otel_evidence._health.metrics import count_tokens
from otel_evidence._health.process import after_fork
from otel_evidence._health.sdk_compat import UNTRACED
from otel_evidence._model import Opinion, Verdict
from otel_evidence._model.opinions import Outcome
from otel_evidence.judges._evidence import entries
from otel_evidence.judges._openai import OpenAIJudge
from otel_evidence.judges._replies import JudgeError, Reply

_MAX_REPLIES = 2_000


class Judge:
    """`given` is "openai:MODEL" or a callable. Thread-safe."""

    def __init__(
        self, given: object, timeout_s: float, concurrency: int, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._call: Callable[[Verdict], Any]
        if callable(given):
            self._call, self.name = given, getattr(given, "__name__", type(given).__name__)
        elif isinstance(given, str) and given.startswith("openai:") and (model := given[len("openai:") :].strip()):
            self._call, self.name = OpenAIJudge(model, timeout_s), model
        else:
            raise ValueError(f'judge must be "openai:MODEL" or a callable, not {given!r}')
        self.timeout_s, self.concurrency, self._clock = timeout_s, concurrency, clock
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._slots = threading.Semaphore(self.concurrency)
        self._sent_s: deque[float] = deque()
        #: Also those under way, so that equal answers share one request.
        self._replies: OrderedDict[bytes, Future[Reply]] = OrderedDict()

    def ask(self, verdict: Verdict, per_minute: float = math.inf) -> Reply:
        """Returns within the timeout, whatever the judge does."""
        key, deadline = _key(verdict), time.monotonic() + self.timeout_s
        with self._lock:
            if is_new := (reply := self._replies.get(key)) is None:
                if not self._take_turn(per_minute):
                    return self.failure(Outcome.CAP_SPENT, f"judge_per_minute, {per_minute:g}, is spent")
                reply = self._replies[key] = Future()
            self._replies.move_to_end(key)
            if len(self._replies) > _MAX_REPLIES:
                self._replies.popitem(last=False)
        assert reply is not None
        if is_new:
            self._start(verdict, key, reply)
        try:
            got = reply.result(max(0.0, deadline - time.monotonic()))
        except TimeoutError:
            self._forget(key, reply)
            return self._timed_out()
        return got if is_new else Reply(got.outcome if got.outcome.is_failure else Outcome.CACHED, got.opinions)

    def failure(self, outcome: Outcome, why: str) -> Reply:
        warn_once(f"the judge {self.name} gave no opinion, so the rules' verdict stands: {why}")
        return Reply(outcome)

    def _timed_out(self) -> Reply:
        return self.failure(Outcome.TIMEOUT, f"it gave no reply within {self.timeout_s:g} s")

    def _take_turn(self, per_minute: float) -> bool:
        now_s = self._clock()
        while self._sent_s and self._sent_s[0] <= now_s - 60:
            self._sent_s.popleft()
        if len(self._sent_s) >= per_minute:
            return False
        if per_minute < math.inf:
            self._sent_s.append(now_s)
        return True

    def _start(self, verdict: Verdict, key: bytes, reply: Future[Reply]) -> None:
        """On a thread of its own, since a call cannot be interrupted. One that hangs keeps its slot."""
        slots = self._slots

        def finish(got: Reply) -> None:
            if got.outcome.is_failure:
                self._forget(key, reply)
            reply.set_result(got)

        def work() -> None:
            token = context.attach(UNTRACED)
            try:
                got = self._reply(verdict)
            finally:
                context.detach(token)
                slots.release()
            count_tokens("input", got.input_tokens)
            count_tokens("output", got.output_tokens)
            finish(got)

        if not slots.acquire(timeout=self.timeout_s):
            finish(self.failure(Outcome.BUSY, "its earlier calls have not returned"))
            return
        try:
            threading.Thread(target=work, name="otel_evidence judge", daemon=True).start()
        except RuntimeError:  # Python 3.12 starts no thread once exit has begun
            work()

    def _reply(self, verdict: Verdict) -> Reply:
        try:
            got = self._call(verdict)
            if isinstance(got, Awaitable):
                got = _loop.wait(got, self.timeout_s)
            return got if isinstance(got, Reply) else Reply(Outcome.ANSWERED, _opinions(got))
        except JudgeError as error:
            self.failure(error.reply.outcome, str(error))
            return error.reply
        except TimeoutError:
            return self._timed_out()
        except BaseException as error:  # even sys.exit() must leave a reply
            is_limited = getattr(error, "status_code", None) == 429
            return self.failure(Outcome.RATE_LIMITED if is_limited else Outcome.ERROR, kind_and_place(error))

    def _forget(self, key: bytes, reply: Future[Reply]) -> None:
        with self._lock:
            if self._replies.get(key) is reply:
                del self._replies[key]


class _Loop:
    """One for all async judges, because their clients stay bound to the loop that first used them."""

    def __init__(self) -> None:
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._running: asyncio.AbstractEventLoop | None = None

    def wait(self, result: Awaitable[Any], timeout_s: float) -> Any:
        with self._lock:
            if self._running is None:
                loop = asyncio.new_event_loop()
                try:
                    threading.Thread(target=loop.run_forever, name="otel_evidence async judge", daemon=True).start()
                except RuntimeError:  # Python 3.12 starts no thread once exit has begun
                    with closing(loop):
                        return loop.run_until_complete(asyncio.wait_for(result, timeout_s))
                self._running = loop
        # The task gets a copy of this thread's context, in which tracing is off.
        return asyncio.run_coroutine_threadsafe(asyncio.wait_for(result, timeout_s), self._running).result()


_loop = _Loop()


def _opinions(got: object) -> tuple[Opinion, ...]:
    opinions = () if got is None else tuple(got) if isinstance(got, Iterable) else (got,)
    if not all(isinstance(opinion, Opinion) for opinion in opinions):
        raise JudgeError(Outcome.MALFORMED, "it must return a list of ev.Opinion")
    return opinions


def _key(verdict: Verdict) -> bytes:
    """Without ids and times, so that a guard's draft and the answer that it becomes are asked about once."""
    seen = [
        (e.event.kind, e.event.source, e.event.document, e.event.position, e.event.error, e.text, e.arguments)
        for e in entries(verdict)
    ]
    said = (verdict.service, verdict.agent, verdict.answer, [(c.start, c.end, c.status) for c in verdict.claims])
    return blake2b(ascii((said, seen)).encode(), digest_size=16).digest()
