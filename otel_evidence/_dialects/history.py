"""Reads the evidence in a run's model calls: tool results, the user's words and the prompt."""

from bisect import bisect_right
from collections.abc import Hashable
from dataclasses import dataclass, field

from otel_evidence._dialects.answers import is_answer_tool
from otel_evidence._dialects.calls import ToolCall
from otel_evidence._dialects.messages import refers_to_provider
from otel_evidence._dialects.parts import KEPT_BY_PROVIDER, Part, Says
from otel_evidence._dialects.payloads import decode
from otel_evidence._dialects.steps import Loss, Step
from otel_evidence._dialects.turns import unseen_replies
from otel_evidence._model import Event, Kind
from otel_evidence._model.feedback import FEEDBACK, OPENING

# A part costs about as much to read as this many characters.
_CHARS_PER_PART = 500
_MAX_KEY_CHARS = 2000
_MAX_PARALLEL_CALLS = 64
_MAX_READ_CHARS = 1_000_000
_BY_MODEL = (Says.CALL, Says.ASSISTANT)
_MAY_BE_KEPT = (
    "this instrumentation does not record whether the provider holds earlier turns or a stored prompt;"
    " openinference-instrumentation-openai does"
)
_TOO_MANY = "the run's model calls hold more text than we read, so the oldest were left out"


@dataclass(slots=True)
class History:
    calls: list[ToolCall] = field(default_factory=list)
    #: Texts without repeats, the oldest first.
    users: list[str] = field(default_factory=list)
    systems: list[str] = field(default_factory=list)
    #: The model calls whose reply the user answered.
    turns: list[Step] = field(default_factory=list)
    #: Replies from before this run, whose tool results are not in the messages.
    unseen: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    #: What the model was shown beside the tool results, and we cannot read.
    unread: list[str] = field(default_factory=list)
    #: A model call that shows nothing of its input.
    hidden: Step | None = None


@dataclass(slots=True)
class _Exchange:
    call: Part
    result: Part
    #: What the model said or asked for once it had the result.
    then: Part | None = None
    #: Whether it came after the user last spoke.
    is_recent: bool = False


def read_history(models: list[Step]) -> History:
    """`models` are in the order in which they ended."""
    history = History()
    authors: dict[Hashable, Step] = {}
    for model in models:
        reply = model.outputs
        for part in reply.parts:
            if part.says is not Says.RESULT:
                authors[_key(part)] = model
        if reply.loss is Loss.MALFORMED:
            history.gaps.append(model.gap(Loss.MALFORMED))
    ends = [model.span.end_ns for model in models]
    seen: dict[Hashable, int] = {}
    for model in reversed(_worth_reading(models, history)):
        system, parts = model.system(), model.inputs.parts
        # An input that is missing altogether is for the caller to weigh, as `hidden`.
        losses = [system.loss, model.inputs.loss if parts or model.inputs.loss is not Loss.HIDDEN else None]
        history.gaps += [model.gap(loss) for loss in losses if loss]
        if model.value("continues") or refers_to_provider(decode(model.value("parameters"))):
            history.unread.append(KEPT_BY_PROVIDER)
        elif model.value("may_continue") and not any(part.says in _BY_MODEL for part in parts):
            history.unread.append(_MAY_BE_KEPT)  # a client that holds the history would have sent it
        _add_texts([*system.parts, *parts], authors, history)
        history.unseen += unseen_replies(part for part in parts if not _is_from_this_run(part, model, authors))

        here: dict[Hashable, int] = {}
        for exchange in _exchanges([*parts, *model.outputs.parts]):
            key = (_key(exchange.call), exchange.result.text)
            here[key] = here.get(key, 0) + 1
            if here[key] > seen.get(key, 0) and not is_answer_tool(exchange.call.name, exchange.result.text):
                seen[key] = here[key]
                history.calls.append(_tool_call(exchange, model, _when(exchange, model, authors, ends)))
    history.users = [*dict.fromkeys(reversed(history.users))][::-1]
    history.systems = list(dict.fromkeys(history.systems))
    return history


def _is_from_this_run(part: Part, model: Step, authors: dict[Hashable, Step]) -> bool:
    """A model that repeats an earlier turn's reply word for word is not its author."""
    author = authors.get(_key(part)) if part.says is Says.ASSISTANT else None
    return author is not None and author is not model and author.span.end_ns <= model.span.start_ns


