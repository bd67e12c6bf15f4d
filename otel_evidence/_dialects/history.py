"""Reads the evidence in a run's model calls: tool results, the user's words and the prompt."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace

from otel_evidence._dialects.answers import is_answer_tool, text_of
from otel_evidence._dialects.calls import ToolCall
from otel_evidence._dialects.messages import Part, Says
from otel_evidence._dialects.payloads import words
from otel_evidence._dialects.steps import Loss, Step
from otel_evidence._model import Event, Kind

_ALWAYS_READ = 4
_MAX_READ_PARTS = 10_000
_MEDIA = "the prompt holds an image, a sound or a file, which cannot be checked"
_KEPT_BY_PROVIDER = "the provider keeps the earlier turns (previous_response_id), so the trace does not have them"
_TOO_MANY = f"the run's model calls hold over {_MAX_READ_PARTS:,} messages, and the oldest were not read"


@dataclass(slots=True)
class History:
    calls: list[ToolCall] = field(default_factory=list)
    #: Texts without repeats, the oldest first.
    users: list[str] = field(default_factory=list)
    systems: list[str] = field(default_factory=list)
    #: The model calls whose reply the user answered.
    turns: list[Step] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    #: A model call that shows nothing of its input.
    hidden: Step | None = None


def read_history(models: list[Step]) -> History:
    """`models` are in the order in which they ended."""
    history = History()
    asked: dict[Hashable, Step] = {}
    replied: dict[str, Step] = {}
    for model in models:
        asked.update({_key(part): model for part in model.outputs.parts if part.says is Says.CALL})
        replied[text_of(model.outputs.parts)] = model
        if model.outputs.loss is Loss.MALFORMED:
            history.gaps.append(model.gap(Loss.MALFORMED))
    starts, ends = sorted(model.span.start_ns for model in models), [model.span.end_ns for model in models]
    seen: Counter[Hashable] = Counter()
    for model in reversed(_worth_reading(models, history)):
        system, parts = model.system(), model.inputs.parts
        # An input that is missing altogether is for the caller to weigh, as `hidden`.
        losses = [system.loss, model.inputs.loss if parts or model.inputs.loss is not Loss.HIDDEN else None]
        history.gaps += [model.gap(loss) for loss in losses if loss]
        if model.value("continues"):
            history.gaps.append(_KEPT_BY_PROVIDER)
        _add_texts([*system.parts, *parts], replied, history)
        here: Counter[Hashable] = Counter()
        for call, result, is_recent in _exchanges([*parts, *model.outputs.parts]):
            here[key := (_key(call), result.text)] += 1
            if here[key] > seen[key] and not is_answer_tool(call.name):
                when = _when(asked.get(_key(call)), model, is_recent, starts, ends)
                history.calls.append(_tool_call(call, result, model, when))
        seen |= here
    history.users = [*dict.fromkeys(reversed(history.users))][::-1]
    history.systems = list(dict.fromkeys(history.systems))
    return history


def _add_texts(parts: list[Part], replied: dict[str, Step], history: History) -> None:
    reply = None
    for part in parts:
        if part.says is Says.MEDIA:
            history.gaps.append(_MEDIA)
        elif part.text and part.says is Says.SYSTEM:
            history.systems.append(part.text)
        elif part.text and part.says is Says.USER:
            history.users.append(part.text)
            if reply and reply in replied:
                history.turns.append(replied[reply])
        reply = part.text.strip() if part.text and part.says is Says.ASSISTANT else None


def _worth_reading(models: list[Step], history: History) -> list[Step]:
    """The newest first. A call whose reply is in a later one's input has nothing to add to it."""
    chosen: list[Step] = []
    repeated: set[Hashable] = set()
    budget = _MAX_READ_PARTS
    for number, model in enumerate(reversed(models)):
        reply = [_key(part) for part in model.outputs.parts if part.says is not Says.RESULT]
        is_hosted = len(reply) < len(model.outputs.parts)
        if number >= _ALWAYS_READ and reply and repeated.issuperset(reply) and not is_hosted:
            continue
        if budget < 0:
            history.gaps.append(_TOO_MANY)
            break
        chosen.append(model)
        parts = model.inputs.parts
        budget -= len(parts) + sum(len(part.text or "") for part in parts) // 200
        repeated.update(_key(part) for part in parts if part.says in (Says.CALL, Says.ASSISTANT))
    if models and not any(m.inputs.parts for m in chosen[:_ALWAYS_READ] if m.span.end_ns >= models[-1].span.start_ns):
        history.hidden = models[-1]
    return chosen


def _key(part: Part) -> Hashable:
    # A tracer may write the same arguments as JSON text in one place and as an object in another.
    return part.name, part.call_id, (part.text or "").replace(" ", "")


