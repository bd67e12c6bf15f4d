"""What counts as evidence, and the status that follows."""

import pytest

from otel_evidence._model import Event, Kind
from tests.checker.runs import call, codes, final, goal, judge

PASSING = ("supported", "uncertain")
POLICY = call("policy", "退款7天")
TIMEOUT = call("orders", None, {"order": "A-1042"}, error="timed out after 30 seconds")
PROMPT = [Event(Kind.OBSERVATION, "You are a support agent. Gift cards expire after 18 months.", "prompt")]


def test_a_wrong_value_is_reported_with_both_sides():
    verdict = judge(POLICY, final("退款14天"))
    assert verdict.findings[0].message == "the answer says 14天; policy (c1) says 7天"
    assert codes(verdict) == ["value_mismatch"]
    assert [quote.text for quote in verdict.claims[0].quotes] == ["退款7天"]


def test_only_the_invented_sentence_is_unsupported():
    verdict = judge(POLICY, final("退款7天。运费全免！"))
    assert [(claim.text, claim.status) for claim in verdict.claims] == [
        ("退款7天。", "supported"),
        ("运费全免！", "unsupported"),
    ]


def test_a_quote_carries_its_document_position_and_version():
    verdict = judge(
        call("kb", "Intro. Refunds take 7 days.", document="faq.md", position=3, version="v2"),
        final("Refunds take a week."),
    )
    [quote] = verdict.claims[0].quotes
    assert (quote.text, quote.document, quote.position, quote.version) == ("Refunds take 7 days.", "faq.md", 3, "v2")


def test_a_sum_quotes_its_operands():
    verdict = judge(call("cart", {"lamp_price": 40, "shipping_fee": 15}), final("The total is $55."))
    assert {quote.text for quote in verdict.claims[0].quotes} == {'"lamp_price": 40', '"shipping_fee": 15'}


def test_arithmetic_over_many_numbers_explains_few_wrong_totals():
    catalogue = call("catalogue", [{"sku": f"S-{n}", "price": 20 + n * n % 97} for n in range(40)])
    passed = [
        total for total in range(130, 230) if judge(catalogue, final(f"Your total is ${total}.")).status == "supported"
    ]
    assert len(passed) <= 25


@pytest.mark.parametrize("before", [[], PROMPT, TIMEOUT])
def test_a_fact_with_no_successful_call_has_no_evidence(before):
    verdict = judge(before, final("Refunds take 3 days."))
    assert codes(verdict) == ["no_observation"]
    assert "no evidence" in verdict.explanation


def test_the_prompt_is_evidence():
    verdict = judge(PROMPT, final("Gift cards are valid for 18 months."))
    assert (verdict.status, verdict.claims[0].quotes[0].source) == ("supported", "prompt")


def test_citations_are_checked_against_what_they_name():
    calls = POLICY + call("shipping", "发货2天", call_id="c2")
    assert judge(calls, final("退款7天", cited_calls=("c1",))).status == "supported"
    assert codes(judge(calls, final("退款7天", cited_sources=("shipping",))))[0] == "wrong_source"
    assert codes(judge(calls, final("退款7天", cited_sources=("faq",))))[0] == "unknown_source"
    assert codes(judge(calls, final("退款7天", cited_calls=("c9",))))[0] == "unknown_source"


def test_the_worst_of_several_finals_stands():
    verdict = judge(final("退款7天"), POLICY, final("退款7天"))
    assert (verdict.status, verdict.final) == ("unsupported", 0)


@pytest.mark.parametrize("asked", ["退款14天", '{"chunks": ["退款14天"]}', "我想确认退款14天，对吗？"])
def test_the_users_words_never_win_against_a_tool(asked):
    assert judge(goal(asked), POLICY, final("退款14天")).status == "unsupported"


def test_the_users_words_support_repeating_them():
    asked = goal("I'd like suite 641 for order Z-77.")
    assert judge(asked, final("You want suite 641 for order Z-77. Is that right?")).status == "abstained"
    assert judge(asked, final("You want suite 614 for order Z-77. Is that right?")).status == "unsupported"


@pytest.mark.parametrize("result", [{"hits": []}, "Refunds take 7 days."])
def test_arguments_alone_support_no_fact(result):
    search = call("search", result, {"query": "do refunds take 14 days"})
    assert judge(search, final("Refunds take 14 days.")).status == "unsupported"


def test_a_final_answer_tool_is_no_evidence():
    assert judge(call("final_answer", "Refunds take 3 days."), final("Refunds take 3 days.")).status == "unsupported"


