"""What stands in a secret's place: `[REDACTED:kkkktttttttt]`, four letters for the key and eight for the value."""

import os
from functools import lru_cache
from hashlib import blake2b

# Without a secret key, anyone could try every card number against a tag.
_PROCESS_KEY = os.urandom(32)
# No digits and no vowels, so that a tag is never read as a number or a word.
_LETTERS = bytes.maketrans(b"0123456789abcdef", b"bdfghjklmnqrtvxz")


def placeholder(value: str, key: str | bytes | None) -> str:
    key_id, keyed = _prepared(key)
    tag = keyed.copy()
    tag.update(value.encode("utf-8", "surrogatepass"))
    return f"[REDACTED:{(key_id + tag.hexdigest()).encode().translate(_LETTERS).decode()}]"


@lru_cache(maxsize=16)
def _prepared(key: str | bytes | None) -> tuple[str, blake2b]:
    given = key.encode("utf-8", "surrogatepass") if isinstance(key, str) else key or _PROCESS_KEY
    digest = blake2b(given).digest()
    return digest[:2].hex(), blake2b(key=digest[32:], digest_size=4)
