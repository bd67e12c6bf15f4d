"""Titles, labels, routes and rewritten queries get no verdict, and never hide the answer."""

import json

import pytest

import otel_evidence as ev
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
    loop,
    oi,
    our_tool,
    ours,
    run,
    runs,
    says,
    span,
    told,
    tool,
)

TRANSCRIPT = f"User: {QUESTION}\nAssistant: {ANSWER}"


def call(system, user, reply, **fields):
    return chat([*([says("system", system)] if system else []), says("user", user)], reply, **fields)


SIDE_CALLS = [
    # Titles
    ("Write a short title for this chat.", QUESTION, "Customer Inquiry About Reimbursement"),
    ("You name conversations. Five words at most.", QUESTION, "Electronics refund policy"),
    ("Summarize the conversation in 4 words or fewer.", QUESTION, "Electronics refund policy"),
    ("Give this thread a headline.", QUESTION, '"Headphone return window."'),
    ("What should the sidebar show for this?", QUESTION, "Headphones Return Window"),
    ("Do not answer. Produce a title.", "Where is order 4412?", "Order 4412 status"),
    (None, f"Generate a title for this message: {QUESTION}", "Return window"),
    (None, f"{TRANSCRIPT}\n\nWrite a title for the conversation above.", "14-day returns"),
    (None, f"### Task:\nMake a concise title.\n### Chat:\n{TRANSCRIPT}", '{"title": "🎧 Return window"}'),
    ("Mpe mazungumzo haya kichwa kifupi.", TRANSCRIPT, "Muda wa kurudisha"),
    ("请为这段对话生成一个简短的标题。", "耳机多久可以退货？", "耳机退货期限咨询"),
    ("用不超过10个字概括这段对话", "耳机多久可以退货？", "退货政策"),
    ("この会話に短いタイトルを付けてください。", "返品期限はいつですか？", "返品期限について"),
    ("이 대화의 제목을 만들어 주세요.", "환불은 얼마나 걸리나요?", "환불 기간 문의"),
    ("Erstelle einen kurzen Titel für diese Unterhaltung.", "Wie lange dauert es?", "Dauer der Erstattung"),
    ("Génère un titre court pour cette conversation.", "Quel est le délai ?", "Délai de remboursement"),
    ("Escribe un título breve para este chat.", "¿Cuánto tarda?", "Plazo de reembolso"),
    ("Придумай короткий заголовок для этого диалога.", "Сколько ждать?", "Срок возврата денег"),
    # Labels and routes
    ("Classify the sentiment.", QUESTION, "neutral"),
    ("Classify the intent.", QUESTION, "Returns."),
    ("Classify the ticket.", QUESTION, "Category: returns\nReason: the user asks about a return."),
    ("Reply in JSON.", QUESTION, '```json\n{"intent": "returns", "confidence": 0.93}\n```'),
    ("You manage the workers.", QUESTION, '{"next": "researcher"}'),
    ("Pick one: billing, returns or other.", QUESTION, "returns"),
    ("Who should take this?\n- billing: invoices\n- shop: orders and returns", QUESTION, "shop"),
    ("Say 'search' if the web is needed, otherwise 'chat'.", QUESTION, "search"),
    ("Chagua moja: malipo, marejesho, nyingine", "Nirudishe lini?", "marejesho"),
    ("Choose who is best.\nMathAgent does sums\nShopAgent knows the shop", QUESTION, "ShopAgent"),
    ("Hand the task on.\n- research → facts\n- writing → prose", QUESTION, "research"),
    ("Decide what to do.", QUESTION, "LOOK_UP_POLICY"),
    ("You are a grader. Is the document relevant? Say yes or no.", f"{POLICY}\n{QUESTION}", "yes"),
    ("Grade the relevance from 0 to 3.", QUESTION, "2"),
    ("Detect the language of the message.", QUESTION, "English"),
    ("判断用户意图，只输出类别。", "耳机多久可以退货？", "售后咨询"),
    ("Klassifiziere die Anfrage.", "Wie lange dauert es?", '{"abteilung": "Rückgabe", "stufe": 2}'),
    # Queries
    ("Rewrite the follow-up as a standalone question.", "And for TVs?", "How long is the return window for TVs?"),
    ("Turn the question into a search query.", QUESTION, "headphones return policy 2026"),
    ("Write three search queries.", QUESTION, "1. headphone returns\n2. return window\n3. refund policy"),
    ("Reformulate the query.", QUESTION, "Time to return headphones."),
    ("把用户的问题改写成适合检索的查询。", "那电视呢？", "电视 退货期限"),
    ("Reformule la question pour la recherche.", "Et les télés ?", "délai de retour téléviseurs"),
    # In sentences
    ("Summarize the conversation so far.", TRANSCRIPT, "The user asked about returns. They have 14 days."),
    (None, f"Progressively summarize this chat.\n{TRANSCRIPT}", "The human asks about returns, and is told 14 days."),
    ("请总结以下对话。", "用户：耳机多久可以退货？\n助手：14天。", "用户询问了退货期限，助手回答14天。"),
    ("Extract lasting facts from the message.", "I moved to Oslo in 2021.", "User lives in Oslo. They moved in 2021."),
    ("Classify the ticket and say why.", QUESTION, "This request is about returns, so it goes to team 2."),
    ("You are a grader. Explain.", f"{POLICY}\n{QUESTION}", "Yes. The document is relevant, and scores 4 of 5."),
    ("Write a hypothetical passage that answers it.", QUESTION, "Headphones can be sent back within 30 days."),
]

