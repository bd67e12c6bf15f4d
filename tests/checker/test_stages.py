"""Each stage by itself. Nothing here depends on the fitted weights of the signals."""

import json
from dataclasses import replace
from random import Random

import pytest

from otel_evidence._checker.alignment import align
from otel_evidence._checker.context import align_together, place
from otel_evidence._checker.decision import Losses, decide
from otel_evidence._checker.derivation import derive
from otel_evidence._checker.field_choice import FieldWeights, choose_fields
from otel_evidence._checker.gate import claim_chance
from otel_evidence._checker.proposals import Detected, Proposal
from otel_evidence._checker.scoring import Model, Risk, fitted, power_for, score, together
from otel_evidence._checker.search import find_evidence
from otel_evidence._checker.statements import split_statements
from otel_evidence._model import Code
from tests.checker.runs import call, evidence_of, examined, goal

SALES = [
    {"region": "North", "month": "2026-01", "revenue": 1200.0, "orders": 30},
    {"region": "South", "month": "2026-02", "revenue": 1500.0, "orders": 45},
    {"region": "North", "month": "2026-03", "revenue": 2130.0, "orders": 21},
]


def statement(text):
    [only] = split_statements(text)
    return only


def written(one):
    return [one.text[value.start : value.end] for value in one.values]


class TestSplitting:
    def test_an_item_knows_what_it_stands_under(self):
        *_, price = split_statements("## Flights\n1. **HAT072**\n   - Price: $130")
        assert (price.label, price.parent.text, price.parent.parent.text) == ("Price", "HAT072", "Flights")

    def test_a_cell_has_its_columns_heading(self):
        _, cell = split_statements("| Plan | Seats |\n|---|---|\n| Team | 15 |")
        assert (cell.label, cell.text, cell.parent.text) == ("Seats", "15", "Team")

    @pytest.mark.parametrize(
        ("text", "values"),
        [
            ("It takes **5** days [1].", ["5 days"]),
            ("每 12 个月检验 [ID:4]【2】", ["12个月"]),
            ("March 1: 0.5°C", ["March 1", "0.5°C"]),
            ("Task 2: call back", []),
            ("Tap Network Settings.", ["Network Settings"]),
            ("It was Mina Park who took order A-17.", ["Mina Park", "A-17"]),
        ],
    )
    def test_markup_and_citation_marks_are_no_values(self, text, values):
        assert written(statement(text)) == values

    def test_a_value_leads_back_to_the_answers_own_characters(self):
        answer = "Hi.  It takes **5** days."
        one = list(split_statements(answer))[-1]
        assert answer[one.in_answer(one.values[0].start, one.values[0].end)] == "5** days"

    @pytest.mark.parametrize("answer", ["<think>Maybe 9 days.</think>It is 7.", "Maybe 9 days.\n</think>\nIt is 7."])
    def test_reasoning_is_not_the_answer(self, answer):
        assert [one.text for one in split_statements(answer)] == ["It is 7."]


@pytest.mark.parametrize(
    ("text", "is_claim"),
    [
        ("Please give me your order number.", False),
        ("Would you like me to cancel it?", False),
        ("I understand how frustrating this is.", False),
        ("Here are the details:", False),
        ("如需帮助，请随时告诉我。", False),
        ("The parcel was delivered on Monday.", True),
        ("I have cancelled your order.", True),
        ("订单已发货，运费为12元。", True),
    ],
)
def test_the_gate_tells_claims_from_talk(text, is_claim):
    assert (claim_chance(statement(text), fitted().gate) > 0.5) is is_claim


class TestSearch:
    def test_only_the_named_record_of_a_megabyte_is_read(self):
        rows = [{"order": f"A-{10_000 + n}", "total": n, "note": "packed at the north depot"} for n in range(15_000)]
        evidence = evidence_of(call("orders", rows))
        found = find_evidence(statement("The total of order A-17500 is 1."), evidence)
        assert '"total": 7500' in [fact.quote().text for fact in found.nearest(3)]
        [table] = evidence.sources[0].document.root.parts
        assert sum(row.read is None for row in table.parts) < 20

    def test_a_result_that_came_again_and_again_is_searched_once(self):
        again = (call("rooms", [{"room": f"R-{n}", "rate": n} for n in range(60)], call_id=f"c{n}") for n in range(5))
        found = find_evidence(statement("Room R-41 costs 41."), evidence_of([one for each in again for one in each]))
        assert {fact.source.event.call_id for fact in found.facts} == {"c4"}

    def test_a_quote_is_of_the_text_as_it_was_escaped(self):
        found = find_evidence(statement("退款7天"), evidence_of(call("policy", json.dumps({"规则": "退款7天"}))))
        assert found.nearest(1)[0].quote().text == json.dumps({"规则": "退款7天"})[1:-1]


