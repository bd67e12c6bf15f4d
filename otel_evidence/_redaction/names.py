"""What a field's name says of its value."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache

from otel_evidence._redaction.detectors import regex


class Holds(Enum):
    #: Something a person chose, which may be ordinary words.
    PASSWORD = auto()
    TOKEN = auto()
    #: An HTTP header's value, which may start with a scheme and hold spaces.
    HEADER = auto()
    #: A secret only if the value looks random, as with `key` or `session`.
    MAYBE = auto()
    #: Anything at all: the user named the field.
    DROPPED = auto()
    PHONE = auto()
    CARD = auto()
    IBAN = auto()
    #: The number by which a state knows a person.
    IDENTITY = auto()
    #: An order's or a parcel's number, however it is grouped.
    REFERENCE = auto()
    #: An id or an amount, if its digits are unbroken.
    PLAIN_NUMBER = auto()


NUMBERS = (Holds.PHONE, Holds.CARD, Holds.IBAN, Holds.IDENTITY, Holds.REFERENCE, Holds.PLAIN_NUMBER)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


#: Every credential's name has one of these, written as `Detector.cues` are. "_" marks the end of a word.
CREDENTIAL_CUES = """*pass *pwd *pw_ pat *pin_ pincode pins *otp_ *cvv cvc *key *token *secret *cred *cookie *auth
    *jwt *sess sig *signature psk mnemonic *phrase code codes
    密码 密碼 口令 验证码 驗證碼 密钥 秘钥 私钥 密鑰 金鑰 私鑰 令牌"""
PERSONAL_CUES = """*phone *mobile tel fax cell msisdn whatsapp *card cc *ccnum pan visa amex *iban *ssn sin *social *tax
    tin *national *identity 电话 電話 手机 手機 卡号 卡號 银行卡 信用卡 身份证 身份證"""

_CHINESE = {
    Holds.PASSWORD: ("密码", "密碼", "口令", "验证码", "驗證碼"),
    Holds.TOKEN: ("密钥", "秘钥", "私钥", "密鑰", "金鑰", "私鑰", "令牌"),
    Holds.PHONE: ("电话", "電話", "手机", "手機"),
    Holds.CARD: ("卡", "卡号", "卡號"),
    Holds.IDENTITY: ("身份证", "身份證"),
    Holds.REFERENCE: ("订单", "訂單", "运单", "单号", "單號", "流水号", "编号", "編號"),
}
#: After a Chinese name, these add nothing to it.
CHINESE_NUMBER = "号码|號碼|编号|号|號"

_PASSWORDS = ("password", "passwd", "passphrase", "passcode", "pwd", "pincode", "passwort", "bindpw", "rootpw")
_SHORT_PASSWORDS = _words("pin pins cvv cvc otp totp pw psk mnemonic")
#: Last words that name a password only after one of these.
_PASSWORD_OWNERS = {
    "pass": _words(
        """db database user admin root smtp mail email ftp sftp proxy redis mysql pg postgres mongo ssh wifi login key
        store require default auth ldap rabbitmq mq sql vpn api app new old"""
    ),
    "phrase": _words("seed recovery secret"),
    "code": _words("verification security recovery backup mfa"),
}
_SECRET_KEYS = _words(
    """api access secret private priv signing encryption master license licence app account subscription client
    session auth ssh service consumer shared preshared stream admin functions unseal"""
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
    """value val hash digest string str text plain plaintext raw b64 base64 hex pem json data confirm confirmation
    again code number header base new old prod dev test live"""
)
#: After a credential's name or below it, these mean a fact about it.
ABOUT = _words(
    """id ids name names type count length len size limit usage used policy url uri endpoint path file arn ref version
    expires expiry expiration at date time ttl status state method mode scope scopes address symbol hint prefix
    fingerprint required enabled title description format user username email domain host provider region algorithm
    pattern regex message stdin in"""
)
_WORD = regex(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+(?:64|3)?")
# Each is matched at the end of a name in lower-case words: "home phone", "card no", "tracking number".
_NUMBER_NAMES = {
    Holds.PHONE: r"(?!i|head|ear|micro)\w*phone|mobile|tel|fax|cell|msisdn|whatsapp",
    Holds.CARD: r"(?:credit|debit|bank|master)?card(?: id)?|cc|pan|visa|amex",
    Holds.IBAN: r"iban",
    Holds.IDENTITY: r"ssn|sin|tin|social(?: security| insurance)?|(?:tax|national) ?id|identity",
    Holds.REFERENCE: r"order|tracking|invoice|shipment|parcel|waybill|booking|confirmation|reference|ref|serial|ticket"
    r"|transaction|receipt|sku|isbn|ean|upc|imei|barcode",
    Holds.PLAIN_NUMBER: r"id|uid|size|bytes|amount|total|count|balance|cap|volume|revenue|time|timestamp|seed",
}
_NUMBER_NAME = regex(
    r"\b(?:"
    + "|".join(f"(?P<{holds.name}>{names})" for holds, names in _NUMBER_NAMES.items())
    + r")(?: ?(?:number|num|nr|no|code|home|work|e))?(?(REFERENCE)(?: ?id)?)s?$"
)
HARMLESS_CUES = " ".join(
    [*(f"*{name}" for name in _NUMBER_NAMES[Holds.REFERENCE].split("|")), *_CHINESE[Holds.REFERENCE]]
    + [f"*{name}" for name in _NUMBER_NAMES[Holds.PLAIN_NUMBER].split("|")]
)


@lru_cache(maxsize=4096)
def what_it_holds(name: str, drop_fields: Sequence[str] = ()) -> Holds | None:
    """`dbPassword`, `X-API-Key` and `SECRET_KEY_BASE` hold credentials; `max_tokens` and `token_count` do not."""
    if any(re.fullmatch(field_pattern(field), name.lower()) for field in drop_fields):
        return Holds.DROPPED
    if not name[-1:].isascii():
        names = (name, re.sub(f"(?:{CHINESE_NUMBER})$", "", name))
        return next((holds for holds, ends in _CHINESE.items() for one in names if one.endswith(ends)), None)
    words = [word.lower() for word in _WORD.findall(name)]
    holds, number = _credential(words), _NUMBER_NAME.search(" ".join(words))
    return holds or (Holds[next(kind for kind, word in number.groupdict().items() if word)] if number else None)


def is_description(key: str) -> bool:
    """Inside `"credentials": {...}`, these describe the secret."""
    words = [word.lower() for word in _WORD.findall(key)]
    return bool(words) and (words[-1] in ABOUT or words[0].startswith(("expir", "creat", "updat")))


def field_pattern(name: str) -> str:
    """Matches a user's field name in any style: `home_address` also as `homeAddress` and `Home-Address`."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return r"[ _.\-]?".join(re.escape(word.lower()) for word in words)


