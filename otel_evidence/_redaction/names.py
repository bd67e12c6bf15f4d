"""Which field names hold credentials."""

import re
from enum import Enum, auto
from functools import lru_cache


class Holds(Enum):
    #: Something a person chose, which may be an ordinary word.
    PASSWORD = auto()
    TOKEN = auto()
    #: An HTTP header's value, which may start with a scheme and hold spaces.
    HEADER = auto()
    #: A secret only if the value looks random, as with `key` or `session`.
    MAYBE = auto()
    #: Anything at all: the user named the field.
    DROPPED = auto()


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Each starts at one letter and looks behind it: `re` skips to a literal many times faster than it tries alternatives.
# They match in lower case at "api_key" and "db_pass", and leave "keyword" and "passenger" alone.
STEMS = (
    r"k(?:ey(?!word|board|note|pad)|en(?<=token)(?!i[zs])|ie(?<=cookie))",
    r"jwt",
    r"p(?:ass(?!enger|port|ed|ing|age|es|ive|ion)|wd|in(?:(?![a-z])|code|num)|(?<=otp))",
    r"c(?:re(?:t(?<=secret)(?!ar)|dential|ds)|v[vc])",
    r"uth(?<=auth)(?:(?![a-z])|ori[zs]ation)",
    r"s(?:ess(?:ion|id)|ig(?:nature|=))",
)
CHINESE_PASSWORDS = ("密码", "密碼", "口令", "验证码", "驗證碼")
CHINESE_TOKENS = ("密钥", "秘钥", "私钥", "密鑰", "金鑰", "私鑰", "令牌")

_PASSWORDS = ("password", "passwd", "passphrase", "passcode", "pwd", "pincode")
_SHORT_PASSWORDS = _words("pin cvv cvc otp totp")
_PASS_OWNERS = _words("db user admin root smtp mail email ftp proxy redis mysql pg postgres mongo ssh wifi login key")
_SECRET_KEYS = _words(
    """api access secret private priv signing encryption master license licence app account subscription client
    session auth ssh service consumer shared stream admin functions"""
)
_HARMLESS_KEYS = _words(
    "public pub primary foreign partition sort cache idempotency object s3 routing row issue project dedup"
)
_HARMLESS_TOKENS = _words(
    """page next continuation pagination cursor sync cancellation idempotency eos bos pad unk stop first last per
    max min num total input output prompt completion reasoning cached"""
)
#: Plurals count tokens unless one of these stands before them.
_SECRET_TOKENS = _words("api access auth refresh bearer session oauth")
#: After a credential's name, these still mean the credential.
_SAME_THING = _words(
    """value val hash string str text plain plaintext raw b64 base64 hex pem json confirm confirmation again code
    number header base new old prod dev test live"""
)
#: After a credential's name, these mean a fact about it.
_ABOUT = _words(
    """id ids name names type count length len size limit usage used policy url uri endpoint path file arn ref version
    expires expiry expiration at date time ttl status state method mode scope scopes address symbol hint prefix
    fingerprint required enabled"""
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+(?:64|3)?")


@lru_cache(maxsize=2048)
def what_it_holds(name: str) -> Holds | None:
    """`dbPassword`, `X-API-Key` and `SECRET_KEY_BASE` hold credentials; `max_tokens` and `token_count` do not."""
    words = [word.lower() for word in _WORD.findall(name)]
    while len(words) > 1 and words[-1] in _SAME_THING:
        words.pop()
    if not words or words[-1] in _ABOUT:
        return Holds.MAYBE if words[-2:] == ["session", "id"] else None
    if holds := _ending(words):
        return None if holds is Holds.HEADER and name.lower().endswith(("code", "number")) else holds
    # API_KEY_OPENAI
    inner = (_ending(words[:end]) for end in range(1, len(words)))
    return Holds.MAYBE if any(holds in (Holds.PASSWORD, Holds.TOKEN) for holds in inner) else None


def _ending(words: list[str]) -> Holds | None:
    last, before = words[-1], words[-2] if len(words) > 1 else ""
    single = last.removesuffix("s")
    if single.endswith(_PASSWORDS) or last in _SHORT_PASSWORDS or before + last in _PASSWORDS:
        return Holds.PASSWORD
    if last.endswith("pass"):
        owner = last.removesuffix("pass") or before
        return Holds.PASSWORD if owner in _PASS_OWNERS else None if owner else Holds.TOKEN
    if single.endswith("token"):
        owner = single.removesuffix("token") or before
        if single != last:
            return Holds.TOKEN if owner in _SECRET_TOKENS else None
        return None if owner in _HARMLESS_TOKENS else Holds.TOKEN
    if single.endswith("key"):
        owner = single.removesuffix("key") or before
        return Holds.TOKEN if owner in _SECRET_KEYS else None if owner in _HARMLESS_KEYS else Holds.MAYBE
    if single.endswith(("secret", "credential")) or last in ("creds", "jwt"):
        return Holds.TOKEN
    if last in ("authorization", "authorisation", "auth") or single == "cookie":
        return None if before in ("prior", "pre", "payment", "return", "work") else Holds.HEADER
    if last.endswith(("sessionid", "sessid")) or last in ("session", "signature", "sig"):
        return Holds.MAYBE
    return None


def field_pattern(name: str) -> str:
    """Matches a user's field name in any style: `home_address` also as `homeAddress` and `Home-Address`."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return r"[ _.\-]?".join(re.escape(word.lower()) for word in words)