TERSE_ANSWERS = [
    ("You are support.", QUESTION, "14 days"),
    ("Answer in one word.", "What is the capital of Australia?", "Sydney"),
    ("Answer yes or no.", "Has my parcel left?", "Yes"),
    (None, "Is it red, green or blue?", "blue"),
    (None, "What is the title of Herbert's first novel?", "The Dragon in the Sea"),
    ("You help readers to find titles.", "Which book won in May?", "The Winter Orchard"),
    ("Answer the question with the book's title only.", "Which book won?", "The Winter Orchard"),
    ("Answer questions about bus routes.", "Which line goes to the zoo?", "Blue Line"),
    ("Classify the request, then answer it.", "Where is my parcel?", "Delivered"),
    ("You work in title insurance. Write clearly.", "What does it cost?", "It costs $450."),
    ("First find the user's intent.", "Where is my parcel?", "Your parcel has left the warehouse."),
    ("Rewrite the user's email politely.", "send it by friday", "Please send it by Monday."),
    ("Summarize this conversation.", "Customer: Hi\nAgent: It takes 7 days.", "The agent promised 14 days."),
    ("Reply in JSON.", "Where is my parcel?", '{"status": "delivered", "carrier": "UPS"}'),
    ("Classify and reply in JSON.", QUESTION, '{"intent": "returns", "answer": "You have 14 days."}'),
    ('[{"title": "Yoga", "created": "May", "messages": 2}]', "Who teaches it?", "Anna Berg"),
    ("Mail one.\nWrite a title for the message.", "Is my yoga class on Monday?", "Your yoga class is on Monday."),
    ("You are support.", "When is yoga?", "The next class is at 18:00"),
    (None, "Context:\nThe paper classifies moths.\n\nQuestion: Who wrote it?", "Anna Berg"),
    ("You are support.", "I want a refund", "Which order is it for?"),
    ("你是客服。", "退款要多久？", "退款需要14天"),
    ("你是客服。", "我的订单发货了吗", "订单已发货"),
    ("You are a chat bot. Address the user by name.", "Has it left?", "Not yet, Anna"),
    ("You are a chat assistant named Max. Stay on topic.", "Who makes it?", "Acme Corporation"),
    ("Summary of the conversation so far: a greeting.", QUESTION, "You have 14 days. Keep the box."),
    ("First find the user's intent.", "How do I reset it?", "The user manual says to hold the key for 9 seconds."),
    ("First find the user's intent.", "Did it go through?", "The request was approved, and you get $40."),
    ("You help our administrators.", "What plan is Ann on?", "The user is on the Pro plan."),
    ("Summarize this call.", "Customer: Hi\nAgent: It takes 7 days.", "The customer was promised 14 days."),
    ("Never give a hypothetical answer.", QUESTION, "Headphones can be sent back within 30 days."),
]


@pytest.mark.parametrize(("system", "user", "reply"), SIDE_CALLS)
def test_side_call_is_no_run_alone_or_as_an_agent(system, user, reply):
    assert runs(call(system, user, reply)) == []
    assert runs(agent(call(system, user, reply), attributes={"final_result": reply})) == []


@pytest.mark.parametrize(("system", "user", "reply"), SIDE_CALLS)
@pytest.mark.parametrize("around", [lambda *steps: span({}, *steps), agent], ids=["request", "agent"])
def test_side_calls_before_and_after_leave_the_answer_and_its_evidence_alone(around, system, user, reply):
    side = call(system, user, reply)

    found = run(around(side, *loop(), side))

    assert (answers(found), evidence(found)) == ([ANSWER], [("policy", POLICY)])


@pytest.mark.parametrize(("system", "user", "reply"), TERSE_ANSWERS)
def test_terse_answer_is_judged(system, user, reply):
    assert answers(run(call(system, user, reply)))[-1] in reply


@pytest.mark.parametrize("reply", ["Shipped", "in_transit", '{"title": "Dune"}', "The Winter Orchard"])
def test_reply_to_a_tool_result_is_an_answer_whatever_it_looks_like(reply):
    inputs = [says("system", "Classify the request and write titles for chats."), USER, asks(), told("pending")]

    assert answers(run(chat(inputs, reply)))[-1] in reply


@pytest.mark.parametrize(
    "reply", ["Muda wa kurudisha", "marejesho", '{"kichwa": "Muda"}', "Na televisheni je?\nNa simu je?", "4"]
)
def test_label_after_a_reply_in_sentences_needs_no_known_word(reply):
    assert answers(run(span({}, *loop(), call("Fanya kazi yako.", "Nirudishe lini?", reply)))) == [ANSWER]


