"""Passwords that their place gives away: in command lines, connection strings, SQL and calls."""

import re
from collections.abc import Iterable

from otel_evidence._redaction import looks, names, values
from otel_evidence._redaction.detectors import Detector, Scan, Secret, regex
from otel_evidence._redaction.names import Holds
from otel_evidence._redaction.values import QUOTE

# Between two arguments: in a shell, in a list of strings, or in a list of YAML.
_GAP = rf"(?:{QUOTE},\s{{0,40}}+(?={QUOTE})|(?:{QUOTE})?\s{{0,9}}\n\ {{0,40}}-\ |(?:{QUOTE})?[ \t]++(?:\\++\s++)?)"
_ARGUMENT = rf"""(?:{QUOTE})?[^\s"'\\|;&]++"""
# The rest of a command, as far as the flag that follows.
_REST = r"""(?:[^\n|;&]|(?<=\S)[|;&](?=\S)|(?<=[\\,\["'\f])\n|\n(?=\ *-)){0,400}?(?<=[\s"'])"""
_USER = rf"""(?:{QUOTE})?[^\s"':%/]{{0,100}}+"""
_SLASH = r"\\{0,3}/"
_WORD = regex(r"""(?>(?:[^\s"'\\`;|]|\\++(?![\s"'])|[;|](?=\w))+)""")
# In `-u 'bob:two words'`, the password's quote stands before the user's name.
_OPENED_BEFORE_USER = regex(rf"""({QUOTE})[^\s"':%/]{{0,100}}[:%]\Z""")
_LOGIN = regex(r"""[:/](?<=\w.)([^\s"'/:]++)\Z""")
_SHORT_FLAG = regex(rf"-(?<![\w-]-)([pPktw])(?:{_GAP}|=|(?<=[pP])(?=\w))", re.VERBOSE)
_USER_FLAG = regex(r"(?<![\w/-])(?:-[uU]|--user|/U )")
_PORT_OR_PATH = regex(r"\d{1,5}|\d*+[.:][\d.:]++|[\w.-]*[/.][\w./-]*+")
_PAIR = regex(r"(?: |--from-literal=)\w[\w.-]*+=(?!@)")
# The quote in `run("mysql -p", x)` closes a string, and that in `-p')x9Lq2'` opens one.
_AFTER_STRING = regex(r"""[,\]})](?![^\s"']{5,}+["'])|$""")


def _flag(letters: str) -> str:
    """`-p x`, `-p=x` or `-px`."""
    return rf"{_REST}-{letters}(?:{_GAP}|=|(?![a-z]++[ =]))"


