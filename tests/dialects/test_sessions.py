"""Follow-ups: what earlier turns lend to a run, from its input or from the memory of its session."""

import json
from dataclasses import replace

import pytest

import otel_evidence as ev
from otel_evidence._dialects import RunMemory, read_runs
from otel_evidence._redaction import Privacy, redact_id
from tests.dialects.spans import (
    ANSWER,
    POLICY,
    QUESTION,
    USER,
    agent,
    asks,
    chat,
    evidence,
    gaps,
    goals,
    loop,
    oi,
    our_tool,
    ours,
    run,
    says,
    span,
    told,
    tool,
    trace,
)

RIGHT = "You have 7 days."
AGAIN = "How long was that?"
TEXT_ONLY = [USER, says("assistant", RIGHT), says("user", AGAIN)]


def turn(*steps, session="s1", service="shop", end_ns=0):
    found = run(agent(*steps, attributes={"gen_ai.conversation.id": session}, service=service))
    return replace(found, end_ns=end_ns)


def first(result=POLICY, **about):
    return turn(*loop(result, RIGHT), **about)


def follow_up(**about):
    return turn(chat(TEXT_ONLY, RIGHT), **about)


def after(*earlier, at_s=1, **limits):
    memory = RunMemory(**limits)
    for each in earlier:
        memory.admit(each, 0)
    return memory.admit(follow_up(), at_s)


def test_reply_whose_tool_results_the_input_lacks_is_unseen():
    assert follow_up().unseen_replies == (RIGHT,)


def test_replies_are_seen_from_the_first_turn_that_shows_a_result():
    history = [USER, says("assistant", "Old."), USER, asks(), told(POLICY), *TEXT_ONLY[1:], says("assistant", "New.")]

    assert run(chat([*history, USER], RIGHT)).unseen_replies == ("Old.",)


def test_this_turns_result_says_nothing_of_earlier_turns():
    assert run(chat([*TEXT_ONLY, asks(), told("x")], RIGHT)).unseen_replies == (RIGHT,)


@pytest.mark.parametrize("role", ["system", "user"])
def test_reply_written_out_in_a_prompt_is_not_evidence(role):
    found = run(chat([says(role, f"So far:\nUser: {QUESTION}\nAssistant: {ANSWER}"), says("user", AGAIN)], ANSWER))

    assert found.unseen_replies == (ANSWER,)
    assert "14" not in str([evidence(found), goals(found)])


def test_session_lends_its_results_and_vouches_for_its_replies():
    found = after(first())

    assert (evidence(found), found.unseen_replies, found.actions) == ([("policy", POLICY)], (), 0)
    assert {event.span_id for event in found.events if event.inherited} == {None}


@pytest.mark.parametrize("other", [{"session": "s2"}, {"service": "bank"}, {"session": ""}, {"end_ns": 1}])
def test_nothing_comes_from_another_session_or_service_or_from_a_later_turn(other):
    found = after(first(**other))

    assert (evidence(found), found.unseen_replies) == ([], (RIGHT,))


@pytest.mark.parametrize(
    "lose",
    [
        lambda: after(first(), at_s=61, max_age_s=60),
        lambda: after(first("x" * 5000), max_session_bytes=4000),
        lambda: after(first(), *(first(session=f"other{n}") for n in range(20)), max_bytes=10_000),
        lambda: after(turn(tool(None), chat([USER], RIGHT))),
    ],
    ids=["too old", "too large", "crowded out", "hidden"],
)
def test_reply_whose_results_are_gone_stays_unseen(lose):
    found = lose()

    assert (evidence(found), found.unseen_replies, gaps(found)) == ([], (RIGHT,), "")


def test_dropped_turns_reply_is_unseen_even_if_the_input_does_not_show_it():
    memory = RunMemory(max_session_bytes=6000)
    memory.admit(first("x" * 3000), 0)
    memory.admit(turn(*loop("y" * 3000, "Second.")), 1)

    found = memory.recall(turn(chat([USER], RIGHT)), 2)

    assert (evidence(found), found.unseen_replies) == ([("policy", "y" * 3000)], (RIGHT,))


def test_results_from_before_a_turn_that_we_missed_refute_nothing():
    memory = RunMemory()
    memory.admit(turn(*loop("pending", "It is pending.")), 0)
    memory.admit(turn(*loop("3 left", "We have 3.", name="stock")), 2)
    replies = ["It is pending.", "It is cancelled.", "We have 3."]
    history = [message for reply in replies for message in (USER, says("assistant", reply))]

    found = memory.recall(turn(chat([*history, USER], "It is cancelled.")), 3)

    assert (evidence(found), found.unseen_replies) == ([("stock", "3 left")], tuple(replies[:2]))


def test_reply_of_a_run_that_lost_spans_stays_unseen():
    memory = RunMemory()
    memory.admit(first(), 0, lost=True)

    assert memory.recall(follow_up(), 1).unseen_replies == (RIGHT,)


