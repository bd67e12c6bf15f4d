"""Tells the model calls that serve the application from those that answer the user.

A title, a label, a route or a rewritten query is known by three things: it has the form of one, it brings no figure of
its own, and it does not follow from a tool's result. It then takes one more sign: the instruction sets that task or
lists the reply among its choices, or another call in the run gave a reply in sentences. A summary, a note or a reasoned
grade is in sentences itself, and is known by its task and by speaking of the user instead of to them.
"""

import re
from collections.abc import Sequence

from otel_evidence._dialects import side_tasks
from otel_evidence._dialects.answers import returned_text
from otel_evidence._dialects.parts import Says
from otel_evidence._dialects.payloads import numbers
from otel_evidence._dialects.replies import Form, Reply, gives_structure
from otel_evidence._dialects.side_tasks import Task
from otel_evidence._dialects.steps import Step

_MAX_CALLS = 16
_MAX_INSTRUCTION_CHARS = 8000
_MAX_SHORT_CHARS = 200
_MAX_CHAT_CHARS = 1500
_MAY_BE_LABEL = "the reply may be a title or a label, not an answer; if it is, use ev.ignore() or the ignore option"
# "billing_question" or "SEARCH_WEB". Not "A_123".
_IDENTIFIER = re.compile(r"[A-Za-z]{1,30}(?:_[A-Za-z]{1,30}){1,5}")
_SEPARATOR = r"(?:[,|/、，;；]|\s(?:or|oder|ou|o|of|или|lub|veya|atau|hoặc)\s|或者?|または|还是)"
# The start of "The user asked ..." or "This request is about ...". Not "The user manual says ...".
_OF_THE_USER = re.compile(
    r"(?:\w{1,12}[.:,] |In th(?:e|is) \w{1,12}, )?"
    r"(?:(?:the |a )?(?:user|human|assistant)(?:'s (?:name|intent|question|message|request|query))?"
    r"|th(?:e|is) (?:conversation|question|query|message|request|response|document))"
    r" (?:\w{1,20}ed|is|was|has|does|asks|wants|needs|prefers|likes|lives|says|said|seems|would|and the)\b"
    r"|用户(?:询问|咨询|想|希望|需要|要求|表示|提到|喜欢|的?(?:问题|意图))|(?:der nutzer|l'utilisateur|el usuario) ",
    re.IGNORECASE,
)
_TO_THE_USER = re.compile(r"\b(?:your?|du|vous|usted)\b|[你您]", re.IGNORECASE)
_QUOTES = r"[\s\"'`*“”«»「」\[\]()]{0,4}"


def find_side_calls(models: Sequence[Step], calls_ns: Sequence[int], head: Step | None) -> set[Step]:
    """`models` are in order, `calls_ns` are when tools started, and `head` is the run's own span."""
    if _is_tool_loop(models):
        return set()
    calls = [Reply(model) for model in models[-_MAX_CALLS:]]
    if len(calls) > 1 and max(calls_ns, default=0) < models[-1].span.start_ns:
        calls[-1] = _through_a_function(calls[-1])
    first_ns = min(calls_ns, default=float("inf"))
    sure = {call for call in calls if _is_side_call(call, after_tools=first_ns < call.step.span.start_ns)}
    others = [call for call in calls if call not in sure and call.form is not Form.OTHER]
    returned = returned_text(head) if head and len(others) > 1 else None
    beside = (
        call
        for at, call in enumerate(others)
        if call.text != returned and any(_is_beside(call, answer, calls_ns) for answer in others[:at])
    )
    return {call.step for call in (*sure, *beside)}


def label_gap(model: Step) -> str | None:
    """For a run with no tools: the gap to give it if its reply could as well be a label as a terse answer."""
    call = Reply(model)
    is_bare = call.form is Form.FIELDS or (call.form is Form.LABEL and call.word_count <= 3)
    may_be_label = (
        is_bare
        and len(call.system) + len(call.said) < _MAX_CHAT_CHARS
        and bool(call.system)
        and not (side_tasks.asks_to_answer(call.system) or call.has_own_figure(call.system))
    )
    return _MAY_BE_LABEL if may_be_label or _restates_in_few_words(call) else None


def is_hidden_by(earlier: Step, last: Step, calls_ns: Sequence[int]) -> bool:
    """Whether an earlier reply may be the answer, since the last call neither saw its evidence nor retold it."""
    reply, later = Reply(earlier), Reply(last)
    if Form.OTHER in (reply.form, later.form) or later.follows_results or _has_call_between(reply, later, calls_ns):
        return False
    if numbers(reply.text) <= numbers(later.text) and reply.share_in(later.text) > 0.5:
        return False
    if reply.follows_results:
        return not later.was_shown(next((part.text for part in reversed(reply.talk) if part.text), ""))
    # Without tools, only a figure that goes missing from a short last reply tells an answer from a plan.
    is_remark = len(later.text) < _MAX_SHORT_CHARS and not later.has_own_figure(reply.text)
    return is_remark and reply.has_own_figure(later.text) and not later.was_shown(reply.system or reply.said)


def _is_tool_loop(models: Sequence[Step]) -> bool:
    """The usual run, which needs no closer look: each call asks for a tool, until the last replies to a result."""
    for model in models[-_MAX_CALLS:-1]:
        parts = model.outputs.parts
        if model.span.error is not None or not parts or parts[-1].says is not Says.CALL or gives_structure(parts[-1]):
            return False
    told, said = models[-1].inputs.parts, models[-1].outputs.parts
    return bool(told and said) and told[-1].says is Says.RESULT and said[-1].says is Says.ASSISTANT