# Programs, and what leads from their name to the password.
_PROGRAMS = {
    "mysql mysqldump mysqladmin mysqlimport mysqlsh mariadb unrar rar": rf"{_REST}-p(?!{QUOTE},)",
    "curl http https xh": rf"{_REST}(?:-[a-zA-Z]{{0,4}}[uUa]|--(?:proxy-)?user|--auth)(?:{_GAP}|=)?{_USER}:(?!//)",
    "lftp": rf"{_REST}-u{_GAP}(?:{QUOTE})?[\w.@-]++,",
    "xfreerdp": rf"{_REST}/p:",
    "sshpass": rf"{_GAP}(?:{QUOTE})?-p{_GAP}?",
    "login mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh beeline": _flag("p"),
    "sqlcmd bcp osql isql tsql zip unzip ipmitool mosquitto_pub mosquitto_sub": _flag("P"),
    "redis-cli valkey-cli": rf"{_REST}(?:-a|AUTH|auth){_GAP}",
    "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd": _flag("w"),
    "snmpwalk snmpget snmpset": _flag("[cAX]"),
    "ssh-keygen": _flag("[NP]"),
    "openssl": rf"{_REST}(?:-k{_GAP}|pass:)",
    "smbclient rpcclient": rf"{_REST}(?:-U|--user=?){_GAP}?{_USER}%",
    "sqlplus sqlldr expdp impdp rman": rf"{_REST}(?:userid=)?\w{{1,40}}/(?=[^\s/]++(?:[\s@\"']|$))",
    "htpasswd": rf"\ (?:-\w++\ )*?-\w*b\w*+(?>(?:\ -\w++)*)(?:\ {_ARGUMENT}){{1,2}}\ (?![>|&;])",
    "rabbitmqctl": rf"{_REST}(?:add_user|change_password){_GAP}{_ARGUMENT}{_GAP}",
    "net": rf"\ (?:user\ \S++|use\ {_REST}/u(?:ser)?:\S++)\ (?!/)",
    "vault wandb cargo": r"\ (?:login|operator\ unseal)\ (?=\S*\d)",
    "security": rf"\ add-\w++-password{_REST}-w{_GAP}",
    "poetry": r"\ config\ http-basic\S++\ \S++\ ",
    "mc": r"\ alias\ set(?:\ \S++){3}\ ",
    "pulumi": r"\ config\ set\ (?:--secret\ \S++\ |\S++\ (?:--secret\ |(?=\S++\ --secret)))",
    "mysqladmin nmcli": rf"{_REST}password{_GAP}",
    "ConvertTo-SecureString": r"\ (?:-String\ )?",
}
# Cues, and a pattern whose last group is the password, or else that ends where it starts.
_PLACES = {
    "z za": rf"7za?\ {_REST}-p",
    "stdin": r"(?:echo|printf)\ (?:-n\ )?(?=[^\n|]{1,200}\|[^\n|]{0,200}(?:password-|passwd\ --)stdin)",
    "sudo": r"echo\ (?=[^\n|]{1,200}\|\ ?sudo\ -S)",
    "chpasswd": rf"echo\ {_USER}:(?=[^\n|]{{1,200}}\|\ ?(?:sudo\ )?chpasswd)",
    # SQL
    "identified": rf"(?i:identified\ (?:with\ \S++\ )?(?:by|as)\ (?:password\ |values\ )?)"
    rf"(?={QUOTE}|[A-Za-z]*+[\d\#$]|\w++;|(?<=BY\ ))",
    "replace": rf"(?i:identified\ by\ \S++\ replace\ )(?={QUOTE})",
    "password": r"(?i:set\ password\ for\ \S++\ ?=\ ?(?:password\()?)",
    "setuser": r"(?i:setuser)\ [^\n>]{1,200}>",
    "*crypt_ addlogin": rf"(?i:\bcrypt\(|(?:(?:sym|aes)_..crypt\(|sp_addlogin\ )[^,]{{1,100}},\ ?)(?={QUOTE})",
    "auth": r"AUTH(?<!\wAUTH)\ (?:\w++\ (?=\S*\d))?(?=\S*\d)",
    # login("bob", "x"), HTTPBasicAuth("bob", "x"), getConnection(url, "bob", "x")
    "login *auth *cred getconnection": rf"""\((?:(?<=login\()|(?<=[Aa]uth\()|(?<=Credential\()|(?<=Credentials\()
        |(?<=authenticate\()|(?<=getConnection\()[^,]{{1,300}},)[^,()]{{1,100}},\ ?(?={QUOTE})""",
    # What a script of `expect` types at a prompt.
    "send sendline": rf"ass(?:word|phrase)[^\n]{{0,40}}?\s++(?:\w++\.)?send(?:line)?[(\ -]++(?={QUOTE})",
    # A value that stands further from its name.
    "question": r"(?i:security\ question:[^\n]{1,200}\s++answer:\ )",
    "*password": rf",\ (?i:\w*password)\ =\ {QUOTE}[^,\n]{{1,100}},\ (?={QUOTE})",
    # A router's settings give the kind of cipher first.
    "password secret": r"(?:password|secret)\ [05789]\ (?=\S{6,}+(?:[\r\f\n]|$))",
    # What `netsh` shows of a wireless network.
    "key": r"Key\ Content\ ++:\ ",
    # What GitHub is told to mask, and Bundler's logins.
    "*mask": r"::add-mask::",
    "bundle": r"BUNDLE_\w+__\w++:\ (?=\S+:)",
    # .netrc
    "machine": r"\bmachine\ \S++\s++login\ \S++\s++password\ ++",
    # postgres://bob:p@ss@db/x, or a token in the user's place; not https://host:8080/a@b.
    "*@": rf""":{_SLASH}{_SLASH}(?:[^\s/:"'?\#]{{0,128}}+:(?!\d{{1,5}}[/?,])((?:[^\s"@:]|[@:](?!{_SLASH})){{1,256}}?)
        @(?=[\w.\[/-]{{1,255}}+(?![\w.!$%^*-]{{0,64}}+@|:[a-z][\w/]{{0,64}}+@))|([\w-]{{20,256}}+)@)""",
    # Go's bob:x@tcp(db:3306)/shop and bob:x@/shop, and Oracle's scott/x@db:1521
    "*@_ *@tcp *@unix": r"""[:/](?<=\w.)(?!/|\w+/[^\s"']*@//)([^\s"']{1,256}?)@(?:tcp[46]?\(|unix\(|/)""",
    "oracle conn": r"""(?i:oracle:\w{3,4}:|\bconn(?:ect)?\ )\w{1,64}/([^\s"'/]{1,256})@""",
    # The code that lets a phone join a network.
    "wifi": r"""WIFI:(?:[A-Z]:[^;\n]*+;)*?P:([^;\s"']++)""",
    # The code with which someone signs in, in a message or on the way back from OAuth.
    "code": r"""code(?::?\ (\d{4,8})\ to\ (?:sign|log|verify|reset)|\ you\ (?:texted|sent)\ me\ is\ (\d{4,8})
        |(?<=[?&]code)=([\w.%/-]{12,}+)(?=&s[tc]))""",
    # What `sed` puts in the place of a name.
    "sed": r"""s[/|]\W{0,2}\w*(?:PASSWORD|SECRET|TOKEN|API_KEY)\w*+\W{0,2}[/|]([^\s/|=$]++)[/|]""",
    # The link that resets a password or signs someone in.
    "reset magic invite": r"""(?:reset|magic|invite)[\w/-]{0,30}(?:/(?=[\w-]{24})|\?\w=)([\w-]{16,}+)""",
}
# The same, where only what looks like a password is one.
_LIKELY_LEADS = {
    "*-u_ *-user_ *-login_ auth": rf"(?:-u|--user|--login|\ auth)(?:{_GAP}|=){_USER}:",
    "community": r"community(?:\ |:\ |\ ?=\ ?)",
    # Calls whose first argument is a password or a key.
    "hashpw checkpw bcrypt fernet hmac cookieparser": r"""(?:hashpw|checkpw|bcrypt\.(?:hash|compare)\w*+|Fernet
        |hmac\.new|cookieParser)\((?=b?\W)""",
    "secure": r"\bsecure:\ ",
}


