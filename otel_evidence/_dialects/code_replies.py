"""Reads the replies of agents that act by writing Python, and answer by calling `final_answer` in it."""

import re

from otel_evidence._dialects.parts import Part, Says

_COMPUTED = "the agent's code computes its answer, which no span shows; instrument the agent's framework too"
# The last block of a reply, whose end a stop sequence may have cut off.
_CODE = re.compile(
    r"(?:^```(?:py|python|tool_code)?[ \t]{0,9}\n|^<code>)(?P<code>.{1,100000}?)(?:```|</code>|\Z)", re.S | re.M
)
_ENDINGS = ("", "<end_code>", "<end_action>")
# A call at the start of a line. Not "def final_answer(" or a sentence about it.
_FINAL_ANSWER = re.compile(r"^[ \t]{0,40}final_answer\(\s{0,99}(?:answer ?= ?)?", re.MULTILINE)
# One string literal with the space after it: "a", 'a' or f"""a""".
_STRING = re.compile(r"""([fFrR]?)(\"\"\"|'''|"|')((?:\\.|[^\\]){0,50000}?)\2\s{0,99}""", re.DOTALL)
# The whole argument, if it is a name or a number: "total)", "4.5)". Not "a + b)".
_WORD = re.compile(r"([\w.-]{1,80})\s{0,99}\)")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "\n": "", "\\": "\\", '"': '"', "'": "'"}


def call_in_code(reply: str) -> Part | None:
    """The answer or the action that a reply's code stands for. None if the code is only shown to the user."""
    if "final_answer(" not in reply and not reply.lstrip().startswith(("Thought:", "Code:", "<code>")):
        return None
    blocks = list(_CODE.finditer(reply))
    if blocks and reply[blocks[-1].end() :].strip() not in _ENDINGS:
        return None
    code = blocks[-1]["code"] if blocks else reply
    if calls := list(_FINAL_ANSWER.finditer(code)):
        # Of several, we cannot tell which one ran.
        answer = _argument(code, calls[0].end()) if len(calls) == 1 else None
        return Part(Says.CALL, answer, "final_answer", gap=_COMPUTED if answer is None else None)
    return Part(Says.CALL, code.strip(), "python") if blocks and "Answer:" not in reply else None


def _argument(code: str, at: int) -> str | None:
    if word := _WORD.match(code, at):
        if word[1].lstrip("-")[:1].isdigit():
            return word[1]
        assigned = list(re.finditer(rf"\b{re.escape(word[1])} ?(\+?=) ?\(?\s{{0,99}}", code[:at]))
        return _literal(code, assigned[0].end()) if [found[1] for found in assigned] == ["="] else None
    return _literal(code, at)


def _literal(code: str, at: int) -> str | None:
    """The value of the string literals at a place, if nothing else goes into it."""
    pieces = []
    while string := _STRING.match(code, at):
        prefix, text = string[1].lower(), string[3]
        if prefix == "f" and "{" in text:
            return None
        pieces.append(text if prefix == "r" else _ESCAPE.sub(_unescaped, text))
        at = string.end()
    return "".join(pieces) if pieces and not code.startswith(("+", "%", ".", "*", "if "), at) else None


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1][1:], 16)) if len(escape[1]) > 1 else _ESCAPED.get(escape[1], escape[0])