def _through_a_function(last: Reply) -> Reply:
    """A last call for a function that nothing ran may only have given a title or a label its structure."""
    if last.form is not Form.OTHER or not last.step.outputs.parts:
        return last
    other = Reply(last.step, is_structure=True)
    return other if other.fields and (Task.TITLE in other.tasks or Task.LABEL in other.tasks) else last


def _is_side_call(call: Reply, *, after_tools: bool) -> bool:
    """Whether a call is one on its own showing."""
    if call.form is Form.OTHER:
        return call.step.span.error is not None and Task.TITLE in call.tasks and not call.follows_results
    if call.follows_results:
        return False
    if call.form is Form.SENTENCES:
        return _is_side_call_in_sentences(call, after_tools=after_tools)
    if call.fields and all(map(side_tasks.is_label_name, call.fields)) and (call.tasks or not after_tools):
        return True
    if call.has_own_figure():
        # A search query may add a year, and a grade is a number.
        return (Task.QUERY in call.tasks and call.share_in(call.said) > 0) or (
            Task.LABEL in call.tasks and call.is_number
        )
    # A question back to the user is an answer, and so is a summary in fields or a list.
    if Task.TITLE in call.tasks or Task.QUERY in call.tasks:
        return True
    if call.form is not Form.QUESTIONS and (Task.LABEL in call.tasks or (call.tasks and call.is_one_short_line)):
        return True
    if call.form is not Form.LABEL:
        return False
    is_title = _restates_in_few_words(call) and _is_title_case(call.lines[0])
    return call.follows_reply or (not after_tools and (is_title or _is_a_choice(call)))


def _is_side_call_in_sentences(call: Reply, *, after_tools: bool) -> bool:
    if not after_tools and _is_for_the_application(call):
        return True
    # A title or a query may end with a full stop, but it is made of the user's words.
    is_restated = call.is_one_short_line and call.share_in(call.said) > 0.5 and not call.has_own_figure()
    return is_restated and side_tasks.opens_with(call.system or call.said, Task.TITLE, Task.QUERY)


def _is_for_the_application(call: Reply) -> bool:
    """Whether sentences are notes on the user, or a passage that was made up for a search."""
    is_of_the_user = _OF_THE_USER.match(call.lines[0]) and not _TO_THE_USER.search(call.text)
    return bool(is_of_the_user and call.tasks) or side_tasks.asks_to_make_up(call.system)


def _is_beside(call: Reply, answer: Reply, calls_ns: Sequence[int]) -> bool:
    """Whether a call is one, given an earlier call in its run that may have answered."""
    if not (answer.form is Form.SENTENCES or answer.follows_results or answer.has_own_figure()):
        return False
    if call.form is Form.SENTENCES:
        if call.was_shown(answer.text) and not call.tasks.isdisjoint((Task.TITLE, Task.SUMMARY, Task.NOTES)):
            return True
        return answer.follows_results and not call.follows_results and _is_for_the_application(call)
    if _has_call_between(answer, call, calls_ns) or (call.follows_results and not call.tasks):
        return False  # the earlier reply was a plan, and this one may rest on what a tool returned since
    is_same_speaker = call.system == answer.system and (bool(call.system) or call.was_shown(answer.text))
    if is_same_speaker and not any(part.is_quoted for part in call.talk):
        return bool(call.tasks) and not call.follows_results  # otherwise the next turn of the conversation
    if call.is_number:
        return not numbers(call.text) <= numbers(answer.text)  # a rating, unless it is drawn from the longer reply
    is_drawn_out = bool(numbers(call.text)) and call.text.rstrip(".") in answer.text
    return not (is_drawn_out or call.has_own_figure(answer.text))


def _has_call_between(earlier: Reply, later: Reply, calls_ns: Sequence[int]) -> bool:
    return any(earlier.step.span.end_ns <= start_ns < later.step.span.start_ns for start_ns in calls_ns)


def _is_a_choice(call: Reply) -> bool:
    """Whether the reply is one of the names that the instruction lists."""
    label = call.lines[0].rstrip(".")
    if len(call.lines) > 1 or call.word_count > 3 or numbers(label) or side_tasks.is_yes_or_no(label):
        return False
    instruction = "\n".join([call.system, *map(side_tasks.without_questions, call.requests)])[:_MAX_INSTRUCTION_CHARS]
    if _IDENTIFIER.fullmatch(label):
        return bool(instruction.strip())
    if side_tasks.asks_to_choose(call.system[:_MAX_CHAT_CHARS]) and label.isidentifier() and label in call.system:
        return True
    name, other = re.escape(label), r"[\w -]{1,30}"
    listed = (
        rf"(?<![a-z]){name}{_QUOTES}{_SEPARATOR}{_QUOTES}{other}{_QUOTES}(?:{_SEPARATOR}|[.。\n]|$)"
        rf"|{_SEPARATOR}{_QUOTES}{name}{_QUOTES}(?:{_SEPARATOR}|[.。\n]|$)"
        rf"|^ {{0,8}}(?:[-*•]|\d\d?[.)]){_QUOTES}{name}{_QUOTES}(?:[:：(–—→=-]|$)"
        rf"|[\"'`“「]{name}[\"'`”」] ?(?:if|when|for|otherwise)\b"
    )
    return re.search(listed, instruction, re.IGNORECASE | re.MULTILINE) is not None


def _restates_in_few_words(call: Reply) -> bool:
    if call.form is not Form.LABEL or call.has_own_figure() or call.word_count < 2:
        return False
    is_instructed = bool(call.system) or any(mark in text for text in call.requests for mark in ":：\n")
    return is_instructed and len(call.said) < _MAX_CHAT_CHARS and call.share_in(call.said) > 0


def _is_title_case(line: str) -> bool:
    long_words = [word for word in line.split() if len(word) > 3]
    return len(long_words) > 2 and all(word[0].isupper() for word in long_words)