@pytest.mark.parametrize(("lost", "status"), [(False, "unsupported"), (True, "unverifiable")])
def test_results_of_a_turn_that_lost_spans_do_not_refute_its_follow_up(lost, status):
    memory = RunMemory()
    memory.admit(turn(*loop()), 0, lost=lost)

    assert ev.check(memory.recall(turn(chat([USER], ANSWER)), 1)).status == status


def test_memory_levels_off_and_empties_with_time():
    memory = RunMemory(max_bytes=50_000, max_age_s=100)
    one = first()
    for number in range(500):
        memory.admit(replace(one, session=f"s{number % 97}"), 0)
        assert 0 < memory.size_bytes <= 50_000

    memory.admit(replace(one, session=None), 101)

    assert memory.size_bytes == 0


def test_results_come_oldest_first_each_once_and_this_turn_keeps_its_call_ids():
    memory = RunMemory()
    for now_s, status in enumerate(["pending", "paid", "pending"]):
        memory.admit(first(status), now_s)

    found = memory.admit(first("shipped"), 9)

    assert [text for _, text in evidence(found)] == ["paid", "pending", "shipped"]
    assert [found.events[c.observations[0]].text for c in found.calls if c.call_id == "call_1"] == ["shipped"]
    assert len({call.call_id for call in found.calls}) == 3


def test_recall_remembers_nothing():
    memory = RunMemory()
    memory.recall(first(), 0)

    assert evidence(memory.recall(follow_up(), 1)) == []


@pytest.mark.parametrize("key", ["gen_ai.conversation.id", "session.id"])
def test_session_is_found_on_the_run_above_it_or_below_it(key):
    request, *inside = trace(span({key: "s1"}, agent(*loop())))
    model = chat([USER], RIGHT)
    model[0]["attributes"][key] = "s1"

    assert read_runs([request, *inside])[0].session == "s1"
    assert read_runs(inside, above=[request])[0].session == "s1"
    assert run(agent(model)).session == run(model).session == "s1"


def test_id_that_pydantic_ai_generated_yields_to_the_applications():
    generated = "019b76da-a800-7abc-8def-0123456789ab"
    inner = agent(*loop(), attributes={"gen_ai.conversation.id": generated}, scope="pydantic-ai")

    assert (run(span({"session.id": "s1"}, inner)).session, run(inner).session) == ("s1", generated)


def test_run_names_its_release_and_the_model_that_answered():
    reply, title = chat([USER], RIGHT), chat([says("system", "Write a title for the chat."), USER], "Returns")
    reply[0]["attributes"] |= {"gen_ai.request.model": "large", "gen_ai.response.model": "large-2"}
    title[0]["attributes"] |= {"gen_ai.request.model": "small"}

    found = run(agent(reply, title, release="1.4"))

    assert (found.release, found.model) == ("1.4", "large-2")


def message(role, content, key="role"):
    return {key: role, "content": content}


PLAIN = [message("user", QUESTION), message("assistant", ANSWER), message("user", AGAIN)]


def bot(arguments):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return run(ours("run", our_tool(POLICY, run_id="r"), ours("final", text=ANSWER, run_id="r"), text=text, run_id="r"))


@pytest.mark.parametrize(
    "arguments",
    [
        {"messages": PLAIN},
        PLAIN,
        {"request": {"messages": PLAIN}},
        {"question": AGAIN, "history": PLAIN[:2]},
        {"message": AGAIN, "history": [[QUESTION, ANSWER]]},
        {"question": AGAIN, "history": [{"user": QUESTION, "bot": ANSWER}]},
        {"messages": [["user", QUESTION], ["assistant", ANSWER], ["user", AGAIN]]},
        {"state": [message("human", QUESTION, "type"), message("ai", ANSWER, "type"), message("human", AGAIN, "type")]},
        {"question": AGAIN, "history": f"User: {QUESTION}\nAssistant: {ANSWER}"},
        f"User: {QUESTION}\nAssistant: {ANSWER}\nUser: {AGAIN}",
    ],
)
def test_assistants_words_in_an_agents_arguments_are_not_the_users(arguments):
    found = bot(arguments)

    assert (goals(found), found.unseen_replies) == ([QUESTION, AGAIN], (ANSWER,))
    assert evidence(found) == [("policy", POLICY)]