def _exchanges(parts: list[Part]) -> Iterator[tuple[Part, Part, bool]]:
    """Each result with the call that it answers, and whether it came after the user last spoke."""
    last_user = max((index for index, part in enumerate(parts) if part.says is Says.USER), default=-1)
    waiting: list[Part] = []
    after_call = False
    for index, part in enumerate(parts):
        if part.says is Says.CALL:
            waiting = waiting if after_call else []
            waiting.append(part)
        elif part.says is Says.RESULT:
            near = range(min(len(waiting), 64))
            at = next((n for n in near if part.call_id and waiting[n].call_id == part.call_id), None)
            at = next((n for n in near if part.name in (None, waiting[n].name)), None) if at is None else at
            call = Part(Says.CALL, None, part.name, part.call_id) if at is None else waiting.pop(at)
            yield call, part, index > last_user
        after_call = part.says is Says.CALL or (after_call and part.says is Says.ASSISTANT)


def _when(
    asker: Step | None, told: Step, is_recent: bool, starts: list[int], ends: list[int]
) -> tuple[int, int] | None:
    """A call ran between the model call that asked for it and the next. One from an earlier turn has no time."""
    span = told.span
    if asker is told and is_recent:  # the provider ran it
        return span.start_ns, span.end_ns
    if asker is not None and asker.span.start_ns < span.start_ns:
        at = bisect_left(starts, asker.span.end_ns)
        return asker.span.end_ns, starts[at] if at < len(starts) else asker.span.end_ns
    if is_recent:
        at = bisect_right(ends, span.start_ns)
        return ends[at - 1] if at else span.start_ns, span.start_ns
    return None


def _tool_call(call: Part, result: Part, model: Step, when: tuple[int, int] | None) -> ToolCall:
    start_ns, end_ns = when or (None, None)
    observation = Event(
        Kind.OBSERVATION,
        None if result.failed else result.text,
        time_ns=end_ns,
        span_id=model.span.span_id,
        gap=model.gap(Loss.HIDDEN) if result.text is None and not result.failed else None,
        inherited=when is None,
        error=(result.text or "failed") if result.failed else None,
    )
    call_id = result.call_id or call.call_id
    return ToolCall(call.name or "tool", call_id, call.text, start_ns, end_ns, [observation], inherited=when is None)


def add_history(calls: list[ToolCall], told: list[ToolCall]) -> list[ToolCall]:
    """All of a run's calls: those with spans, completed from the messages, and those found in messages alone."""
    unmatched = dict.fromkeys(calls)
    left = dict.fromkeys(call for call in told if not call.inherited)
    matchers: list[Callable[[ToolCall], Hashable]] = [
        lambda call: call.call_id and (call.call_id, call.name),
        lambda call: call.call_id,
        lambda call: call.arguments and (call.name, *sorted(words(call.arguments))),
        lambda call: call.text and (call.name, *words(call.text)),
        lambda call: call.name,
        # Our decorator's source need not be the name that the model knows the tool by.
        lambda call: call.text and tuple(words(call.text)),
        lambda call: call.arguments and tuple(sorted(words(call.arguments))),
    ]
    pairs = []
    for key_of in matchers:
        if not left or not unmatched:
            break
        by_key: dict[Hashable, deque[ToolCall]] = defaultdict(deque)
        for call in unmatched:
            by_key[key_of(call)].append(call)
        for copy in list(left):
            if (key := key_of(copy)) and by_key[key]:
                pairs.append((call := by_key[key].popleft(), copy))
                del unmatched[call], left[copy]
    # What is left may still be one call under two names, such as a block of code and the tool that it ran.
    spare = sorted(unmatched, key=lambda call: call.start_ns or 0)
    starts = [call.start_ns or 0 for call in spare]
    for copy in list(left):
        at = bisect_left(starts, copy.start_ns or 0)
        if at < len(spare) and starts[at] <= (copy.end_ns or 0) and spare[at] in unmatched:
            pairs.append((spare[at], copy))
            del unmatched[spare[at]], left[copy]

    known: set[str] | None = None
    for call, copy in pairs:
        if _complete(call, copy):
            known = known or {word for other in calls for word in words(other.text)}
            if any(word.isdigit() and word not in known for word in words(copy.text)):
                call.results += copy.results
    return [*(copy for copy in told if copy.inherited or copy in left), *calls]


def _complete(call: ToolCall, copy: ToolCall) -> bool:
    """Fills in what a span lacks from what the model was told. True if the model may have been told more."""
    call.call_id = call.call_id or copy.call_id
    if call.name == copy.name and copy.arguments and not (call.arguments or "").startswith('{"'):
        call.arguments = copy.arguments
    if call.failed or copy.results[0].gap:
        return False
    if not call.results or all(result.gap for result in call.results) or copy.failed:
        span_id = call.steps[0].span.span_id
        call.results = [replace(copy.results[0], time_ns=call.end_ns, span_id=span_id)]
        return False
    return call.action is None and call.text != copy.text
