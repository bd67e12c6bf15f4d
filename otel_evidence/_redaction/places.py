"""Passwords that have a fixed place in an address, a line or a call, whatever they look like."""

import re
from collections.abc import Iterable
from functools import partial

from otel_evidence._redaction.detectors import Detector, Scan, Secret, regex
from otel_evidence._redaction.looks import COMPLEX
from otel_evidence._redaction.names import Holds
from otel_evidence._redaction.values import QUOTE, secrets_in

_SLASH = r"\\{0,3}/"
_LOGIN, _STRING = regex(r"""[:/](?<=\w.)([^\s"'/:]+)@[\w.-]++:\Z"""), regex(rf"""["'](?!.*=)({COMPLEX})\Z""")
# Cues, and a pattern whose last group is the password.
_PLACES = {
    # postgres://bob:p@ss@db/x, or a token in the user's place; not https://host:8080/a@b.
    "*@": rf""":{_SLASH}{_SLASH}(?:[^\s/:"'?\#]{{0,128}}+:(?!\d{{1,5}}[/?,])((?:[^\s"@:]|[@:](?!{_SLASH})){{1,256}}?)
        @(?=[\w.\[/-]{{1,255}}+(?![\w.!$%^*-]{{0,64}}+@|:[a-z][\w/]{{0,64}}+@))|([\w-]{{20,256}}+)@)""",
    # Go's bob:x@tcp(db:3306)/shop and bob:x@/shop, and Oracle's scott/x@db:1521
    "*@_ *@tcp *@unix": r"""[:/](?<=\w.)(?!/|\w+/[^\s"']*@//)([^\s"']{1,256}?)@(?:tcp[46]?\(|unix\(|/)""",
    "oracle conn": r"""(?i:oracle:\w{3,4}:|\bconn(?:ect)?\ )\w{1,64}/([^\s"'/]{1,256})@""",
    "sqlplus sqlldr expdp impdp rman": r"""(?:sqlplus|sqlldr|expdp|impdp|rman)(?:\ -\w++){0,3}\ (?:userid=)?["'\\]{0,4}
        \w{1,40}/([^\s"'\\]{1,256}?)(?=@[\w./:-]++(?![^\s"'\\])|[\s"'\\]|$)""",
    # login("bob", "x") and HTTPBasicAuth("bob", "x")
    "login *auth *cred": rf"""\((?:(?<=login\()|(?<=[Aa]uth\()|(?<=Credential\()|(?<=Credentials\())
        {QUOTE}(?!{QUOTE})[^,()]{{1,100}},\ ?{QUOTE}([^"'\\\n]{{1,256}}+)(?={QUOTE}[,)])""",
    # A note such as "root/Site@2026", but not a path.
    "root admin": r"""/(?:(?<=(?<!/)root/)|(?<=(?<!/)admin/))
        ((?=\w++[!@#$])(?=\D{1,30}\d)[\w!@#$%^&*]{7,40}+)(?![./-]\w)""",
    "requirepass masterauth": r"""(?:requirepass|masterauth)\ ([^\s"'\\]++)(?=[\r\f\n"]|$)""",
    # Redis's prompt and its users; not SMTP's "> AUTH LOGIN".
    "auth setuser": r""">(?:(?<=[\d\]]>)\ (?i:auth)\ (?![^\s"\\]++\ )|(?<=\ on\ >))([^\s"'\\]++)""",
    "identified": r"""IDENTIFIED\ BY\ (?![A-Z]++\b)(\w[^\s"'\\;]*+)""",
    "*community": r"""(?:snmp-server\ |r[ow])community\ ([^\s"'\\]++)""",
    "stats lftp": r"""(?:stats\ auth|lftp\ -u)\ [\w.-]++[:,]([^\s"'\\]++)""",  # the first is HAProxy's
    "xfreerdp": r"""xfreerdp[^\n]{0,200}?\ /p:([^\s"'\\]++)""",
    # Google's app passwords, whose letters spell no words.
    "*assword": r"""(?i:password)[^\n]{1,40}?\b(?=[a-z\ ]{0,18}(?:[jqxz]|[^aeiouy\W]{4}|\b[^aeiouyhlrw\W]{3}))
        ((?:[a-z]{4}\ ){3}[a-z]{4})(?!\ ?\w)""",
    # "Bearer 9f8e7d6c", but not "bearer bonds".
    "bearer": r"(?i:bearer)\ {1,8}(?=[\w.~+/-]{0,40}?(?:[\d_]|[a-z][A-Z]))([\w.~+/=-]{5,}[\w=])",
    # The code that lets a phone join a network.
    "wifi": r"""WIFI:(?:[A-Z]:[^;\n]*+;)*?P:([^;\s"']++)""",
    # The way back from OAuth, and the link that resets a password or signs someone in.
    "code": r"code(?<=[?&]code)=([\w.%/-]{12,}+)(?=&s[tc])",
    "reset magic invite": r"(?:reset|magic|invite)[\w/-]{0,30}(?:/(?=[\w-]{24})|\?\w=)([\w-]{16,}+)",
}


def _read_place(scan: Scan, match: re.Match[str]) -> Iterable[Secret]:
    return secrets_in(scan, *match.span(match.lastindex or 0), Holds.PASSWORD)


def _read_back(place: re.Pattern[str], scan: Scan, end: re.Match[str]) -> Iterable[Secret]:
    """For a place whose end is quicker to search for than its start."""
    found = place.search(scan.text, max(0, end.start() - 257), end.end())
    return _read_place(scan, found) if found else ()


DETECTORS = (
    # bob:x@db:3306 and scott/x@db:1521
    Detector("*@", regex(r"@[\w.-]{1,255}+:(?=\d{4,5}\b)"), partial(_read_back, _LOGIN)),
    # A string such as "Summer2024!" needs nothing near it.
    Detector("*!", regex(rf"""![^\s"'\\]{{0,60}}+(?={QUOTE})"""), partial(_read_back, _STRING)),
    *(Detector(cues, regex(place, re.VERBOSE | re.ASCII), _read_place) for cues, place in _PLACES.items()),
)
#: A line of .pgpass, which has no word to be known by.
PGPASS = Detector("", regex(r""":(?:1?5432|6432):[\w*-]{1,64}:[\w.@*-]{1,64}:([^\s"'\\]++)"""), _read_place)
