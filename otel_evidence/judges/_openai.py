"""A judge on any server that speaks OpenAI's chat completions."""

import os
import re
from functools import lru_cache
from typing import Any

from otel_evidence._model import Verdict
from otel_evidence._model.opinions import Outcome
from otel_evidence.judges._replies import JudgeError, Reply, read_reply
from otel_evidence.judges._requests import doubted, messages

_MAX_ANSWER_CHARS = 100_000
# No two servers share a code for this: "context_length_exceeded", "exceeds the available context size",
# "maximum context length is", "Range of input length should be".
_OVERLONG = re.compile(r"context[ _]?(?:length|size|window)|input length|too (?:long|many tokens)", re.I)


class OpenAIJudge:
    """The client reads OPENAI_BASE_URL and OPENAI_API_KEY. A server of one's own may need no key."""

    def __init__(self, model: str, timeout_s: float) -> None:
        try:
            import openai
        except ImportError:
            raise ValueError(f'the judge openai:{model} needs: pip install "otel-evidence[judge]"') from None
        self._model, self._timeout_s, self._openai = model, timeout_s, openai
        self._url, self._key = os.environ.get("OPENAI_BASE_URL") or None, os.environ.get("OPENAI_API_KEY")
        if not (self._url or self._key):
            raise ValueError(f"the judge openai:{model} needs OPENAI_API_KEY, or OPENAI_BASE_URL for another server")
        if self._url and not self._url.lower().startswith(("http://", "https://")):
            raise ValueError("OPENAI_BASE_URL must begin with http:// or https://")
        _completions(self._url, self._key, os.getpid())  # a fork must not find our thread halfway through its imports

    def __call__(self, verdict: Verdict) -> Reply:
        """Raises `JudgeError`."""
        if len(verdict.answer or "") > _MAX_ANSWER_CHARS:
            raise JudgeError(Outcome.TOO_LONG, f"the answer is longer than {_MAX_ANSWER_CHARS:,} characters")
        completion = self._complete(messages(verdict))
        usage = getattr(completion, "usage", None)
        counts = (getattr(usage, name, 0) for name in ("prompt_tokens", "completion_tokens"))
        input_tokens, output_tokens = (max(0, count) if isinstance(count, int) else 0 for count in counts)
        try:
            opinions = read_reply(completion.choices[0].message.content, doubted(verdict))
        except (ValueError, LookupError, AttributeError, TypeError):  # the client passes on whatever it got
            why = "its reply is not the JSON that was asked for"
            raise JudgeError(Outcome.MALFORMED, why, input_tokens, output_tokens) from None
        return Reply(Outcome.ANSWERED, tuple(opinions), input_tokens, output_tokens)

    def _complete(self, asked: list[dict[str, str]]) -> Any:
        openai, completions = self._openai, _completions(self._url, self._key, os.getpid())
        try:
            # Reasoning models refuse a temperature and `max_tokens`.
            return completions.create(
                model=self._model, messages=asked, response_format={"type": "json_object"}, timeout=self._timeout_s
            )
        except openai.APITimeoutError:
            raise JudgeError(Outcome.TIMEOUT, f"it gave no reply within {self._timeout_s:g} s") from None
        except openai.APIConnectionError:
            raise JudgeError(Outcome.UNREACHABLE, "its server cannot be reached; check OPENAI_BASE_URL") from None
        except openai.APIStatusError as error:
            raise _refusal(error.status_code, error.response.text) from None
        except ValueError:
            raise JudgeError(Outcome.MALFORMED, "its server's response is not JSON") from None


@lru_cache(maxsize=8)
def _completions(url: str | None, key: str | None, pid: int) -> Any:
    """One for each process, since a forked child must not share its parent's connections."""
    from openai import OpenAI

    return OpenAI(base_url=url, api_key=key or "none", max_retries=0).chat.completions


def _refusal(status: int, message: str) -> JudgeError:
    """The server's message is left out, since it may repeat the request or the key."""
    if status == 429:
        return JudgeError(Outcome.RATE_LIMITED, "its rate limit or quota is spent (HTTP 429)")
    if status == 413 or _OVERLONG.search(message):
        return JudgeError(Outcome.TOO_LONG, "the request is longer than its context")
    if status in (401, 403, 404):
        hint = "the model's name and OPENAI_BASE_URL" if status == 404 else "OPENAI_API_KEY"
        return JudgeError(Outcome.REFUSED, f"its server said HTTP {status}; check {hint}")
    return JudgeError(Outcome.ERROR, f"its server said HTTP {status}")
