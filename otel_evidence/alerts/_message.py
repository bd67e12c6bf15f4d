"""What an alert says: the gravest fault of a verdict, short enough and safe to show anywhere."""

import re
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

from otel_evidence._health import log
from otel_evidence._health.wording import short_line
from otel_evidence._model import Finding, Quote, Status, Verdict
from otel_evidence._model.verdicts import one_line

MAX_TEXT_CHARS = 500
MIN_TEXT_CHARS = 20
MAX_NAME_CHARS = 80

# Every chat service escapes differently, and Alertmanager may pass text to any of them. None gives meaning to these
# full-width twins, and people read them as the originals.
_TWINS = str.maketrans("<>@&[]*~`|\\", "＜＞＠＆［］＊～｀｜＼")
# Emphasis as in "_now_"; not the underscore in "get_order".
_EDGE_UNDERSCORE = re.compile(r"(?<![^\W_])_|_(?![^\W_])")


class Message(NamedTuple):
    """Each field is one bounded line, empty where the verdict has nothing to say."""

    title: str
    reason: str
    claim: str
    quote: str
    source: str
    call_id: str
    link: str

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        finding = lead_finding(verdict)
        if finding and finding.claim is not None:
            claim = verdict.claims[finding.claim] if finding.claim < len(verdict.claims) else None
        else:
            claim = next((claim for claim in verdict.claims if claim.status is Status.UNSUPPORTED), None)
        quote = claim.quotes[0] if claim and claim.quotes else None
        origin: Quote | Finding | None = quote or finding
        who = "/".join(short(name, MAX_NAME_CHARS) for name in dict.fromkeys((verdict.service, verdict.agent)) if name)
        title = "No answer" if verdict.status is Status.NO_ANSWER else f"{verdict.status.capitalize()} answer"
        if who:
            title += f" from {who}"
        if verdict.repeats:
            title += f", {verdict.repeats} more since the last alert"
        return cls(
            title=title,
            reason=short(verdict.explanation),
            claim=short(claim.text if claim else verdict.answer),
            quote=short(quote.text if quote else None),
            source=short(origin.source if origin else None, MAX_NAME_CHARS),
            call_id=short(origin.call_id if origin else None, MAX_NAME_CHARS),
            link=one_line(verdict.link or ""),
        )

    def with_texts(self, change: Callable[[str], str]) -> Self:
        """Changes all that a model or a tool could have written, which leaves the link."""
        return type(self)._make([*map(change, self[:-1]), self.link])

    def within(self, max_bytes: int) -> Self:
        """Shortens the texts evenly until title and body fit as UTF-8, so that the link at the end is kept."""
        message, max_chars = self, MAX_TEXT_CHARS
        while len(f"{message.title}\r\n{message.body()}".encode()) > max_bytes and max_chars > MIN_TEXT_CHARS:
            max_chars = max_chars * 3 // 4
            message = self.with_texts(partial(short, max_chars=max_chars))
        return message

    def body(self, separator: str = "\n") -> str:
        call = f"call {self.call_id}" if self.call_id else ""
        labelled = {
            "Claim": self.claim,
            "Evidence": self.quote,
            "Source": ", ".join(filter(None, (self.source, call))),
            "Why": self.reason,
            "Trace": self.link,
        }
        return separator.join(f"{label}: {text}" for label, text in labelled.items() if text)


def to_log(verdict: Verdict) -> None:
    message = Message.of(verdict)
    log.warning("%s | %s", message.title, message.body(" | "))


def to_stdout(verdict: Verdict) -> None:
    """Stands in for `print`, which raises on a character that the console's code page lacks."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    # One write, so that the host's output cannot land between the line and its end.
    print(f"{verdict}\n".encode(encoding, "backslashreplace").decode(encoding), end="", flush=True)


def without_text(verdict: Verdict) -> Verdict:
    """For `content="none"`: what is left to show is the fault's code, its source and call, and the link."""
    findings = tuple(replace(finding, message=finding.code.value, claim=None) for finding in verdict.findings)
    return replace(verdict, answer=None, claims=(), findings=findings)


def lead_finding(verdict: Verdict) -> Finding | None:
    return next((finding for finding in verdict.findings if finding.code.on_answer), None)


def short(text: str | None, max_chars: int = MAX_TEXT_CHARS) -> str:
    return short_line(text or "", max_chars)


def defuse(text: str) -> str:
    """With no mention, markup or link left."""
    return _EDGE_UNDERSCORE.sub("＿", text.translate(_TWINS)).replace("://", "：//")