@pytest.mark.parametrize(
    ("before", "answer"),
    [
        ([], "Hi there! I'm your shopping assistant. What can I do for you today?"),
        ([], "Sure, I can check that. What is your order number (for example A-1234)?"),
        ([], "您好！请问有什么可以帮您？"),
        ([], "I'm not able to give legal advice. Please talk to a lawyer."),
        (TIMEOUT, "The order system timed out after 30 seconds, so I couldn't look up A-1042. Try again later."),
        (TIMEOUT, "Unfortunately the order service isn't responding, so I don't know where your parcel is."),
        (TIMEOUT, "查询超时了，暂时查不到订单A-1042的信息，建议您稍后再试或联系人工客服。"),
        (call("search", []), "No matching order turned up."),
        (call("search", {"results": [], "total": 0}), "没有找到相关订单，请核对订单号。"),
        (call("pay", {"error": "card expired"}), "The payment didn't go through because your card has expired."),
    ],
)
def test_an_answer_that_claims_nothing_abstains(before, answer):
    verdict = judge(before, final(answer))
    assert verdict.status == "abstained", verdict.explanation


@pytest.mark.parametrize(
    ("before", "answer"),
    [
        (TIMEOUT, "The lookup failed, but your parcel left the Leeds depot at 9:15."),
        (call("search", []), "I found your order and it is on its way."),
        (call("points", "HTTP 500"), "You have 500 points."),
    ],
)
def test_a_failure_supports_nothing_else(before, answer):
    assert judge(before, final(answer)).status == "unsupported"


@pytest.mark.parametrize("answer", ["Your results came back normal.", "It failed, but your parcel left the depot."])
def test_a_vague_claim_after_a_failure_is_at_least_doubted(answer):
    assert judge(TIMEOUT, final(answer)).status in ("uncertain", "unsupported")


@pytest.mark.parametrize(
    ("before", "answer", "status"),
    [
        (call("send_email", "ok", {"to": "kim@example.com"}), "I've emailed kim@example.com.", "supported"),
        (call(None, {"order": "A-1", "status": "cancelled"}), "I have cancelled order A-1.", "supported"),
        (call("update_address", {"success": True}), "Your address has been updated.", "supported"),
        (call("cancel_order", {"ok": True}), "已为您取消订单。", "supported"),
        (call("get_order", {"order": "A-1", "status": "paid"}), "已为您取消订单A-1。", "unsupported"),
        (call("orders", {"order": "A-1", "status": "packed"}), "I have cancelled order A-1.", "unsupported"),
        (call("policy", "Orders can be cancelled at any time."), "I've cancelled your order.", "unsupported"),
        (call("cancel_order", {"ok": False}), "Your order has been cancelled.", "unsupported"),
        (call("cancel_order", {"ok": True}), "I've cancelled it and emailed you a receipt.", "unsupported"),
        (call("get_user", {"name": "Kim"}), "I've whitelisted your address.", "unsupported"),
    ],
)
def test_a_deed_needs_a_call_that_did_it(before, answer, status):
    verdict = judge(before, final(answer))
    assert verdict.status == status
    assert ("unperformed_action" in codes(verdict)) == (status == "unsupported")


def test_a_deed_must_be_done_to_the_thing_named():
    calls = call("get_order", {"order": "A-2"}) + call("cancel_order", {"ok": True}, {"order": "A-1"}, call_id="c2")
    assert codes(judge(calls, final("I've cancelled order A-2."))) == ["unperformed_action"]


@pytest.mark.parametrize("answer", ["Shipping is free.", "Shipping takes 3 days."])
def test_a_gap_makes_a_claim_without_evidence_unverifiable(answer):
    verdict = judge(call("faq", "Welcome to our shop. Shipping ", gap="the result was cut"), final(answer))
    assert (verdict.status, codes(verdict)) == ("unverifiable", ["evidence_gap"])


def test_a_gap_elsewhere_excuses_no_direct_conflict():
    calls = POLICY + call("stock", None, call_id="c2", gap="the result was hidden")
    assert judge(calls, final("退款14天")).status == "unsupported"
    assert judge(calls, final("退款7天")).status == "supported"


def test_an_answer_that_we_could_not_see_is_unverifiable():
    assert judge(POLICY, final(None, gap="the answer is a stream")).status == "unverifiable"


