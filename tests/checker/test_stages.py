"""Each stage by itself. Nothing here depends on the fitted weights of the signals."""

import json

import pytest

from otel_evidence._checker.alignment import align
from otel_evidence._checker.context import place
from otel_evidence._checker.decision import Losses, decide
from otel_evidence._checker.derivation import derive
from otel_evidence._checker.gate import claim_chance
from otel_evidence._checker.proposals import Detected, Proposal
from otel_evidence._checker.scoring import Model, Risk, fitted, score, together
from otel_evidence._checker.search import find_evidence
from otel_evidence._checker.statements import split_statements
from otel_evidence._checker.two_steps import plausibility
from otel_evidence._model import Code
from tests.checker.runs import call, evidence_of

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
        assert revenue.lead(revenue.rivals[0], revenue.match) > revenue.lead(revenue.match, revenue.rivals[0])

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
    evidence = evidence_of(call("lookup", result))
    found = [find_evidence(one, evidence) for one in split_statements(text)]
    return place(found, [align(one) for one in found], evidence)


class TestContext:
    def test_labelled_lines_point_each_other_at_one_record(self):
        revenue, _ = placed(SALES, "- Revenue: 1500\n- Orders: 21")
        [alignment] = revenue.alignments
        assert (alignment.match.support, alignment.rivals[0].fact.shown()) == (0, "revenue: 2130.0")
        assert alignment.rivals[0].support > 0

    def test_lines_with_one_label_are_of_different_records(self):
        first, _ = placed(SALES, "- Revenue: 1500\n- Revenue: 2130")
        assert not any(rival.support for rival in first.alignments[0].rivals)

    def test_a_value_counts_as_stated_in_any_form(self):
        first, _ = placed(
            {"north": {"usd": 1200000}, "south": {"usd": 1534000}}, "North made $1.2M. South made $1.53M."
        )
        assert first.is_nearby(first.alignments[-1].rivals[0])


@pytest.mark.parametrize(("said", "is_plausible"), [("24,360", True), ("27,913", False)])
def test_two_steps_make_a_number_plausible(said, is_plausible):
    *given, last = statement(f"At 4.872 for 100, 500,000 cost {said}").values
    assert (plausibility(last, given) > 0.5) is is_plausible


def derivation(result, text):
    evidence = evidence_of(call("lookup", result))
    found, alignments = aligned(evidence, text)
    [workings] = derive(place([found], [alignments], evidence), evidence)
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
        ({"monthly_fee": 90, "unused_days": 11}, "You get $33 back.", "pro rata"),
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

    def test_an_answer_is_as_risky_as_its_worst_claim_and_a_little_more(self):
        assert together([0.7], MODEL) == pytest.approx(0.7)
        assert 0.7 < together([0.7, 0.7, 0.1], MODEL) < 0.8
        assert together([], MODEL) == 0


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
