"""Evidence in less common forms is read where it can be, and is a gap where it cannot."""

import json
from dataclasses import replace

import pytest

from otel_evidence._dialects import read_runs
from tests.dialects.spans import (
    ANSWER,
    POLICY,
    QUESTION,
    USER,
    agent,
    answers,
    asks,
    chat,
    evidence,
    gaps,
    llm,
    oi,
    our_tool,
    ours,
    run,
    span,
    told,
    tool,
    trace,
)

TEXT = {"type": "text", "text": POLICY}
IMAGE = {"type": "image", "data": "iVBORw0K", "mimeType": "image/png"}
ASKED = {"role": "user", "content": QUESTION}
LISTED = {"llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": QUESTION}


def shown(*parts, role="user"):
    return chat([{"role": role, "parts": list(parts)}, USER], ANSWER)


def returning(result):
    return agent(tool(json.dumps(result)), chat([USER], ANSWER))


def requested(**request):
    """OpenInference lists the plain messages, and keeps the whole request beside them."""
    return oi("LLM", given={"model": "m", **request}, returned=ANSWER, attributes=LISTED)


def replying(*parts):
    return chat([USER], {"role": "assistant", "parts": list(parts)})


def with_attributes(node, **attributes):
    node[0]["attributes"] |= attributes
    return node


@pytest.mark.parametrize(
    "root",
    [
        returning({"content": [], "structuredContent": {"policy": POLICY}, "isError": False}),
        returning({"content": [{"type": "text", "text": "Found 1."}], "structuredContent": {"policy": POLICY}}),
        returning({"content": [TEXT], "structuredContent": {"result": POLICY}}),
        returning({"content": [{"type": "resource", "resource": {"uri": "kb://1", "text": POLICY}}], "isError": False}),
        returning([{"type": "search_result", "source": "kb://1", "title": "Returns", "content": [TEXT]}]),
        returning({"type": "image", "licence": POLICY}),
        shown({"type": "anthropic.search_result", "content": POLICY}),
        requested(messages=[{"role": "user", "content": [{"type": "search_result", "content": [TEXT]}]}, ASKED]),
        requested(messages=[{"role": "user", "content": [{"type": "document", "source": {"content": [TEXT]}}]}, ASKED]),
        agent(
            span(
                {"gen_ai.operation.name": "search_memory", "gen_ai.memory.records": json.dumps([{"content": POLICY}])}
            ),
            chat([USER], ANSWER),
        ),
    ],
)
def test_readable_evidence_is_read_once(root):
    found = run(root)

    assert (str(evidence(found)).count(POLICY), gaps(found)) == (1, "")


@pytest.mark.parametrize(
    ("root", "gap"),
    [
        (requested(input=QUESTION, conversation="conv_1"), None),
        (requested(input=[{"type": "compaction", "encrypted_content": "gAAA"}, ASKED]), None),
        (requested(input=[{"type": "item_reference", "id": "fco_1"}, ASKED]), None),
        (requested(input=QUESTION, prompt={"id": "pmpt_1"}), None),
        (
            oi(
                "LLM",
                given=QUESTION,
                returned=ANSWER,
                attributes={"llm.invocation_parameters": '{"conversation": "c"}'},
            ),
            None,
        ),
        (shown({"type": "compaction", "id": "c"}, role="assistant"), None),
        (with_attributes(chat([USER], ANSWER), **{"gen_ai.conversation.compacted": True}), None),
        (with_attributes(chat([USER], ANSWER), **{"openai.api.type": "responses"}), "does not record whether"),
        (shown({"type": "spreadsheet", "id": "f1"}), "kind that we do not read (spreadsheet)"),
        (requested(input=[{"type": "memory_handle", "id": "m"}, ASKED]), "(memory_handle)"),
        (returning({"content": [TEXT, IMAGE], "isError": False}), "returned an image"),
        (chat([USER, asks(), told([{"type": "blob", "modality": "image"}])], ANSWER), "returned an image"),
        (ours("run", our_tool(json.dumps([IMAGE])), ours("final", text=ANSWER)), "returned an image"),
        (returning([{"type": "web_search_result", "url": "u", "encrypted_content": "Eq"}]), "encrypts"),
        (
            replying({"type": "server_tool_call", "id": "1", "name": "web"}, {"type": "text", "content": ANSWER}),
            "did not return",
        ),
    ],
)
def test_unreadable_evidence_is_a_gap_and_the_answer_is_still_found(root, gap):
    found = run(root)

    assert (gap or "the provider keeps") in gaps(found)
    assert answers(found) == [ANSWER]


@pytest.mark.parametrize(
    "root",
    [
        requested(input=QUESTION, previous_response_id=None, conversation=None),
        with_attributes(chat([USER, asks(), told(POLICY)], ANSWER), **{"openai.api.type": "responses"}),
        shown({"type": "reasoning", "content": "Hm."}, {"type": "citations"}, role="assistant"),
        chat([{"role": "user", "content": '[{"type": "refund", "amount": 5}]'}], ANSWER),
    ],
)
def test_what_holds_no_evidence_is_no_gap(root):
    assert gaps(run(root)) == ""


@pytest.mark.parametrize(
    "reply",
    [
        {"role": "assistant", "parts": [{"type": "transcription", "content": ANSWER}]},
        {"role": "assistant", "content": None, "audio": {"id": "a", "transcript": ANSWER}},
        {"role": "assistant", "content": [{"type": "output_audio", "transcript": ANSWER}]},
    ],
)
def test_spoken_answer_is_its_transcript(reply):
    assert answers(run(chat([USER], reply))) == [ANSWER]


def test_spoken_answer_without_a_transcript_is_a_gap():
    assert "without a transcript" in gaps(run(replying({"type": "blob", "modality": "audio", "content": "UklG"})))


@pytest.mark.parametrize("stated", [1024, None], ids=["stated", "inferred"])
def test_string_cut_within_a_structured_attribute_is_a_gap(stated):
    cut = ("Welcome to our shop " * 60)[:1024]
    messages = with_attributes(chat([], ANSWER), **{"gen_ai.input.messages": (USER, asks(), told(cut))})

    for root in (messages, agent(tool({"text": cut}), chat([USER], ANSWER))):
        [found] = read_runs(replace(each, max_attribute_chars=stated) for each in trace(root))
        assert "length limit" in gaps(found)


def test_without_a_count_of_dropped_attributes_a_full_or_shortened_span_is_a_gap():
    whole = with_attributes(llm([("user", QUESTION)], ANSWER, dropped=None), **{"input.value": QUESTION})
    shortened = llm([("user", QUESTION)], ANSWER, dropped=None)
    full = with_attributes(llm([("user", QUESTION)] * 62, ANSWER, dropped=None), **{"input.value": QUESTION})

    assert ["COUNT_LIMIT" in gaps(run(root)) for root in (whole, shortened, full)] == [False, True, True]