def aligned(evidence, text):
    found = find_evidence(statement(text), evidence)
    return found, align(found)


class TestAlignment:
    def test_a_value_is_held_against_its_subjects_field(self):
        *_, revenue = aligned(evidence_of(call("sales", SALES)), "Revenue in the South was $1,200.")[1]
        assert (revenue.match.fact.shown(), revenue.rivals[0].fact.shown()) == ("revenue: 1200.0", "revenue: 1500.0")
        assert revenue.rivals[0].fit > revenue.match.fit

    def test_a_number_never_matches_part_of_an_id(self):
        [total] = aligned(evidence_of(call("order", {"order": "A-1234", "total": 9})), "It comes to 1234.")[1]
        assert total.match is None

    def test_a_number_has_no_rival_in_a_flag_of_like_name(self):
        [forks] = aligned(evidence_of(call("repo", {"fork": False})), "It has 512 forks.")[1]
        assert not forks.rivals

    def test_tuples_are_read_by_the_columns_of_their_query(self):
        rows = call("sql", "[('Ada', 3, 912.5)]", {"query": "SELECT name, count(*) AS visits, c.total FROM c"})
        *_, visits = aligned(evidence_of(rows), "Ada made 5 visits.")[1]
        assert visits.rivals[0].fact.shown() == "visits: 3"


def placed(result, text):
    return placed_in(evidence_of(call("lookup", result)), text)


def placed_in(evidence, text):
    answer, supports = align_together([find_evidence(one, evidence) for one in split_statements(text)], evidence)
    return place(choose_fields(answer, evidence, fitted().fields), supports)


class TestContext:
    def test_labelled_lines_point_each_other_at_one_record(self):
        revenue, _ = placed(SALES, "- Revenue: 1500\n- Orders: 21")
        [alignment] = revenue.alignments
        assert (alignment.match.support, alignment.rivals[0].fact.shown()) == (0, "revenue: 2130.0")
        assert alignment.rivals[0].support > 0

    def test_lines_with_one_label_are_of_different_records(self):
        first, _ = placed(SALES, "- Revenue: 1500\n- Revenue: 2130")
        assert [holder.facts[2][0].text for holder in first.support] == ["1500.0"]

    def test_a_value_counts_as_stated_in_any_form(self):
        first, _ = placed(
            {"north": {"usd": 1200000}, "south": {"usd": 1534000}}, "North made $1.2M. South made $1.53M."
        )
        assert first.is_nearby(first.alignments[-1].rivals[0])


def test_the_order_of_anchors_which_follows_the_hash_seed_changes_no_alignment():
    text = "The harbour ferry company carried nearly every island commuter for 40 years without a serious accident."
    found = find_evidence(statement(text), evidence_of(call("search", text)))
    [(fact, reach)] = found.facts.items()
    orders = (dict(Random(seed).sample(sorted(reach.items()), len(reach))) for seed in range(30))
    matches = (align(replace(found, facts={fact: order}))[0].match for order in orders)
    assert len({(match.fit, match.attribute) for match in matches}) == 1


SHOPS = [
    {"k": "Alder", "a": 412, "b": 388, "s": "stocktake"},
    {"k": "Birch", "a": 530, "b": 291, "s": "refit"},
    {"k": "Cedar", "a": 475, "b": 364, "s": "trading"},
    {"k": "Dogwood", "a": 346, "b": 507, "s": "trading"},
]
SHOP_TABLE = """| Shop | Visits | Phase |
|---|---|---|
| Alder | 412 | Stocktake |
| Birch | {} | {} |
| Cedar | 475 | Trading |
| Dogwood | 346 | Trading |"""


def expected_instead(result, text):
    return {
        one.found.statement.text[each.value.start : each.value.end]: each.rival.fact.shown(each.rival.value)
        for one in placed(result, text)
        for each in one.alignments
        if each.rival
    }


