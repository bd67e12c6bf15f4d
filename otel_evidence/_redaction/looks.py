"""What a value looks like: nothing, prose, a password or a random key."""

from collections.abc import Callable
from enum import IntEnum
from functools import lru_cache

from otel_evidence._redaction.detectors import UUID, regex
from otel_evidence._redaction.names import listed

# "Swordfish" and "case-sensitive", but not "hunter2" or "sWordfish".
_PLAIN_WORD = regex(r"(?:[A-Z]?[a-zß-ÿ]++(?:[-'’/][a-z]{1,20}){0,2}|[A-Z]++)[!?:]?")
_ADJECTIVE = regex(r"[a-z]{3}(?:ed|ing|ly|ive|[ai]ble|less|ical|onal|ous|where)$")
# "8", "8-20", "256-bit", "15min", "RSA-2048", a date or an address: facts about a credential. Not "123abc".
_MEASURE = regex(
    r"\$?\d{1,3}(?:[-~–.:]\d{1,3}|[+%]|(?:-[a-z]{2,12}){1,2}"
    r"|(?:[a-z]{2}|bit|byte|char|character|digit|sec|second|min|minute|hour|day|week|month|year)s?)?"
    r"|(?i:aes|rsa|sha|base|utf)-?(?:8|16|32|64|128|256|384|512|2048|4096)(?:-[a-z]++)?"
    r"|\d{4}-\d\d-\d\d\S{0,30}|https?://\S*+|1[Pp]assword|\w++-(?:based|encoded|hashed)"
)
# "***", "<your key>", "${API_KEY}", "$TOKEN", "%s", "$1" and "{password}": someone has hidden it already.
# Nor is there one in a type, a sign or two, "$(cat key)", "YOUR_API_KEY", a tag, a file, a label or a message.
_STAND_IN = regex(
    r"[*•.…?,/\0\s-]*+|<[a-zA-Z _-]{1,40}>|\$?\{\{?[a-zA-Z_.! ]{1,60}\}?\}|\$(?:[A-Z_]{2,40}|\d\d?)|%[+#]?[sqv\d]"
    r"|(?i:(?:var)?char)\(\d++\)?|\W{1,3}|\$\([a-z]++ .*\)|\$\{[\w.]++(?:\(|\}:?\$\{).*|<<-?[A-Z]{3}"
    r"""|\$(?:[a-z]++_)*(?:password|token|secret|key)|(?:required|nullable)\|.*|(?:json|yaml|env|db):\\*+".*"""
    r"|!(?:secret|vault|Ref|Sub)|X-[A-Za-z-]*(?:Key|Token)|[~.]?/[\w./-]*\.(?:json|pem|key|p12|txt|ya?ml)|\w++\.md"
    r"|YOUR_[A-Z_]++|(?:API_|ACCESS_)?(?:KEY|TOKEN)|PASSWORD|Password|请输入.*|[一-鿿]*(?:密码|不能为空|不正确|错误)"
    r"|(?:[A-Za-z ]*\b(?i:password|token|key|field)s? )?(?:is|has|must|should|can't|cannot|may|do|does) "
    r"(?:too|not|be|in|contain|required|expired)(?:[ a-z.].*)?"
    r"|(?:Enter|Forgot|Confirm|Invalid|Incorrect|Reset|Change|Please) [A-Za-z ]*\b(?i:password|token|key)[a-z .?:!]*+"
)
_TOKEN = regex(r"(?a)[\w+/=%.~:-]++")
# "reports/2026/first-quarter", "user:1042:profile" and "gpt-4o-mini"
_PATH = regex(r"[A-Za-z][a-z]++(?>(?:[/:_.-]++(?:[A-Za-z][a-z]*+\d?|[a-z]?\d++[a-z]?))+)")
# A letter, and a digit or a sign; not code, markup, an address, a path, a file or a flag.
_PASSWORD = regex(
    r"""(?=.*[A-Za-z])(?=.*[0-9]|.+[!@#$%^&*]\w)(?![-/.~#$%&@:\\_()]|0x)"""
    r"""(?![\w.-]+=\w|.*(?://|[a-z]\.[a-z]{2}|\w\())[!-~]{6,}"""
)
# "self.token2" and "name!r"
_CODE = regex(r"[a-z_][a-z0-9_]*+(?:\.[A-Za-z_]{2}[\w.]*+|![rsa])")
# "x509_auth", "W2378156" and "S3_BUCKET", which are ids and variables more often than passwords.
_IDENTIFIER = regex(r"[a-z0-9]{1,12}+(?>(?:_[a-z0-9]{1,12}+)+)|[A-Z0-9_#.-]{1,15}|[A-Z0-9]++_[A-Z0-9_]++")
# Words of the trade that have digits in them.
_JARGON = regex(
    r"(?i)(?:sha|base|utf|md|pbkdf|argon|aes|rsa|ed|pkcs|ipv|u?int|float|win|python|py|http|tls|ssl|oauth|auth|rfc|iso"
    r"|erc|fido|wpa|krb|sqlite|urllib|boto|psycopg|web|[her]s)-?v?\d{1,5}+|a-za-z0-9|x\.?509|k8s|i18n|[2m]fa"
    r"|\b(?:s3|ec2|v\d+|(?:iphone|ios|android)\d\d\b)"
)
# A version or an account's number, and what git and SHA-256 make.
_SERIAL, _HASH = regex(r"v?\d++\.\d.*|[A-Z]{0,4}[\d-]{8,}+"), regex(r"[0-9a-f]{40}|[0-9a-f]{64}")
_TICKET = regex(r"[A-Z]{2,10}-\d++")
# One word with a digit or a sign in it; not code.
_UNLIKE_A_WORD = regex(r"""(?=.+[0-9!@#$%^&*])(?!.*(?:[a-z]\.[a-z]|\w=\w))[^ ,"'(){}\[\]<>]++""")
#: What a password policy asks for, and little else has: "Summer2024!", but not "Sheet1!A1" or "Order#12345".
COMPLEX = (
    r"(?=.*[a-z])(?=.*[A-Z])(?=.*[0-9])(?=.+[!@#$*])(?!.*(?:![$A-Z]++\d++\b|[#@]\d++$|[a-z]\.[a-z]))"
    r"(?a:\w[\w!@#$%^&*+=-]{7,63})"
)
_COMPLEX = regex(COMPLEX)
# Logs are full of ids that differ only in their digits.
_ALIKE = str.maketrans("13456789", "2" * 8)
_RUN = regex(r"[A-Z]?[a-z]++|[A-Z]++|[0-9]++")
_DIGIT, _LETTER, _SIGN = regex(r"[0-9]"), regex(r"[A-Za-z]"), regex(r"[0-9!@#$%^&*]")