def test_tool_results_and_prompt_in_an_agents_arguments_are_evidence():
    call = {"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "stock", "arguments": "{}"}}]}
    result = {"role": "tool", "tool_call_id": "c1", "content": "3 left"}

    found = bot({"messages": [message("system", "We ship free."), PLAIN[0], call, result, *PLAIN[1:]]})

    assert evidence(found) == [("prompt", "We ship free."), ("stock", "3 left"), ("policy", POLICY)]
    assert (found.unseen_replies, found.actions) == ((), 1)


def test_history_in_a_traced_functions_arguments_makes_a_follow_up():
    given = json.dumps({"args": [PLAIN], "kwargs": {}})

    assert run(oi("AGENT", tool(POLICY), given=given, returned=ANSWER)).unseen_replies == (ANSWER,)


def test_other_arguments_stay_the_goal():
    arguments = {"order": 4412, "items": [["kettle", 2]]}

    assert goals(bot(arguments)) == [json.dumps(arguments)]


def test_messages_cut_short_are_nobodys_words():
    text = json.dumps({"messages": PLAIN})

    found = run(ours("run", ours("final", text=ANSWER), text=text[:-20], length=len(text)))

    assert goals(found) == [None]
    assert "only the start" in gaps(found)


def unrecorded(answer, result=None, session="s1"):
    """A decorated turn, which shows no history."""
    steps = [our_tool(result, run_id="r")] if result else []
    found = run(ours("run", *steps, ours("final", text=answer, run_id="r"), text=QUESTION, run_id="r"))
    return replace(found, session=session, service="shop", end_ns=0)


@pytest.mark.parametrize(("at_s", "others"), [(61, 0), (61, 1), (1, 20)], ids=["too old", "erased", "crowded out"])
def test_a_session_that_was_forgotten_is_not_taken_for_a_new_one(at_s, others):
    memory = RunMemory(max_bytes=10_000, max_age_s=60)
    memory.admit(unrecorded(ANSWER, POLICY), 0)
    for number in range(others):
        memory.admit(unrecorded(ANSWER, POLICY, f"other{number}"), at_s)

    turns = [memory.admit(unrecorded(ANSWER, session=session), at_s) for session in ("s1", "s1", "new")]

    assert [ev.check(each).status for each in turns] == ["unverifiable", "unverifiable", "unsupported"]


@pytest.mark.parametrize("lost", [f"{POLICY} {'x' * 5000}", None], ids=["too large", "hidden"])
def test_a_new_fact_from_a_result_that_the_session_lacks_raises_no_alert(lost):
    memory = RunMemory(max_session_bytes=4000)
    memory.admit(turn(tool(lost), chat([USER], "I have read it.")), 0)

    statuses = [ev.check(memory.admit(each, 1)).status for each in (unrecorded(RIGHT), unrecorded(ANSWER, POLICY))]

    assert statuses == ["unverifiable", "unsupported"]


def test_a_result_that_is_too_large_to_keep_may_have_overruled_an_earlier_one():
    memory = RunMemory(max_session_bytes=4000)
    memory.admit(unrecorded("Done.", POLICY), 0)
    memory.admit(unrecorded("Done.", f"{ANSWER} {'x' * 5000}"), 1)

    assert ev.check(memory.admit(unrecorded(ANSWER), 2)).status == "unverifiable"


@pytest.mark.parametrize(("missed_ns", "status"), [(1, "unsupported"), (3, "unverifiable"), (5, "unsupported")])
def test_a_missed_turn_may_have_overruled_only_the_results_before_it(missed_ns, status):
    memory = RunMemory()
    memory.admit(replace(unrecorded("Done.", POLICY), end_ns=2), 0)
    memory.miss("s1", missed_ns)

    assert ev.check(memory.admit(replace(unrecorded(ANSWER), end_ns=4), 1)).status == status


@pytest.mark.parametrize(
    ("session", "redact", "is_shown"), [("s1", True, False), ("s2", True, True), ("s1", False, True)]
)
def test_a_credential_outlasts_the_turn_that_named_it(session, redact, is_shown):
    memory = RunMemory(max_age_s=60)
    memory.admit(unrecorded("Done.", "password: harbour-lantern"), 0)
    memory.admit(unrecorded("Done.", session="other"), 61)

    verdict = ev.check(memory.admit(unrecorded("Try harbour-lantern.", session=session), 62), redact=redact)

    assert ("harbour-lantern" in verdict.answer, verdict.run.credentials) == (is_shown, ())


def test_a_forgotten_session_excuses_nothing_in_a_run_that_shows_its_history():
    memory = RunMemory(max_age_s=60)
    memory.admit(first(), 0)

    assert ev.check(memory.admit(turn(chat(TEXT_ONLY, "Shipping costs $9.")), 61)).status == "unsupported"


@pytest.mark.parametrize(("other_key", "status"), [("one", "unsupported"), ("two", "unverifiable")])
def test_an_id_that_is_redacted_with_another_key_may_be_that_of_an_earlier_turn(other_key, status):
    memory = RunMemory()
    memory.admit(unrecorded(ANSWER, POLICY, redact_id("ann@shop.test", Privacy(redact_key="one"))), 0)

    found = memory.admit(unrecorded(ANSWER, session=redact_id("bob@shop.test", Privacy(redact_key=other_key))), 1)

    assert ev.check(found).status == status