class TestFieldChoice:
    def test_a_right_table_has_no_rival(self):
        assert expected_instead(SHOPS, SHOP_TABLE.format(530, "Refit")) == {}

    @pytest.mark.parametrize("wrong", [291, 475, 503], ids=["other column", "other row", "nowhere"])
    def test_the_other_rows_say_which_key_a_column_has_where_no_word_does(self, wrong):
        assert expected_instead(SHOPS, SHOP_TABLE.format(wrong, "Refit"))[str(wrong)] == "a: 530"

    @pytest.mark.parametrize("wrong", ["Trading", "Flooded"])
    def test_a_cell_of_words_is_held_against_its_field(self, wrong):
        assert expected_instead(SHOPS, SHOP_TABLE.format(530, wrong))[wrong] == "s: refit"

    def test_values_that_changed_places_do_not_vouch_for_each_other(self):
        shops = [{"shop": "Alder", "visits": 412}, {"shop": "Birch", "visits": 530}]
        found = expected_instead(shops, "Alder had 530 visits and Birch had 412.")
        assert (found["530"], found["412"]) == ("visits: 412", "visits: 530")

    def test_results_that_differ_only_by_their_calls_may_have_changed_places(self):
        lamps = call("policy", "The warranty lasts 6 months.", {"product": "lamps"})
        rugs = call("policy", "The warranty lasts 24 months.", {"product": "rugs"}, call_id="c2")
        text = "Lamps have a warranty of 24 months, while rugs have a warranty of 6 months."
        [claim] = placed_in(evidence_of(lamps, rugs), text)
        assert [one.rival.told for one in claim.alignments if one.rival] == ["=6", "=24"]

    def test_a_name_with_a_number_is_one_value(self):
        rooms = [{"talk": "Pruning", "location": "Oak Hall"}, {"talk": "Grafting", "location": "Seminar Room 2"}]
        found = expected_instead(rooms, "**Pruning**\n- Location: Seminar Room 2")
        assert found["Seminar Room 2"] == "location: Oak Hall"

    def test_a_name_in_running_text_is_held_against_the_one_in_its_place(self):
        text = "On the first day the group will be walking at Fell Crag. On the last day it swims at Otter Bay."
        assert expected_instead(text, "On the first day the group will be walking at Otter Bay.") == {
            "Otter Bay": "Fell Crag"
        }

    def test_a_difference_is_less_expected_in_a_field_than_a_plain_amount(self):
        plain, worked = (
            placed(SHOPS, text)[0].alignments[-1].chances.none for text in ("Birch had 318.", "Birch had 318 more.")
        )
        assert worked > 1.5 * plain

    def test_a_value_that_the_user_also_said_is_still_held_against_its_field(self):
        asked = goal("Did Birch have 412 visits?")
        shops = call("lookup", [{"shop": "Alder", "visits": 412}, {"shop": "Birch", "visits": 530}])
        [claim] = placed_in(evidence_of(asked, shops), "Birch had 412 visits.")
        assert claim.alignments[-1].rival.told == "=530"

    @pytest.mark.parametrize(
        ("text", "weighed"),
        [
            ("Order A-1042 has a total of 310.", []),
            ("Order A-1042 is packed with DHL.", []),
            ("Order A-1042 has a total of 25.", ["25"]),
            ("Order A-1042 is from Leeds to York.", ["Leeds", "York"]),
        ],
    )
    def test_only_what_may_have_changed_places_is_weighed(self, text, weighed):
        order = {"order": "A-1042", "status": "packed", "carrier": "DHL", "total": 310, "tax": 25}
        [claim] = placed(order | {"from": "York", "to": "Leeds"} if "York" in text else order, text)
        assert [text[one.value.start : one.value.end] for one in claim.alignments if one.chances] == weighed

    def test_without_weights_the_chances_still_add_up(self):
        evidence = evidence_of(call("lookup", {"a": 412, "b": 388}))
        answer, _ = align_together([find_evidence(statement("It had 412."), evidence)], evidence)
        [chosen] = choose_fields(answer, evidence, FieldWeights())[0].alignments
        assert chosen.chances == pytest.approx((1 / 3, 1 / 3, 1 / 3), abs=1e-5)

    @pytest.mark.parametrize(("weights", "other"), [([2.0, 0.0], 0.79), ([0.0, 2.0], 0.06), ([-2.0, 0.0], 0.33)])
    def test_the_first_units_of_the_network_speak_for_a_field_and_the_last_against(self, weights, other):
        evidence = evidence_of(call("lookup", {"low": 412, "peak": "388 or so, we were told on the day"}))
        answer, _ = align_together([find_evidence(statement("It had 412."), evidence)], evidence)
        [chosen] = choose_fields(answer, evidence, FieldWeights({}, {"prose result": weights}))[0].alignments
        assert chosen.chances.other == pytest.approx(other, abs=0.01)


def derivation(result, text):
    evidence = evidence_of(call("lookup", result))
    [workings] = derive(placed_in(evidence, text), evidence, fitted().formulas)
    return next((one.method for one in workings.derivations.values()), None)


@pytest.mark.parametrize(
    ("result", "text", "method"),
    [
        (SALES, "Total revenue was $4,830.", "sum"),
        (SALES, "The North brought in $3,330 in total.", "sum"),
        (SALES, "Average revenue was $1,610.", "average"),
        (SALES, "The South made 31.1% of revenue.", "share"),
        (SALES, "Revenue grew 42% in March.", "growth"),
        (SALES, "There are three rows.", "count"),
        ({"monthly_fee": 90, "unused_days": 11}, "You get $33 back.", "quotient"),
        ({"start": "2026-06-09T07:00:00Z"}, "It starts at 15:00 北京时间.", "time zone"),
        ({"from": "2026-06-10", "to": "2026-06-14"}, "That makes 4 nights.", "calendar"),
        (SALES, "Total revenue was $4,380.", None),
        ({"branch": 5, "balance": 20}, "The balance is 25.", None),
        ({"floor": 5, "price": 20}, "In total it is $25.", None),
    ],
)
def test_derivation(result, text, method):
    assert derivation(result, text) == method


