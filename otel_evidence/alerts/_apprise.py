"""Chat, mail and paging, through Apprise."""

import sys
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

from otel_evidence._delivery import DeliveryError
from otel_evidence._model import Verdict
from otel_evidence.alerts._http import own_call, refusal, responses
from otel_evidence.alerts._message import Message, defuse

# These answer 200 even when they refuse a message, and put a non-zero code in this field of the body.
_ERROR_FIELDS = {"dingtalk": "errcode", "wecombot": "errcode", "feishu": "code", "lark": "code"}
# DingTalk bars a sender that goes over its limit for ten minutes, so we stay under.
_PER_MINUTE = {"dingtalk": 20, "wecombot": 20, "feishu": 100, "lark": 100}
# Apprise 1.9 does not know these limits.
_MAX_BYTES = {"wecombot": 2048}
# Teams and Google Chat. Apprise would escape our text as Markdown, which puts backslashes in the link.
_VERBATIM = {"workflow", "workflows", "gchat"}


class Apprise:
    """One service, by its Apprise URL."""

    def __init__(self, url: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._scheme = url.partition("://")[0].lower()
        try:
            import apprise
        except ImportError:
            raise ValueError(
                f"this {self._scheme}:// alert URL is for a chat or other service, which needs Apprise: "
                "install otel-evidence with its [notify] extra"
            ) from None
        with own_call():
            service: Any = apprise.Apprise.instantiate(url)
        if service is None:
            raise ValueError(
                f"Apprise cannot use this {self._scheme}:// alert URL: "
                "the scheme is unknown or a part is missing or malformed (try it with `apprise --dry-run -v`)"
            )
        self._service, plugin = service, vars(sys.modules[type(service).__module__])
        if isinstance(plugin.get("requests"), ModuleType):
            plugin["requests"] = _Tap()
        if self._scheme in ("http", "https"):  # a service's own address
            self._scheme = self._service.url().partition("://")[0]
        self._manner = {
            "notify_type": apprise.NotifyType.WARNING,
            "body_format": None if self._scheme in _VERBATIM else apprise.NotifyFormat.TEXT,
            "overflow": apprise.OverflowMode.TRUNCATE,
        }
        self._sent_at: deque[float] = deque(maxlen=_PER_MINUTE.get(self._scheme, 0))

    def __call__(self, verdict: Verdict) -> None:
        self._keep_pace()
        # Apprise states limits in characters, but WeCom's and Feishu's are in bytes.
        message = Message.of(verdict).with_texts(defuse).within(_MAX_BYTES.get(self._scheme, self._service.body_maxlen))
        # Not Apprise.notify: it works in a thread pool, which takes no jobs once the interpreter is exiting.
        with own_call() as heard:
            sent = self._service.notify(body=message.body(), title=message.title, **self._manner)
        for response in heard:
            if code := self._error_code(response):
                raise DeliveryError(f"the service answered with error code {code}", retry=True)
            if not sent and not response.ok:
                raise refusal(response.status_code, response.headers.get("Retry-After"))
        if not sent:
            raise DeliveryError("the service could not be reached, or refused the message", retry=True)

    def __repr__(self) -> str:
        return f"<Apprise to {self._scheme}://>"

    def _keep_pace(self) -> None:
        now = self._clock()
        if self._sent_at and len(self._sent_at) == self._sent_at.maxlen and (wait_s := self._sent_at[0] + 61 - now) > 0:
            raise DeliveryError("the service's rate limit was reached", retry=True, retry_after_s=wait_s)
        self._sent_at.append(now)

    def _error_code(self, response: Any) -> int:
        try:
            return int(response.json()[_ERROR_FIELDS[self._scheme]]) if response.ok else 0
        except (ValueError, LookupError, TypeError):
            return 0


class _Tap:
    """Stands for the `requests` module inside one Apprise plugin.

    Apprise returns only True or False, which hides Retry-After and takes DingTalk's and WeCom's refusals for success.
    """

    def __getattr__(self, name: str) -> Any:
        original, heard = getattr(sys.modules["requests"], name), responses.get()
        if heard is None or name not in ("request", "get", "post", "put"):
            return original
        return partial(original, hooks={"response": lambda response, **_: heard.append(response)})