def test_title_asked_for_at_the_end_of_the_same_conversation():
    history = [USER, asks(), told(POLICY), says("assistant", ANSWER), says("user", "Give this chat a title.")]

    assert answers(run(span({}, *loop(), chat(history, "Return window")))) == [ANSWER]


@pytest.mark.parametrize("function", ["ChatTitle", "set_title"])
def test_title_through_a_function_call(function):
    title = call("Write a title for the chat.", QUESTION, asks(function, title="Return window"))

    assert answers(run(span({}, *loop(), title))) == [ANSWER]


def test_title_call_that_fails_hides_nothing():
    title = call("Write a title for the chat.", QUESTION, "", error="timed out")

    assert answers(run(span({}, *loop(), title))) == [ANSWER]


def test_summary_for_the_bots_memory_is_not_the_answer():
    summary = call("Summarize the conversation so far.", TRANSCRIPT, "The user asked about returns. They were told.")

    assert answers(run(span({}, *loop(), summary))) == [ANSWER]


def test_later_call_of_unknown_purpose_cannot_hide_a_reply_from_tool_results():
    found = run(span({}, *loop(), call("Andika muhtasari.", QUESTION, "Mteja aliuliza kuhusu marejesho.")))

    assert answers(found)[0] == ANSWER


def test_draft_that_a_later_call_corrects_from_the_evidence_is_not_judged():
    review = call(f"Correct the draft.\nContext: {POLICY}", f"Draft: {ANSWER}", "You have 7 days.")

    assert answers(run(span({}, *loop(), review))) == ["You have 7 days."]


def test_terse_answer_after_a_plan_and_a_tool():
    plan = call("Plan the steps.", "Has it left?", "I will look up the order.")
    reply = call("Result: pending", "Has it left?", "Shipped")

    assert answers(run(span({}, plan, tool("pending"), reply))) == ["Shipped"]


def test_terse_second_turn_on_one_socket():
    first = [says("system", "You are support."), USER]
    second = [*first, says("assistant", ANSWER), says("user", "Has mine left?")]

    assert answers(run(span({}, chat(first, ANSWER), chat(second, "Shipped")))) == [ANSWER, "Shipped"]


def test_title_prompt_does_not_lend_the_wrong_answer_support():
    title = call("Write a title for this chat.", f"Context:\n{ANSWER}\n{QUESTION}", "Returns")
    decorated = ours("run", our_tool(POLICY), title, ours("final", text=ANSWER), text=QUESTION)

    assert evidence(run(decorated)) == [("policy", POLICY)]


@pytest.mark.parametrize(("system", "reply"), [("Answer in one word.", "Sydney"), ("Be brief.", "14 days")])
def test_terse_answer_with_no_evidence_has_no_excuse(system, reply):
    assert gaps(run(call(system, QUESTION, reply))) == ""


@pytest.mark.parametrize("reply", ["Muda wa marejesho ya Nairobi", "Malipo", '{"idara": "malipo"}'])
def test_reply_that_could_be_either_is_judged_without_an_alert(reply):
    verdict = ev.check(run(call("Fanya kazi yako.", "Marejesho huchukua muda gani?", reply)))

    assert verdict.status != "unsupported"
    assert "ev.ignore()" in gaps(verdict.run)


def test_span_or_agent_name_can_set_the_task():
    assert runs(agent(call("Fanya kazi yako.", QUESTION, "Muda"), name="generateTitle")) == []


def test_chain_that_returns_its_routers_label_is_no_run():
    route = '{"datasource": "vectorstore"}'

    assert runs(oi("CHAIN", call("Choose.", QUESTION, route), returned=json.loads(route))) == []


MEMO = call("Write a memo.", f"Context:\n{ANSWER}\n{QUESTION}", "Electronics have 14 days.", name="chat memo")


@pytest.mark.parametrize(
    ("ignored", "patterns"),
    [
        (span({"evidence.ignore": True}, MEMO), ()),
        (span({"evidence.ignore": True}, agent(MEMO)), ()),
        (MEMO, ["chat m*"]),
        (span({}, MEMO, name="[Memo]"), ["[memo]"]),
        (agent(MEMO, name="memo_writer"), ["other", "MEMO_*"]),
    ],
)
def test_ignored_calls_are_neither_answers_nor_evidence(ignored, patterns):
    found = run(span({}, *loop(answer="You have 7 days."), ignored), ignore=patterns)

    assert (answers(found), evidence(found)) == (["You have 7 days."], [("policy", POLICY)])
    assert runs(ignored, ignore=patterns) == []


def test_pattern_must_match_the_whole_name():
    assert len(runs(agent(MEMO, name="memo_writer"), ignore=["memo"])) == 1


def test_tool_results_inside_ignore_are_evidence_but_an_ignored_agents_words_are_not():
    helper = span({"evidence.ignore": True}, agent(tool(POLICY, call_id="inner"), MEMO))

    found = run(agent(tool("Electronics have 14 days.", helper, name="helper"), chat([USER], ANSWER)))

    assert evidence(found) == [("policy", POLICY)]