def _read_argument(scan: Scan, lead: re.Match[str]) -> Iterable[Secret]:
    text, start = scan.text, lead.end()
    scan.spend(10)
    if opening := _OPENED_BEFORE_USER.search(text, max(lead.start(), start - 110), start):
        end = values.string_end(scan, start, opening[1])
    elif opening := values.STRING_START.match(text, start):
        start = opening.end()
        end = start if _AFTER_STRING.match(text, start) else values.string_end(scan, start, opening[1])
    elif word := _WORD.match(text, start):
        password = word[0].rstrip(",)")
        end = start + len((text[start - 1] == "/" and password.rpartition("@")[0]) or password)  # scott/x@db
    else:
        return ()
    is_flag = text.startswith("-", start) and not looks.is_jumbled(text[start:end])
    return () if is_flag else values.secrets_in(scan, start, end, Holds.PASSWORD)


def _read_pairs(scan: Scan, command: re.Match[str]) -> Iterable[Secret]:
    """All that a command puts into a store of secrets is secret, whatever its key."""
    return [secret for key in _PAIR.finditer(scan.text, *command.span()) for secret in _read_argument(scan, key)]


def _read_login(scan: Scan, at_host: re.Match[str]) -> Iterable[Secret]:
    login = _LOGIN.search(scan.text, max(0, at_host.start() - 257), at_host.start())
    return _read_place(scan, login) if login else ()


def _read_flag(scan: Scan, flag: re.Match[str]) -> Iterable[Secret]:
    """Of a program that we do not know. `-p` is as often a port or a path, so the value must look the part."""
    text, at = scan.text, flag.start()
    before, after = re.split(r"[\n|;&]", text[max(0, at - 200) : at])[-1], re.split(r"[\n|;&]", text[at : at + 200])[0]
    is_unknown = names.listed("programs").isdisjoint(re.findall(r"[\w-]+", before))
    has_user = _USER_FLAG.search(before + after)
    is_apart = len(flag[0]) > 2
    for secret in _read_argument(scan, flag):
        value = secret.value
        if not is_apart and value[0].islower() and not (has_user and looks.is_unlike_a_word(value)):  # -print0
            continue
        if is_unknown and flag[1] in "pP":
            is_secret = not _PORT_OR_PATH.fullmatch(value) if has_user else looks.may_be_a_password(value)
        else:
            is_secret = is_unknown and value.isalnum() and looks.is_random(value, 32)
        if is_secret or (looks.is_jumbled(value) and "/" not in value):
            yield secret


def _read_likely(scan: Scan, lead: re.Match[str]) -> Iterable[Secret]:
    return [secret for secret in _read_argument(scan, lead) if looks.may_be_a_password(secret.value)]


def _read_place(scan: Scan, match: re.Match[str]) -> Iterable[Secret]:
    if match.lastindex:
        return values.secrets_in(scan, *match.span(match.lastindex), Holds.PASSWORD)
    return _read_argument(scan, match)


def _program(name: str, lead: str) -> Detector:
    # The name comes first, as `re` skips to a literal many times faster than it tries a look-behind.
    pattern = rf"{name}(?<![\w-]{name})(?:\.exe)?(?![\w:/.-]){lead}"
    return Detector(re.split("[-_]", name.lower())[0], regex(pattern, re.VERBOSE), _read_argument)


DETECTORS = (
    # bob:x@db:3306 and scott/x@db:1521
    Detector("*@", regex(r"@[\w.-]{1,255}+:\d{4,5}\b"), _read_login),
    Detector("*-p *-k_ *-t_ *-w_", _SHORT_FLAG, _read_flag),
    Detector(
        "secret secrets kv",
        regex(r"(?:create secret generic|vault kv put|secrets set) (?:[^\n|;&]|(?<=[\\\f])\n){1,2000}"),
        _read_pairs,
    ),
    Detector("u", regex(rf"/(?<!\S/)(P){_GAP}", re.VERBOSE), _read_flag),
    *(Detector(cues, regex(lead, re.VERBOSE), _read_likely) for cues, lead in _LIKELY_LEADS.items()),
    *(_program(name, lead) for programs, lead in _PROGRAMS.items() for name in programs.split()),
    *(Detector(cues, regex(place, re.VERBOSE | re.ASCII), _read_place) for cues, place in _PLACES.items()),
)
#: A line of .pgpass, which has no word to be known by.
PGPASS = Detector("", regex(r""":(?:1?5432|6432):[\w*-]{1,64}:[\w.@*-]{1,64}:([^\s"'\\]++)"""), _read_place)
