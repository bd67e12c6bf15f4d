"""Some agents write tool calls, results, reasoning and earlier turns into plain text. This takes them out again."""

import re
from dataclasses import replace

from otel_evidence._dialects.code_replies import call_in_code
from otel_evidence._dialects.parts import Part, Says

_MAX_CHARS = 100_000
# The start of one call in smolagents' list, which is printed the way Python prints it.
_LISTED_CALL = re.compile(
    r"\{'id': '([^']{0,200})', 'type': 'function', 'function': \{'name': '([^']{1,200})', 'arguments': "
)
# ReAct's "Action: search\nAction Input: {...}", and not a sentence that mentions an action.
_ACTION = re.compile(r"^Action: {0,3}(.{1,200})\n{1,3}Action Input: {0,3}", re.MULTILINE)
_ANSWER = re.compile(r"^(?:Final )?Answer:", re.MULTILINE)
# Google ADK retells other agents' turns as the user's: "[billing] said: ...". Not "[1] said Smith".
_RELAYED = re.compile(
    r"\[\w{1,100}\] (?:said:|thought:|called tool `(?P<called>[^`]{1,200})` with parameters:"
    r"|`(?P<returned>[^`]{1,200})` tool returned result:)"
)
# A tag that opens or closes reasoning.
_THINKING = re.compile(r"<(/?)(?:think|thinking|thought)>")
# "User: " or "AI: " at the start of a line. Not "Agent: " or "Customer: ", which a pasted record may hold.
_SPEAKER = re.compile(
    r"^[ *]{0,8}(?:user|human|用户|ユーザー|사용자|usuario|utilisateur|benutzer|пользователь"
    r"|(?P<assistant>assistant|ai|bot|助手|助理|アシスタント|어시스턴트|asistente|assistent|ассистент))\*{0,2} ?[:：]",
    re.IGNORECASE | re.MULTILINE,
)
_FENCE = re.compile(r"^<<<\w{1,60}>>>$", re.MULTILINE)
# DSPy's "[[ ## answer ## ]]" on a line of its own.
_FIELD = re.compile(r"^\[\[ ## (\w{1,60}) ## \]\]$", re.MULTILINE)
_WORKING_FIELDS = ("reasoning", "trajectory", "thought", "next_", "tool_", "observation", "completed")
# smolagents' system prompt teaches by made-up tasks, whose facts must support nothing.
_EXAMPLES_START, _EXAMPLES_END = "Here are a few examples using notional tools", "Above example"


def without_markup(parts: list[Part]) -> list[Part]:
    plain: list[Part] = []
    for part in parts:
        says, text = part.says, part.text
        if not text or says is Says.CALL or len(text) > _MAX_CHARS or not _may_have_markup(text):
            plain.append(part)
        elif says is Says.ASSISTANT:
            if text.startswith("Calling tools:\n") and plain and plain[-1].says is Says.CALL:
                plain.pop()  # smolagents lists the code of its reply again, as a call
            plain += [found if found is part else replace(found, time_ns=part.time_ns) for found in _reply(part, text)]
        elif says is Says.SYSTEM:
            before, found, rest = text.partition(_EXAMPLES_START)
            plain += [replace(part, text=before + rest.partition(_EXAMPLES_END)[2])] if found else _transcript(part)
        elif text.startswith(("Observation:", "Call id: ")) and plain and plain[-1].says is Says.CALL:
            plain += _observations(text.partition("Observation:")[2].strip() or text, plain)
        elif says is Says.RESULT:
            plain.append(replace(part, failed=True) if text.startswith("Error:\n") else part)
        elif text.startswith("For context:") and "\n" not in text:
            continue
        elif relayed := _RELAYED.match(text):
            plain += _relayed(relayed, _FENCE.sub("", text[relayed.end() :]).strip())
        elif "[[ ## " in text and (fields := _fields(text.partition("\n\nRespond with the corr")[0])):
            plain += [Part(Says.SYSTEM if "context" in name else Says.USER, value) for name, value in fields]
        else:
            plain += [replace(part, text=text[10:])] if text.startswith("New task:\n") else _transcript(part)
    return plain


def _may_have_markup(text: str) -> bool:
    """Every kind has one of these, and most of what people and models say has none."""
    return ":" in text or "\n" in text or "<" in text or "[" in text or "(" in text