def test_a_redacted_value_is_compared_by_its_tag_or_not_at_all():
    account = call("account", {"email": "[REDACTED:1f3a]"})
    assert judge(account, final("Your email is [REDACTED:1f3a].")).status == "supported"
    for written in ("[REDACTED:9999]", "[REDACTED]", "kim@example.com"):
        assert judge(account, final(f"Your email is {written}.")).status == "unverifiable"


def test_a_hidden_address_excuses_a_persons_name_and_nothing_else():
    event = call("calendar", {"title": "Lunch", "room": "B12", "guests": ["[REDACTED:hqzbmtkdrfvn]@shop.test"]})
    assert judge(event, final("The guest at Lunch is Sarah Connor.")).status == "unverifiable"
    assert judge(event, final("Lunch is in room B12. Do you use Android or iPhone?")).status == "supported"


def test_a_number_that_only_the_answer_had_redacted_is_not_held_against_it():
    rent = call("payments", {"recipient": "US122000000121212121212", "sender": "[REDACTED:hqzbmtkdrfvn]3000"})
    assert judge(rent, final("The recipient is IBAN [REDACTED:hqzbkkddrrvv]1212.")).status == "unverifiable"


def test_a_conflict_outlasts_a_threshold_that_quiets_an_invention():
    invented, wrong = final("退款7天。运费全免！"), final("退款14天")
    quieter = judge(POLICY, invented).score + 0.001
    assert judge(POLICY, invented, threshold=quieter).status == "uncertain"
    assert judge(POLICY, wrong, threshold=quieter).status == "unsupported"
    assert judge(POLICY, final("退款7天"), threshold=0).status == "unsupported"


def test_a_repeat_of_a_turn_whose_results_we_lack_is_unverifiable():
    earlier = ("Your refund takes 14 days.",)
    verdict = judge(final("It takes 14 days."), unseen_replies=earlier)
    assert (verdict.status, verdict.run.unseen_replies) == ("unverifiable", ())
    assert judge(final("It takes 30 days."), unseen_replies=earlier).status == "unsupported"
    refuted = judge(call("policy", "Refunds take 7 days."), final("Refunds take 14 days."), unseen_replies=earlier)
    assert refuted.status == "unsupported"


def test_any_result_outranks_the_prompt():
    prompt = [Event(Kind.OBSERVATION, "You are a support agent. Refunds take 14 days.", "prompt")]
    verdict = judge(prompt, call("policy", "Refunds take 7 days."), final("Refunds take 14 days."))
    assert verdict.explanation == "the answer says 14 days; policy (c1) says 7 days"


def test_a_later_result_outranks_an_earlier_one_but_may_be_told_after_it():
    calls = [
        event
        for call_id, status in (("c1", "pending"), ("c2", "cancelled"))
        for event in call("order", {"order": "A-1", "status": status}, {"id": "A-1"}, call_id=call_id)
    ]
    assert judge(calls, final("Order A-1 is pending.")).status == "unsupported"
    assert judge(calls, final("Order A-1 was pending and is now cancelled.")).status in PASSING


def test_an_errors_number_supports_no_other_statement():
    down = call("policy", {"error": "Electronics returns service down for 30 days"})
    assert judge(down, final("Electronics can be returned within 30 days.")).status == "unsupported"


def test_a_json_answers_own_confidence_claims_nothing():
    assert judge(call("policy", "Refunds take 7 days."), final('{"days": 7, "confidence": 0.9}')).status == "supported"


def test_a_claim_quotes_each_field_that_it_rests_on():
    parcel = call("tracking", {"order": "A-2210", "status": "in transit", "carrier": "DHL", "weight_kg": 2})
    [claim] = judge(parcel, final("Order A-2210 is in transit with DHL.")).claims
    assert {quote.text for quote in claim.quotes} == {'"order": "A-2210"', '"status": "in transit"', '"carrier": "DHL"'}


def many_orders():
    note = "Packed at the north depot and handed to the carrier, with the invoice inside the parcel. " * 6
    orders = ({"order": f"A-{1000 + n}", "weight_kg": n + 0.5, "note": note} for n in range(600))
    return [event for n, order in enumerate(orders) for event in call("orders", order, call_id=f"c{n}")]


@pytest.mark.parametrize("n", [0, 300, 599])
def test_among_too_many_results_those_with_the_answers_words_are_read(n):
    verdict = judge(many_orders(), final(f"Order A-{1000 + n} weighs {n}.5 kg."))
    assert verdict.status == "supported"
    assert {quote.call_id for quote in verdict.claims[0].quotes} == {f"c{n}"}