MODEL = Model({"": 4.0}, {"value*prior": -3.0, "value.unexplained": 5.0}, doubt=0.4, threshold=0.8)
SETTING = Proposal("setting.small")
UNEXPLAINED = Proposal("value.unexplained", 0.0, Code.UNSUPPORTED_CLAIM, 9, 15)


class TestScoring:
    def test_a_signals_weight_is_its_share_of_the_log_odds(self):
        risk = score(Detected(statement("It takes 5 days."), [SETTING, UNEXPLAINED]), MODEL)
        assert risk.unsupported == pytest.approx(0.881, abs=0.001)
        assert (risk.weights["value.unexplained"], risk.leads) == (5.0, [UNEXPLAINED])

    @pytest.mark.parametrize(("setting", "is_weighed"), [("setting.prompt", True), ("setting.prose", False)])
    def test_a_subject_of_its_own_counts_against_an_agent_at_work(self, setting, is_weighed):
        wording = Proposal("words.unexplained", 1.0, Code.UNSUPPORTED_CLAIM, 0, 16, traits={"adrift": 0.6})
        detected = Detected(statement("A shuttle waits."), [Proposal(setting), wording])
        assert ("new.subject" in score(detected, Model({"": 4.0}, {"new.subject": 1.0})).weights) is is_weighed

    def test_a_new_word_counts_by_how_telling_it_is(self):
        model = Model({"": 4.0}, {"words*new.most_telling": 1.0}, telling={"regard": -2.0, "parcel": 1.0})
        wording = Proposal("words.unexplained", 1.0, Code.UNSUPPORTED_CLAIM, 0, 29)
        risks = [
            score(Detected(statement("Regarding the parcel shuttle."), [SETTING, wording], frozenset(new)), model)
            for new in (["regard"], [], ["regard", "parcel"], ["shuttl"])
        ]
        assert [risk.unsupported for risk in risks] == sorted({risk.unsupported for risk in risks})

    @pytest.mark.parametrize(
        ("answer", "adds_up"),
        [
            ("North sold a lot. South sold the most. March was the best month.", True),
            ("I looked at your sales. South sold the most. March was your best month.", False),
        ],
    )
    def test_the_risks_of_a_report_add_up_and_those_of_a_reply_do_not(self, answer, adds_up):
        claims = examined(answer, evidence_of(call("sales", SALES * 2)))
        assert (together([0.5, 0.5, 0.5], power_for(claims, MODEL)) == pytest.approx(0.75)) is adds_up

    def test_an_answer_is_as_risky_as_its_worst_claim_and_a_little_more(self):
        assert together([0.7], MODEL.power) == pytest.approx(0.7)
        assert 0.7 < together([0.7, 0.7, 0.1], MODEL.power) < 0.8
        assert together([], MODEL.power) == 0


@pytest.mark.parametrize(
    ("risk", "losses", "status"),
    [
        (0.9, Losses(), "unsupported"),
        (0.6, Losses(), "uncertain"),
        (0.9, Losses(["the result was cut"]), "unverifiable"),
        (0.6, Losses(["the result was cut"]), "unverifiable"),
        (0.9, Losses(unseen=frozenset(["=5"])), "unverifiable"),
        (0.9, Losses(unseen=frozenset(["=6"])), "unsupported"),
        (0.6, Losses(unread="too long"), "unverifiable"),
    ],
)
def test_the_decision(risk, losses, status):
    answer = "It takes 5 days."
    scored = [(Detected(statement(answer), [UNEXPLAINED]), Risk(risk, 1.0, [UNEXPLAINED], {}))]
    decision = decide(answer, scored, losses, MODEL, MODEL.threshold)
    assert decision.status == status
    assert (decision.score >= MODEL.threshold) == (status == "unsupported")
    assert all(finding.rule for finding in decision.findings)


def test_a_long_cell_is_cut_into_statements_under_its_heading():
    costs = ", ".join(f"${1000 + n}" for n in range(400))
    _, *pieces = split_statements(f"| Town | Cost |\n|---|---|\n| Ashby | {costs} |")
    assert {piece.label for piece in pieces} == {"Cost"}
    assert sum(len(piece.values) for piece in pieces) == 400
    assert max(len(piece.values) for piece in pieces) < 100