class Look(IntEnum):
    """How much a value looks like a secret. The more it does, the further from a cue it may stand."""

    WORD = 0
    NUMBER = 1
    ID = 2
    PASSWORD = 3
    SECRET = 4


def shape_of(value: str) -> tuple[Look, str, tuple[str, ...]]:
    """Its look, a finer class, and the features of its characters."""
    return _shape_of(value[:200] if value.isalpha() else value[:200].translate(_ALIKE))


@lru_cache(maxsize=8192)
def _shape_of(value: str) -> tuple[Look, str, tuple[str, ...]]:
    look, shape = next((look, shape) for look, shape, test in _SHAPES if test(value))
    runs = _RUN.sub(lambda run: "9" if run[0].isdigit() else "a" if run[0].islower() else "A", value[:40])
    size = len(value) if len(value) < 10 else min(len(value) // 8, 5) * 10
    return look, shape, ("", f"is {shape}", f"is {shape} {size}", f"runs {runs[:6]}")


def is_empty(value: str) -> bool:
    return len(value) < 80 and bool(value.lower() in listed("empty") or _STAND_IN.fullmatch(value))


def is_unlike_a_word(value: str) -> bool:
    """Enough where the place is likely to be a secret's."""
    is_unlike = _UNLIKE_A_WORD.fullmatch(value[:200]) or ({*" '\""}.isdisjoint(value) and is_jumbled(value))
    return bool(is_unlike) and not _MEASURE.fullmatch(value)


def may_be_a_password(word: str) -> bool:
    """Enough where a name may govern it."""
    word = word[:200]
    if len(word) < 6 or any(other.fullmatch(word) for other in (_MEASURE, UUID, _CODE, _TICKET)):
        return False
    if _COMPLEX.fullmatch(word):
        return True
    if "_" not in word and word.islower() and _PATH.fullmatch(word):
        return False
    return bool(_PASSWORD.fullmatch(_JARGON.sub("xxx", word))) and (
        "/" not in word or word[-1] == "=" or is_jumbled(word)
    )


def is_random(value: str, min_chars: int) -> bool:
    """Letters and digits, long and unbroken: not a word, a number, a date or a file name."""
    if len(value) < min_chars or not _TOKEN.fullmatch(value) or _MEASURE.fullmatch(value):
        return False
    return bool(_DIGIT.search(value) and _LETTER.search(value)) and "." not in value[-5:]


def is_jumbled(word: str) -> bool:
    """Capitals, small letters and digits in no order: "Xk3mQ9vL", but not "OAuth2Client", a hash or an order number."""
    if len(word) < 8 or word.islower() or word.isupper() or not _DIGIT.search(word):
        return False
    return bool(_LETTER.search(word)) and len(_RUN.findall(word[:40])) > 0.45 * len(word[:40])


def is_like_a_key(value: str) -> bool:
    if is_random(value, 10) and is_jumbled(value):
        return True
    return is_random(value, 16) and not _PATH.fullmatch(value) and not _CODE.fullmatch(value)


def is_prose(value: str, *, may_be_a_word: bool = True) -> bool:
    """Is the word after "password:" or "password is" just the sentence going on?"""
    if _MEASURE.fullmatch(value) or not value[:1].isascii():
        return True
    if not _PLAIN_WORD.fullmatch(value):
        return False
    word = value.lower().rstrip("!?:")
    return not may_be_a_word or word in listed("prose") or bool(_ADJECTIVE.search(word[-8:]))


def is_sentence(phrase: str) -> bool:
    """Tells "must be at least 8 characters" from the passphrase "correct horse battery staple"."""
    words = [word for word in (word.strip(".,;:()*`") for word in phrase.split()[:20]) if word]
    if any(is_random(word, 6) for word in words):
        return False
    return len(words) > 12 or 2 * sum(map(is_prose, words)) >= len(words)


_SHAPES: tuple[tuple[Look, str, Callable[[str], object]], ...] = (
    (Look.WORD, "empty", lambda value: is_empty(value) or "\0" in value),
    (Look.WORD, "common", lambda value: value.lower() in listed("prose")),
    (Look.NUMBER, "number", lambda value: value.replace(" ", "").replace("-", "").isdecimal()),
    (Look.WORD, "word", lambda value: value.isalpha() and not is_prose(value) and _PLAIN_WORD.fullmatch(value)),
    (Look.WORD, "prose", is_prose),
    (Look.WORD, "phrase", lambda value: " " in value),
    (Look.WORD, "scrambled", lambda value: not _SIGN.search(value) and len(_RUN.findall(value)) > 2 + len(value) / 4),
    (Look.WORD, "name", lambda value: not _SIGN.search(value)),
    (Look.ID, "uuid", UUID.fullmatch),
    (Look.ID, "serial", _SERIAL.fullmatch),
    (Look.SECRET, "complex", _COMPLEX.fullmatch),
    (Look.SECRET, "jumbled", lambda value: is_jumbled(value) and "://" not in value),
    (Look.SECRET, "hash", _HASH.fullmatch),
    (Look.SECRET, "key", is_like_a_key),
    (Look.PASSWORD, "likely", lambda value: may_be_a_password(value) and not _IDENTIFIER.fullmatch(value)),
    (Look.ID, "id", may_be_a_password),
    (Look.ID, "other", bool),
)