def _credential(words: list[str]) -> Holds | None:
    if not words or words[-1] in ABOUT:
        return Holds.MAYBE if words[-2:] == ["session", "id"] else None
    if holds := _ending(words):
        return holds
    if words[-1] in _SAME_THING:
        holds = _credential(words[:-1])
        return None if holds is Holds.HEADER and words[-1] in ("code", "number") else holds
    # API_KEY_OPENAI
    inner = (_ending(words[:end]) for end in range(1, len(words)))
    return Holds.MAYBE if any(holds in (Holds.PASSWORD, Holds.TOKEN) for holds in inner) else None


def _ending(words: list[str]) -> Holds | None:
    last, before = words[-1], words[-2] if len(words) > 1 else ""
    single = last if last.endswith("ss") else last.removesuffix("s")
    if single.endswith(_PASSWORDS) or last in _SHORT_PASSWORDS or before + last in _PASSWORDS:
        return Holds.PASSWORD
    for noun, owners in _PASSWORD_OWNERS.items():
        if single.endswith(noun):
            owner = single.removesuffix(noun) or before
            return Holds.PASSWORD if owner in owners else Holds.TOKEN if words == ["pass"] else None
    if single.endswith("token"):
        owner = single.removesuffix("token") or before
        if single != last:
            return Holds.TOKEN if owner in _SECRET_TOKENS else None
        return None if owner in _HARMLESS_TOKENS else Holds.TOKEN
    if single.endswith("key"):
        owner = single.removesuffix("key") or before
        return Holds.TOKEN if owner in _SECRET_KEYS else None if owner in _HARMLESS_KEYS else Holds.MAYBE
    if single.endswith(("secret", "credential")) or last in ("creds", "jwt", "masterauth"):
        return Holds.TOKEN
    if last in ("authorization", "authorisation", "auth") or single == "cookie":
        return None if before in ("prior", "pre", "payment", "return", "work") else Holds.HEADER
    if last.endswith(("sessionid", "sessid")) or last in ("session", "signature", "sig", "pat"):
        return Holds.MAYBE
    return None
