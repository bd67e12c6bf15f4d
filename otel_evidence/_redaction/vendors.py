"""Keys that their form gives away, wherever they stand."""

import re
from collections.abc import Iterable

from otel_evidence._redaction.detectors import Basis, Detector, Scan, Secret, credential, regex

_IS = r"""\\{0,7}["']?: \\{0,7}["']?"""
# How keys start that go on with 16 or more letters, digits, "_" and "-".
_PREFIXES = """whsec_ xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- xapp- ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glrt-
    pypi-AgE npm_ xai- pplx- tvly- nvapi- hf_ gsk_ lsv2_ shpat_ shpss_ hvs. GOCSPX- AIza AKID LTAI dop_v1_ dapi sbp_
    sb_secret_ ntn_ lin_api_ ATATT glsa_ glc_ dckr_pat_ tskey- r8_ pcsk_ figd_ PMAK- dp.st.prd. dp.pt. sntrys_ sntryu_
    AGE-SECRET-KEY- xkeysib- sq0atp- pscale_pw_ pscale_tkn_ NRAK- phx_"""
# Cues, and how other keys start.
_KEYS = {
    # OpenAI, Anthropic, DeepSeek, Stripe and many more; not the article number "sk-10023456".
    "sk rk": r"sk-(?![0-9]{8,12}\b)(?:[\w-]{13}|(?=[\w-]{0,11}\d)[\w-]{8})|[sr]k_(?:(?:live|test)_\w{8}|[^\W_]{24})",
    "ya": r"ya29\.[\w.-]{20,}",  # Google
    "sg": r"SG\.[\w-]{16,64}+\.[\w-]{16}",  # SendGrid
    "*eyj": r"(?<![_-])eyJ[\w-]{8,}+(?:\.[\w-]{2,}+){1,4}",  # a JSON Web Token
}
# Cues, and a pattern whose last group is the key.
_PLACES = {
    # The path of a Slack, Feishu, Discord, Teams or Zapier webhook.
    "hook hooks webhooks webhookb": r"hook(?:s\.slack\.com/\w+|(?<=/v2/hook)|s(?<=/api/webhooks)|b2|s/catch)"
    r"/([\w/@-]{12,}+)",
    # The id of an AWS key, and the 40 characters that follow it.
    "*asia *akia": r"A(?<![^\W_]A)[KS]IA[A-Z0-9]{16}\b",
    "*akia *asia": r"A[KS]IA[A-Z0-9]{16}[\s,:][^\n]{0,60}?(?<![\w/+])([A-Za-z0-9/+]{40})(?![\w/+])",
    # Fields that are secret by their company: a key of Cosmos DB, a private JSON Web Key, and what KMS decrypts.
    "*primary": rf"[pP]rimary\w{{0,20}}Key{_IS}([\w+/]{{40,}}+=*+)",
    "kty": rf"(?<=[\"'])(?:[dpqk]|d[pq]|qi){_IS}([\w-]{{20,}}+)",
    "*plaintext": rf"Plaintext{_IS}([\w+/]{{16,}}+=*+)",
    # OpenWeather's key, and the token that follows the id of a Twilio account.
    "appid client": r"(?:appid|AC[0-9a-f]{32})\W{1,20}([0-9a-f]{32})\b",
    "*aa": r":(?<=\d{6}:)(AA[\w-]{20,}+)",  # a Telegram bot
    "bot": r"/bot\d{5,12}+:([\w-]{12,}+)",
    # A password's hash, as in /etc/shadow.
    "*$": r"\$(?:2[abxy]|[156y]|apr1|argon2i?d?)\$[\w./$=,+]{16,}+",
    "md sha ssha pbkdf scram": r"(?:md5(?=[0-9a-f]{32}\b)|\{S?SHA\d{0,3}\}|pbkdf2[_:]sha\d{1,3}[$:]|SCRAM-SHA-256\$)"
    r"[\w./$=:+]{16,}+",
    # The body of a PEM or PGP private key, to its END line or as far as it looks like one.
    "begin": r"""-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----[\s\\]*+"""
    r"""((?>(?:[\s\\]*+(?:[\w+/=:,.()]++|-(?!----)|",\s{0,40}"(?=[\w+/=]{16})))+))""",
}


def _read_key(scan: Scan, match: re.Match[str]) -> Iterable[Secret]:
    """Keys have digits or capitals; "sk-learn-compatible-api" has neither."""
    key = match[match.lastindex or 0]
    if key.islower() and not any(map(str.isdigit, key[:200])) and key.count("-") > 2:
        return ()
    return (credential(scan.text, *match.span(match.lastindex or 0), Basis.FORM),)


def _prefixed(prefix: str) -> Detector:
    """It needs a digit or a capital, which `npm_config_registry_url` lacks."""
    cue, start = re.split("[^a-z]", prefix.lower())[0], re.escape(prefix)
    pattern = rf"{start}(?<![^\W_]{start})(?=[\w-]{{0,40}}?[0-9A-Z])[\w-]{{16,}}+"
    return Detector("*" * prefix.isalpha() + cue, regex(pattern, re.ASCII), _read_key)


DETECTORS = (
    *map(_prefixed, _PREFIXES.split()),
    *(Detector(cues, regex(rf"(?<![^\W_])(?:{key})[\w-]*+", re.ASCII), _read_key) for cues, key in _KEYS.items()),
    *(Detector(cues, regex(place, re.ASCII), _read_key) for cues, place in _PLACES.items()),
)