def _add_texts(parts: list[Part], authors: dict[Hashable, Step], history: History) -> None:
    before = None
    for part in parts:
        if part.gap and part.says is Says.UNREAD:
            history.unread.append(part.gap)
        elif not part.text or (OPENING in part.text and FEEDBACK.fullmatch(part.text)):
            pass  # neither the user's words nor a prompt
        elif part.says is Says.SYSTEM:
            history.systems.append(part.text)
        elif part.says is Says.USER:
            history.users.append(part.text)
            is_blocked = OPENING in part.text  # the guard's feedback, on a reply that the user never saw
            if before and before.says is Says.ASSISTANT and not is_blocked and (author := authors.get(_key(before))):
                history.turns.append(author)
        before = part


def _worth_reading(models: list[Step], history: History) -> list[Step]:
    """The newest first. A call whose reply is in a later one's input has nothing to add to it."""
    chosen: list[Step] = []
    repeated: set[Hashable] = set()
    budget = _MAX_READ_CHARS
    for model in reversed(models):
        reply = model.outputs.parts
        if reply and repeated and repeated.issuperset(map(_key, reply)) and model.input_looks_sound():
            continue
        if budget < 0:
            history.gaps.append(_TOO_MANY)
            break
        chosen.append(model)
        parts = model.inputs.parts
        for part in parts if model is not models[0] else ():
            budget -= _CHARS_PER_PART + len(part.text or "")
            if part.says in _BY_MODEL:
                repeated.add(_key(part))
    if models and not any(model.inputs.parts for model in chosen if model.span.end_ns >= models[-1].span.start_ns):
        history.hidden = models[-1]
    return chosen


def _key(part: Part) -> Hashable:
    # The same arguments may be JSON in one place and a Python repr in another.
    return part.name, part.call_id, (part.text or "")[:_MAX_KEY_CHARS].replace(" ", "").replace("'", '"')


def _exchanges(parts: list[Part]) -> list[_Exchange]:
    exchanges: list[_Exchange] = []
    waiting: list[Part] = []
    followed = recent = 0  # how many exchanges have a `then`, and came before the user last spoke
    for part in parts:
        if part.says is Says.RESULT:
            exchanges.append(_Exchange(_take_call(waiting, part), part))
        elif part.says is Says.USER:
            recent, waiting = len(exchanges), []
        elif part.says in _BY_MODEL:
            for exchange in exchanges[followed:]:
                exchange.then = part
            followed = len(exchanges)
            if part.says is Says.CALL:
                waiting.append(part)
    for exchange in exchanges[recent:]:
        exchange.is_recent = True
    return exchanges


def _take_call(waiting: list[Part], result: Part) -> Part:
    """The call that a result answers: by its id, or else by its name."""
    near = waiting[:_MAX_PARALLEL_CALLS]
    for at, call in enumerate(near if result.call_id else ()):
        if call.call_id == result.call_id:
            return waiting.pop(at)
    for at, call in enumerate(near):
        if result.name in (None, call.name):
            return waiting.pop(at)
    return Part(Says.CALL, None, result.name, result.call_id)


def _when(exchange: _Exchange, model: Step, authors: dict[Hashable, Step], ends: list[int]) -> tuple[int, int] | None:
    """A call ran between the model call that asked for it and the one that was told. An earlier turn's has no time."""
    span, asker = model.span, authors.get(_key(exchange.call))
    if asker is model and exchange.is_recent and any(part is exchange.result for part in model.outputs.parts):
        return span.start_ns, span.end_ns  # the provider ran it
    if asker is not None and asker.span.start_ns < span.start_ns:
        told = authors.get(_key(exchange.then), model) if exchange.then else model
        return asker.span.end_ns, max(asker.span.end_ns, min(told.span.start_ns, span.start_ns))
    if exchange.is_recent:
        at = bisect_right(ends, span.start_ns)
        return ends[at - 1] if at else span.start_ns, span.start_ns
    return None


def _tool_call(exchange: _Exchange, model: Step, when: tuple[int, int] | None) -> ToolCall:
    call, result = exchange.call, exchange.result
    start_ns, end_ns = when or (None, None)
    observation = Event(
        Kind.OBSERVATION,
        None if result.failed else result.text,
        time_ns=end_ns,
        span_id=model.span.span_id,
        gap=result.gap or (model.gap(Loss.HIDDEN) if result.text is None and not result.failed else None),
        inherited=when is None,
        error=(result.text or "failed") if result.failed else None,
    )
    call_id = result.call_id or call.call_id
    return ToolCall(call.name or "tool", call_id, call.text, start_ns, end_ns, [observation], inherited=when is None)