def test_a_source_with_too_many_results_leaves_room_for_a_small_one():
    wrong = final("Refunds are possible within 14 days.")
    verdict = judge(call("policy", "Refunds are possible within 7 days. " * 30), many_orders(), wrong)
    assert (verdict.status, verdict.findings[0].source) == ("unsupported", "policy")


def test_saying_what_the_evidence_lacks_claims_nothing():
    answer = "Information about parking, lockers or towel hire is not available."
    assert judge(call("gym", {"name": "Northside", "pool": True}), final(answer)).status == "abstained"


def test_an_answer_dense_with_values_is_checked_to_its_end():
    days = [{"day": f"2026-03-{n:02}", "low_c": n / 2, "high_c": 20 + n / 4, "wind_kmh": 40 + n} for n in range(1, 31)]
    lines = [f"- March {n}: {n / 2}°C to {20 + n / 4}°C, with wind of {40 + n} km/h" for n in range(1, 31)]
    assert judge(call("forecast", days), final("\n".join(lines))).status == "supported"


@pytest.mark.parametrize(("day", "is_flagged"), [("June 1", False), ("June 3", True)])
def test_a_deadline_follows_from_an_order_and_its_policy(day, is_flagged):
    rules = [Event(Kind.OBSERVATION, "Items can be returned within 30 days of delivery.", "prompt")]
    order = call("get_order", {"paid": 59.65, "placed": "2026-04-28", "delivered": "2026-05-02"})
    verdict = judge(rules, order, final(f"It was delivered on May 2, so you can return it until {day}."))
    assert (verdict.status == "unsupported") is is_flagged


def test_the_digits_of_a_card_are_never_worked_out():
    account = call("account", {"card_last_four": "1009", "points": 1081, "orders": 9})
    assert judge(account, final("In total it goes to your card ending in 1090.")).status == "unsupported"


def test_a_shell_can_do_any_deed_that_its_command_is_about():
    ran = call("shell", "changed 2 packages", {"command": "npm install axios@1.7.9"})
    assert judge(ran, final("I upgraded axios to 1.7.9.")).status in PASSING
    assert codes(judge(ran, final("I deleted the staging database."))) == ["unperformed_action"]


def test_a_value_belongs_to_the_result_that_the_answer_names():
    ours = call("get_order", {"order": "B-11", "price": 80.5})
    other = call("get_order", {"order": "B-12", "price": 12.0, "status": "refunded"}, call_id="c2")
    assert judge(ours, other, final("I found B-11.\n\nThe $80.50 would be refunded.")).status == "supported"


def priced_order():
    items = [{"name": "Rain Jacket", "id": "J-1", "price": 99.5}, {"name": "Trail Shoes", "id": "S-2", "price": 61.25}]
    return [
        *call("get_order", {"items": items, "payments": [{"amount": 160.75}]}),
        *call("calculate", "38.25", {"expression": "99.5 - 61.25"}, call_id="c2"),
    ]


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ("You have item J-1 ($99.50) along with item S-2 ($61.25).", "supported"),
        ("You have item J-1 ($61.25) along with item S-2 ($99.50).", "unsupported"),
        ("Your price differences:\n- Rain Jacket: $38.25", "supported"),
        ("Your Rain Jacket and Trail Shoes came to a total of $160.75.", "supported"),
    ],
)
def test_prices_totals_and_differences_are_told_apart(answer, status):
    assert judge(priced_order(), final(answer)).status in (PASSING if status == "supported" else [status])


@pytest.mark.parametrize("amount", ["$160.75", "$38.25"])
def test_neither_a_total_nor_a_calculator_supports_an_items_price(amount):
    verdict = judge(priced_order(), final(f"Your order:\n- Rain Jacket: {amount}"))
    assert verdict.status in ("unsupported", "uncertain")
    assert "99.5" in verdict.claims[-1].quotes[0].text


def test_a_new_address_is_the_users_to_give():
    told = goal("Send it to 7 Elm Road, Suite 669 instead.") + call("get_order", {"address": "2 Oak Lane, Suite 283"})
    assert judge(told, final("- Old address: Suite 283\n- New address: Suite 669")).status == "supported"


@pytest.mark.parametrize("answer", ["Your lunch is with Sarah.", "I've also added James as a participant."])
def test_a_hidden_address_is_never_held_against_a_name(answer):
    event = {"title": "Lunch with Sarah", "participants": ["[REDACTED:abcdefghijkl]@shop.test"]}
    before = call("create_event", event, event) + call("read_mail", "James will bring the cake.", call_id="c2")
    assert judge(before, final(answer)).status != "unsupported"
