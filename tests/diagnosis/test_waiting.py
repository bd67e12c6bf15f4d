from itertools import combinations, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from otel_evidence._model import Wait
from tests.diagnosis.stories import action, at, call, final, refund, told


def path(verdict):
    return [verdict.run.calls[index].call_id for index in verdict.diagnosis.critical_path]


def test_of_parallel_calls_only_the_longest_is_critical():
    verdict = refund()
    assert path(verdict) == ["c1", "c2"]
    assert verdict.diagnosis.waits == (
        Wait("policy", 1, 500, 500),
        Wait("orders", 1, 200, 200),
        Wait("coupons", 1, 190, 0),
    )


def test_chain_of_short_calls_can_outweigh_the_call_that_ends_last():
    verdict = told(call("a", "a1", ms=(0, 40)), call("a", "a2", ms=(40, 90)), call("b", "b1", ms=(30, 100)))
    assert path(verdict) == ["a1", "a2"]
    assert verdict.diagnosis.waits == (Wait("a", 2, 90, 90), Wait("b", 1, 70, 0))


def test_run_that_timed_out_waited_for_its_open_call():
    verdict = told(call("a", "a1", ms=(0, 10)), action("mail", "m1", ms=20), end_ns=at(5020))
    assert verdict.diagnosis.waits[0] == Wait("mail", 1, 5000, 5000)


def test_apology_waited_for_the_call_that_hung():
    verdict = told(call("a", "a1", ms=(0, 10)), action("mail", "m1", ms=20), final("Sorry", 30_020))
    assert path(verdict) == ["a1", "m1"]
    assert verdict.diagnosis.waits[0] == Wait("mail", 1, 30_000, 30_000)


def test_late_call_held_the_answer_up_only_until_it_was_given():
    verdict = told(call("slow", "s1", ms=(0, 900)), final("Hi", 20), call("log", "l1", ms=(30, 2000)))
    assert verdict.diagnosis.waits == (Wait("slow", 1, 900, 20), Wait("log", 1, 1970, 0))


def test_call_whose_result_we_lost_did_not_hang():
    assert told(action("a", "a1", ms=0), final("Hi", 20), gaps=("a span was lost",)).diagnosis.waits == ()


def test_calls_without_times_have_no_waits():
    assert told(call("a", "c1"), final("Hi")).diagnosis.waits == ()


def test_clock_that_steps_back_gives_no_negative_wait():
    assert told(call("a", "c1", ms=(50, 10))).diagnosis.waits == (Wait("a", 1, 0, 0),)


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 10)), max_size=6))
def test_critical_path_is_the_longest_chain_that_does_not_overlap(spans):
    spans = sorted((start, start + length) for start, length in spans)
    verdict = told(*(call("s", f"c{n}", str(n), ms=span) for n, span in enumerate(spans)))

    def is_chain(chosen):
        return all(first[1] <= second[0] for first, second in pairwise(chosen))

    chains = filter(is_chain, (c for size in range(len(spans) + 1) for c in combinations(spans, size)))
    longest = max(sum(end - start for start, end in chain) for chain in chains)
    assert is_chain([spans[int(call_id[1:])] for call_id in path(verdict)])
    assert sum(wait.critical_ms for wait in verdict.diagnosis.waits) == pytest.approx(longest)
