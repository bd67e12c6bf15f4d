"""Asks the user's judge, within a timeout, a cap per minute and a bound on concurrency, and remembers its replies."""

import asyncio
import math
import os
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future
from hashlib import blake2b
from typing import Any

from otel_evidence._delivery import Worker
from otel_evidence._health import kind_and_place, warn_once
from otel_evidence._health.metrics import count_tokens
from otel_evidence._health.process import PerProcess, countdown
from otel_evidence._model import Opinion, Verdict
from otel_evidence._model.opinions import Outcome
from otel_evidence.judges._evidence import entries
from otel_evidence.judges._openai import OpenAIJudge
from otel_evidence.judges._replies import JudgeError, Reply

_MAX_REPLIES = 2_000

# One loop in each process for all async judges, because their clients stay bound to the loop that first used them.
_loops: dict[int, asyncio.AbstractEventLoop] = {}
_loop_worker = Worker[Any]("async judge", max_items=1)


class Judge(PerProcess):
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
        super().__init__()

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._slots = threading.Semaphore(self.concurrency)
        self._sent_s: deque[float] = deque()
        #: Also those under way, so that equal answers share one request.
        self._replies: OrderedDict[bytes, Future[Reply]] = OrderedDict()

    def ask(self, verdict: Verdict, per_minute: float = math.inf) -> Reply:
        """Returns within the timeout, whatever the judge does."""
        key, left = _key(verdict), countdown(self.timeout_s)
        with self._lock:
            if is_new := (reply := self._replies.get(key)) is None:
                if not self._take_turn(per_minute):
                    return self.failure(Outcome.CAP_SPENT, f"judge_per_minute, {per_minute:g}, is spent")
                reply = self._replies[key] = Future()
            self._replies.move_to_end(key)
            if len(self._replies) > _MAX_REPLIES:
                self._replies.popitem(last=False)
        assert reply is not None
        if is_new and (slots := self._slots).acquire(timeout=left()):
            worker = Worker[Any]("judge")
            worker.submit(self._request, verdict, reply, slots)
            worker.submit(worker.close, 0)
            worker.flush(left(), up_to=1)
        elif is_new:
            reply.set_result(self.failure(Outcome.BUSY, "its earlier calls have not returned"))
        try:
            got = reply.result(left())
        except TimeoutError:
            got = self._timed_out()
        if got.outcome.is_failure:
            with self._lock:
                if self._replies.get(key) is reply:
                    del self._replies[key]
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

    def _request(self, verdict: Verdict, reply: Future[Reply], slots: threading.Semaphore) -> None:
        """On a worker of its own, since a call cannot be interrupted. One that hangs keeps its slot."""
        got = self._reply(verdict)
        slots.release()
        count_tokens("input", got.input_tokens)
        count_tokens("output", got.output_tokens)
        reply.set_result(got)

    def _reply(self, verdict: Verdict) -> Reply:
        try:
            got = self._call(verdict)
            if isinstance(got, Awaitable):
                got = _awaited(asyncio.wait_for(got, self.timeout_s))
            return got if isinstance(got, Reply) else Reply(Outcome.ANSWERED, _opinions(got))
        except JudgeError as error:
            self.failure(error.reply.outcome, str(error))
            return error.reply
        except TimeoutError:
            return self._timed_out()
        except BaseException as error:  # even sys.exit() must leave a reply
            is_limited = getattr(error, "status_code", None) == 429
            return self.failure(Outcome.RATE_LIMITED if is_limited else Outcome.ERROR, kind_and_place(error))


def _awaited(call: Coroutine[Any, Any, Any]) -> Any:
    if not _loop_worker.start():
        return asyncio.run(call)
    loop = _loops.get(pid := os.getpid()) or _loops.setdefault(pid, asyncio.new_event_loop())
    _loop_worker.submit(loop.run_forever)  # refused while it runs
    # The task gets a copy of this thread's context, in which tracing is off.
    return asyncio.run_coroutine_threadsafe(call, loop).result()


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
