"""Keys that their form gives away, wherever they stand."""

import re
from collections.abc import Iterable

from otel_evidence._redaction import values
from otel_evidence._redaction.detectors import Basis, Detector, Scan, Secret, credential, regex

# Cues, and how the key starts. It goes on while letters, digits, "_" and "-" do.
_KEYS = {
    # OpenAI, Anthropic, DeepSeek, Stripe and many more; not the article number "sk-10023456".
    "sk rk": r"sk-(?![0-9]{8,12}\b)(?:[\w-]{13}|(?=[\w-]{0,11}\d)[\w-]{8})|[sr]k_(?:(?:live|test)_\w{8}|[^\W_]{24})",
    "whsec": r"whsec_\w{16}",
    "xoxa xoxb xoxe xoxp xoxr xoxs xapp": r"x(?:ox[abeprs]|app)-\d[\w-]{9}",  # Slack
    "ghp gho ghu ghs ghr pat": r"g(?:h[pousr]|ithub_pat)_\w{16}",
    "glpat": r"glpat-[\w-]{16}",  # GitLab
    "pypi": r"pypi-AgE[\w-]{16}",
    "npm": r"npm_[^\W_]{30}",
    "xai pplx tvly nvapi": r"(?:xai|pplx)-\w{20}|(?:tvly|nvapi)-[\w-]{20}",
    "hf gsk lsv shpat": r"(?:hf|gsk)_[^\W_]{20}|(?:lsv2|shpat)_\w{20}",  # Hugging Face, Groq, LangSmith, Shopify
    "hvs": r"hvs\.[\w-]{20}",  # Vault
    "gocspx ya *aiza": r"GOCSPX-[\w-]{16}|ya29\.[\w.-]{20,}|AIza[\w-]{30}",  # Google
    "*akia *asia *akid *ltai": r"A[KS]IA[A-Z0-9]{16}\b|AKID\w{28}|LTAI[^\W_]{12}",  # AWS, Tencent, Alibaba
    "sg": r"SG\.[\w-]{16,64}+\.[\w-]{16}",  # SendGrid
    "*eyj": r"(?<![_-])eyJ[\w-]{8,}+(?:\.[\w-]{2,}+){1,4}",  # a JSON Web Token
}
# Cues, and a pattern whose last group is the key.
_PLACES = {
    # The path of a Slack, Feishu, Discord, Teams or Zapier webhook.
    "hook hooks webhooks webhookb": r"hook(?:s\.slack\.com/\w+|(?<=/v2/hook)|s(?<=/api/webhooks)|b2|s/catch)"
    r"/([\w/@-]{12,}+)",
    "*aa": r":(?<=\d{6}:)(AA[\w-]{20,}+)",  # a Telegram bot
    "bot": r"/bot\d{5,12}+:([\w-]{12,}+)",
    # A password's hash, as in /etc/shadow.
    "$": r"\$(?:2[abxy]|[156y]|apr1|argon2i?d?)\$[\w./$=,+]{16,}+",
    # The body of a PEM or PGP private key, to its END line or as far as it looks like one.
    "begin": r"""-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----[\s\\]*+"""
    r"""((?:[\s\\]*+(?:[\w+/=:,.()]++|-(?!----)|",\s{0,40}"(?=[\w+/=]{16})))++)""",
}


def _read_key(scan: Scan, match: re.Match[str]) -> Iterable[Secret]:
    """Keys have digits or capitals; "sk-learn-compatible-api" has neither."""
    key = match[match.lastindex or 0]
    if key.islower() and not any(map(str.isdigit, key[:200])) and key.count("-") > 2:
        return ()
    return (credential(scan.text, *match.span(match.lastindex or 0), Basis.FORM),)


def _read_bearer(scan: Scan, match: re.Match[str]) -> Iterable[Secret]:
    start, end = match.span(1)
    return () if values.is_prose(scan.text[start:end], may_be_a_word=False) else (credential(scan.text, start, end),)


DETECTORS = (
    *(Detector(cues, regex(rf"(?<![^\W_])(?:{key})[\w-]*+", re.ASCII), _read_key) for cues, key in _KEYS.items()),
    *(Detector(cues, regex(place, re.ASCII), _read_key) for cues, place in _PLACES.items()),
    # "Bearer 9f8e7d6c", not "bearer bonds".
    Detector("bearer", regex(r"bearer {1,8}([\w.~+/=-]{5,}[\w=])"), _read_bearer, ignores_case=True),
)
