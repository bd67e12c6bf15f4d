"""Standard output, which may be a GBK console, or a pipe whose reader goes away."""

import codecs
import errno
import json
import os
import sys

from otel_evidence._cli.main import BadInput


def print_line(text: str) -> bool:
    """False if the reader has just gone, as `head` does. Later lines go nowhere."""
    try:
        print(text, flush=True)
    except OSError as error:
        # Or Python would fail once more when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports a closed pipe as EINVAL
            raise BadInput(f"standard output: {error.strerror}") from None
        return False
    return True


def json_line(value: object) -> str:
    """Readable where the stream is UTF-8, and otherwise ASCII, which every encoding and JSON parser agree on."""
    is_utf8 = codecs.lookup(getattr(sys.stdout, "encoding", None) or "ascii").name == "utf-8"
    text = json.dumps(value, ensure_ascii=not is_utf8)
    if text.isprintable():
        return text
    # JSON allows these raw, but they steer terminals (U+009B), end lines (U+2028) or cannot be encoded.
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)
