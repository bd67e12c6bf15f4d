"""What a name governs in a tree: all that lies below it, or the value beside it in `{"name": "pin", "value": 1}`."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile

from otel_evidence._redaction import looks, names
from otel_evidence._redaction.detectors import Detector, Scan, Secret, credential, regex
from otel_evidence._redaction.names import Holds, is_a
from otel_evidence._redaction.nesting import Node, trees_at
from otel_evidence._redaction.values import QUOTE, doubtful, secrets_in

#: How many fields may stand between a name and its value.
_REACH = 16


def below(scan: Scan, top: Node, holds: Holds) -> Iterator[Secret]:
    """The secrets in the list, object or block that a name is the key of."""
    is_bracket = scan.text.startswith(("{", "[", "("), top.start)
    if holds is Holds.DROPPED and is_bracket:
        quote = re.search(rf"({QUOTE})\W*\Z", scan.text[top.begin : top.start])
        yield credential(scan.text, top.start, top.end)._replace(quote=quote[1] if quote else "")
    is_login = holds is Holds.HEADER and [child.key for child in top.children] == ["", ""]  # auth=(user, password)
    pending = top.children[is_login:] if holds is not Holds.MAYBE else []
    while pending:
        scan.spend(2)
        node = pending.pop()
        is_value = not node.key or is_a("value", node.key)
        if holds in names.NUMBERS and not (is_value or node.key == "number"):
            continue
        if holds is not Holds.DROPPED and names.is_description(node.key):
            continue
        if node.children:
            pending += node.children
        else:
            # Without quotes, code, a setting or a sentence is more likely than a password that is a plain word.
            is_listed = is_value and not is_bracket and holds is Holds.PASSWORD and _is_a_word(scan, node)
            is_sure = node.is_literal or is_listed
            yield from secrets_in(scan, node.start, node.end, holds if is_sure else doubtful(holds))


def beside(scan: Scan, path: list[Node], holds: Holds, *, is_sure: bool = False) -> list[Secret]:
    """The value in the record of which the last node gives the name."""
    name = path[-1]
    first_word = names.words_in(scan.text[name.start : name.end])[:1]
    is_sure |= is_a("naming", name.key) and names.listed("verbs").isdisjoint(first_word)
    for fields in _other_fields(path):
        scan.spend(5 * len(fields))
        # A key such as `text` may as well hold a remark on the name.
        texts = (field for field in fields if is_a("content", field.key) and not field.children)
        values = [field for field in fields if is_a("value", field.key)] or [
            field for field in texts if holds in names.PERSONAL or (is_sure and _is_a_word(scan, field, max_words=4))
        ]
        if values:
            return [one for field in values for one in _all_in(scan, field, holds if is_sure else doubtful(holds))]
    return []


def _other_fields(path: list[Node]) -> Iterator[list[Node]]:
    """Those after the name, and then those before it. Records without brackets end where the name's key comes again."""
    if not (name := path[-1]).key:
        return
    fields = path[-2].children
    at = path[-2].index(name.begin)
    yield list(takewhile(lambda field: field.key != name.key, fields[at + 1 : at + _REACH]))
    before = fields[max(0, at - _REACH) : at]
    if all(field.key != name.key for field in before):
        yield before


def _all_in(scan: Scan, node: Node, holds: Holds) -> Iterator[Secret]:
    for leaf in node.leaves():
        if leaf is node or not names.is_description(leaf.key):
            yield from secrets_in(scan, leaf.start, leaf.end, holds)


def _is_a_word(scan: Scan, node: Node, max_words: int = 1) -> bool:
    value = scan.text[node.start : node.end]
    is_short = value.count(" ") < max_words and "\n" not in value
    return is_short and not value.endswith((".", "?")) and not looks.is_sentence(value)


def _read_marked(scan: Scan, mark: re.Match[str]) -> Iterable[Secret]:
    paths = trees_at(scan, mark.start())[1]
    return [one for path in paths if path[-1].key for one in beside(scan, path, Holds.TOKEN, is_sure=True)]


def _read_data(scan: Scan, mark: re.Match[str]) -> Iterator[Secret]:
    """Every value of the record's `data` is secret, whatever its key."""
    for path in trees_at(scan, mark.start())[1]:
        for field in chain(path[-1:], *_other_fields(path)):
            for part in field.children if field.key in ("data", "stringData") else ():
                for leaf in part.leaves() if part.key != "metadata" else ():
                    yield from secrets_in(scan, leaf.start, leaf.end, Holds.TOKEN)


#: Records that say of themselves that they are secret, as those of AWS, Terraform, 1Password, Kubernetes and Vault do.
DETECTORS = (
    Detector("securestring concealed", regex("SecureString|CONCEALED"), _read_marked),
    Detector(
        "sensitive *secret secured masked",
        regex(rf"(?:sensitive|secret|secured|masked)(?:{QUOTE})? *[:=] *true"),
        _read_marked,
        ignores_case=True,
    ),
    Detector("kind", regex(rf"kind(?:{QUOTE})?: ?(?:{QUOTE})?Secret\b"), _read_data),
    Detector("lease stringdata", regex("lease_duration|stringData"), _read_data),
)
