"""Arithmetic that an answer shows is certain when right and an error when wrong. The rows are model-written."""

import pytest

from otel_evidence._model import Event, Kind
from tests.checker.runs import call, evidence_of, examined

TODAY = [Event(Kind.OBSERVATION, "Be brief. Today is 2025-06-10.", "prompt")]
YEAR_END = [Event(Kind.OBSERVATION, "Today is 2025-12-29.", "prompt")]
TOWNS = [("Ashby", 412, 530), ("Brill", 275, 301), ("Crewe", 163, 149)]
SALES = call("sales", [{"town": town, "old": old, "new": new} for town, old, new in TOWNS])
TABLE = "| Town | Old | New |\n|---|---|---|\n" + "".join(f"| {town} | {old} | {new} |\n" for town, old, new in TOWNS)
DOUBTS = {"sum.wrong", "value.unexplained", "value.not_derived", "value.derived_by_chance", "count.conflict"}


def with_column(heading, *cells):
    rows = (f"| {town} | {old} | {new} | {cell} |" for (town, old, new), cell in zip(TOWNS, cells, strict=True))
    return "\n".join([f"| Town | Old | New | {heading} |", "|---|---|---|---|", *rows])


def rules(before, answer):
    detected = examined(answer, evidence_of(before))
    return {proposal.rule for one in detected for proposal in one.proposals}


@pytest.mark.parametrize(
    ("before", "answer", "right", "wrong"),
    [
        (call("q", {"late": 312, "all": 870, "bay": 63}), "312 of 870 parcels ({}) were late.", "36%", "63%"),
        (call("q", {"paid": 52, "all": 208}), "208笔订单中有52笔已付，付款率{}。", "25%", "20%"),
        (call("q", {"may": 640, "june": 800}), "It went from $640 to $800, up {}.", "25%", "20%"),
        (call("q", {"may": 800, "june": 640}), "本月640元，上月800元，环比下降{}。", "20%", "25%"),
        (call("q", {"cost": 915, "plan": 780}), "It cost $915 against $780, a gap of {}.", "$135", "$145"),
        (
            call("q", [["a", 21], ["b", 13], ["c", 9]]),
            "There are {} staff: 21 cooks, 13 maids and 9 porters.",
            "43",
            "45",
        ),
        (call("q", {"rent": 850, "months": 14}), "每月850元，租14个月，合计{}。", "11900元", "12900元"),
        (call("q", {"was": 90, "now": 36}), "It dropped from 90 to 36, a fall of {}.", "60%", "40%"),
        (call("q", {"june": 5000, "gain": 1000}), "6月5000元，比上月多1000元(+{})。", "25%", "20%"),
        (SALES, TABLE + "| Total | 850 | {} |", "980", "990"),
        (SALES, TABLE + "\nThat is a total of {} new sales.", "980", "890"),
        (SALES, TABLE + "\nAshby has {} of the new sales.", "54%", "44%"),
        (SALES, with_column("Change", "+28.6%", "{}", "-8.6%"), "+9.5%", "+12.5%"),
        (SALES, with_column("Gain", "118", "{}", "-14"), "26", "36"),
        (SALES, with_column("Share", "54.1%", "30.7%", "{}"), "15.2%", "17.2%"),
        (
            call("q", {"due": "09:10", "came": "09:47"}),
            "It was due at 09:10 and came at 09:47, {} late.",
            "37 minutes",
            "47 minutes",
        ),
        (TODAY + call("q", {"expires": "2025-06-24"}), "6月24日到期，还有{}。", "14天", "24天"),
        (TODAY + call("q", "停机时间是6月14日。"), "停机在6月14日({})。", "周六", "周五"),
        (YEAR_END + call("q", "It shuts on January 2."), "It shuts on {}, January 2.", "Friday", "Tuesday"),
        (YEAR_END + call("q", "It shut on January 6."), "It shut on {}, January 6.", "Monday", "Friday"),
        (YEAR_END + call("q", "1月12日到期。"), "1月12日到期，还有{}。", "14天", "24天"),
    ],
)
def test_shown_arithmetic_is_certain_either_way(before, answer, right, wrong):
    assert not rules(before, answer.format(right)) & DOUBTS
    assert "sum.wrong" in rules(before, answer.format(wrong))


@pytest.mark.parametrize(
    ("before", "answer"),
    [
        (call("q", {"down": 3, "hosts": 8, "load": "91%"}), "3 of 8 hosts are down, and load is at 91%."),
        (call("q", {"old": 1_014_000, "new": 1_286_000}), "It rose from $1.0 million to $1.3 million, up 26.8%."),
        (call("q", {"total": 1130, "top": [412, 275, 163]}), "The total is 1,130:\n- A: 412\n- B: 275\n- C: 163"),
    ],
)
def test_numbers_that_only_stand_together_are_no_error(before, answer):
    assert "sum.wrong" not in rules(before, answer)


def jobs(*states, call_id="c1"):
    rows = [{"job": f"{call_id}-{'abcdefg'[at]}", "state": state} for at, state in enumerate(states)]
    return call("list_jobs", {"jobs": rows}, call_id=call_id)


@pytest.mark.parametrize(
    ("before", "answer", "right", "wrong"),
    [
        (jobs(*"xxxxyyy") + jobs(*"xxxxxyy", call_id="c2"), "There are {} jobs.", "14", "16"),
        (jobs("idle", "idle", "idle", "idle", "idle", "busy"), "有{}个任务空闲。", "5", "7"),
        (call("q", [(f"2024-{n:02}", 100 + n * n) for n in range(1, 13)]), "Q2 had {} loans in total.", "377", "397"),
        (call("poll", "Ann, Bo and Cy chose tea."), "Tea got {} votes (Ann, Bo, Cy).", "3", "4"),
    ],
)
def test_rows_are_counted_and_summed(before, answer, right, wrong):
    lacking = {"value.unexplained", "value.not_derived"}
    said = [examined(answer.format(n), evidence_of(before))[0] for n in (right, wrong)]
    suspect = [{one.statement.text[p.start : p.end] for p in one.proposals if p.rule in lacking} for one in said]
    assert right not in suspect[0]
    assert wrong in suspect[1]


@pytest.mark.parametrize("written", ["{0} = 5", "{0} - {0} = 5"])
def test_a_sum_that_overflows_has_no_result(written):
    answer = written.format(" x ".join(["9e+99"] * 4))
    assert "value.wrong_equation" not in rules(call("q", {"a": 3}), answer)