def without_thinking(text: str) -> str:
    """A chat template may open the block for the model, and a limit on tokens may leave it open."""
    if "<" not in text:
        return text
    first, *rest = _THINKING.split(text)
    tags = list(zip(rest[::2], rest[1::2], strict=True))
    if not any(closes for closes, _ in tags):
        return "" if tags and not first.strip() else text  # within a sentence, the tag is only mentioned
    return "".join(["" if tags[0][0] else first, *(after for closes, after in tags if closes)]).strip()


def _transcript(part: Part) -> list[Part]:
    """The turns that a message writes out, after the text around them."""
    text = part.text or ""
    turns = list(_SPEAKER.finditer(text)) if "\n" in text else []
    if not any(turn["assistant"] for turn in turns) or all(turn["assistant"] for turn in turns):
        return [part]
    # The last turn ends at a blank line, after which the instructions go on.
    end = blank if (blank := text.find("\n\n", turns[-1].end())) >= 0 else len(text)
    ends = [*(turn.start() for turn in turns[1:]), end]
    quoted = [
        Part(Says.ASSISTANT if turn["assistant"] else Says.USER, said, is_quoted=True)
        for turn, stop in zip(turns, ends, strict=True)
        if (said := text[turn.end() : stop].strip())
    ]
    around = [replace(part, text=piece.strip(), is_quoted=True) for piece in (text[: turns[0].start()], text[end:])]
    return [piece for piece in (around[0], *quoted, around[1]) if piece.text]


def _reply(part: Part, text: str) -> list[Part]:
    text = without_thinking(text)
    if text.startswith("Calling tools:\n"):
        return _listed_calls(text.partition("\n")[2])
    if call := call_in_code(text):
        return [call]
    if "Action Input:" in text and (action := _ACTION.search(text)) and "Final Answer:" not in text:
        return [Part(Says.CALL, text[action.end() :].partition("\nObservation:")[0].strip(), action[1].strip())]
    if text.lstrip("`\n").startswith(("Thought:", "Final Answer:")) or "\nFinal Answer:" in text:
        # A thought with no answer is a step on the way.
        text = pieces[-1].strip().removesuffix("```").strip() if len(pieces := _ANSWER.split(text)) > 1 else ""
    elif text.startswith("[[ ## "):
        text = "\n".join(value for _, value in _fields(text))
    return [part if text is part.text else Part(Says.ASSISTANT, text)]


def _relayed(how: re.Match[str], text: str) -> list[Part]:
    if how["called"]:
        return [Part(Says.CALL, text, how["called"])]
    return [Part(Says.RESULT, text, how["returned"])] if how["returned"] else [Part(Says.ASSISTANT, text)]


def _fields(text: str) -> list[tuple[str, str]]:
    _, *pieces = _FIELD.split(text)
    fields = zip(pieces[::2], pieces[1::2], strict=True)
    return [(name, value.strip()) for name, value in fields if not name.startswith(_WORKING_FIELDS)]


def _listed_calls(text: str) -> list[Part]:
    _, *pieces = _LISTED_CALL.split(text)
    calls = zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True)
    found = [Part(Says.CALL, given.rstrip("], ").removesuffix("}}"), name, call_id) for call_id, name, given in calls]
    return found or [Part(Says.CALL, text)]


def _observations(text: str, before: list[Part]) -> list[Part]:
    """One text answers all the calls just before it, with a line for each if there are several."""
    count = next((n for n, part in enumerate(reversed(before)) if part.says is not Says.CALL), len(before))
    calls = before[-count:]
    if text.startswith("Execution logs:"):
        logs, _, value = text.removeprefix("Execution logs:").partition("Last output from code snippet:")
        is_answer = "final_answer(" in (calls[0].text or "")
        text = (logs if is_answer or value.strip() == "None" else logs + value).strip()
    lines = text.split("\n")
    if len(lines) == count:
        return [Part(Says.RESULT, line, call.name, call.call_id) for call, line in zip(calls, lines, strict=True)]
    if count > 1:
        # Which line answers which call is lost, so the result is about all their arguments.
        before[-count:] = [replace(calls[0], text=" ".join(call.text or "" for call in calls))]
    return [Part(Says.RESULT, text, calls[0].name, calls[0].call_id)]
