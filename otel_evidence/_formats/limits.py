"""Limits on size. Input is weighed before it is parsed, since two or three bytes can become an object of a hundred."""

from otel_evidence._model.errors import TooLargeError

#: The most that is parsed in one piece: a JSON value, a protobuf message, or a request after decompression.
MAX_DOCUMENT_BYTES = 64 * 2**20
TOO_LARGE = f"too large: over {MAX_DOCUMENT_BYTES // 2**20} MiB in one piece"

# Any piece may take this much memory, and so many times its size on top. Real traces stay under ten times.
_FREE_BYTES = 64 * 2**20
_MAX_GROWTH = 16
# About what CPython takes for an object, a list, and each further value in either.
_JSON_COSTS = {"{": 190, "[": 80, ",": 40}
_SLICE_CHARS = 2**18
# Most tags and the length of every short message are bytes below 32, which text seldom has.
_CONTROL_BYTES = bytes(range(32))
_CONTROL_BYTE_COST = 100


def admit_json(text: str, max_memory_bytes: int | None = None) -> None:
    """Raises `TooLargeError` if parsing `text` would take too much memory."""
    allowed = _allowed_bytes(len(text), max_memory_bytes) - len(text)
    if len(text) * _JSON_COSTS["{"] <= allowed or _json_cost(text) <= allowed:
        return
    # That count took in the JSON quoted within strings, which costs nothing.
    in_string, escape = False, ""
    for at in range(0, len(text), _SLICE_CHARS):
        piece = (escape + text[at : at + _SLICE_CHARS]).replace("\\\\", "").replace('\\"', "")
        escape = "\\" if piece.endswith("\\") else ""
        stretches = piece.split('"')
        allowed -= _json_cost("".join(stretches[in_string::2]))
        in_string ^= len(stretches) % 2 == 0
        if allowed < 0:
            raise _refusal(len(text), max_memory_bytes)


def admit_protobuf(body: bytes, max_memory_bytes: int | None = None) -> None:
    """Raises `TooLargeError` if parsing `body` would take too much memory."""
    allowed = _allowed_bytes(len(body), max_memory_bytes) - 2 * len(body)
    if len(body) * _CONTROL_BYTE_COST <= allowed:
        return
    if (len(body) - len(body.translate(None, _CONTROL_BYTES))) * _CONTROL_BYTE_COST > allowed:
        raise _refusal(len(body), max_memory_bytes)


def _json_cost(text: str) -> int:
    return sum(text.count(mark) * cost for mark, cost in _JSON_COSTS.items())


def _allowed_bytes(size: int, max_memory_bytes: int | None) -> int:
    allowed = _FREE_BYTES + _MAX_GROWTH * size
    return allowed if max_memory_bytes is None else min(allowed, max_memory_bytes)


def _refusal(size: int, max_memory_bytes: int | None) -> TooLargeError:
    allowed = _allowed_bytes(size, max_memory_bytes)
    if allowed == max_memory_bytes:
        return TooLargeError(f"too large: decoding would take over {allowed / 2**20:.0f} MiB; send smaller batches")
    return TooLargeError(f"too many empty or tiny values: decoding would take over {_MAX_GROWTH} times their size")
