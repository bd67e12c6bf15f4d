import io
import json
import subprocess
import sys

from rich.console import Console

from otel_evidence._model import Event, Kind
from otel_evidence._report import Tally, describe, print_verdict
from tests.diagnosis.stories import action, call, final, goal, observation, refund, told

ESCAPES = "[red]x[/red] \x1b[2J\x1b]0;title\x07 \x9b1m \r\nSUPPORTED \u202e\ud800 :smile:"


def printed(verdict, **options):
    console = Console(file=io.StringIO(), **{"width": 120, **options})
    print_verdict(console, verdict)
    return console.file.getvalue()


def test_story_runs_from_the_question_to_the_trace():
    assert describe(refund(service="shop", link="http://localhost:16686/trace/1")).splitlines() == [
        "UNSUPPORTED  run refund (shop)",
        "  asked         退款要几天？",
        "  answer        订单已签收。退款14天。运费自理。",
        '  supported     "订单已签收。"',
        '                orders (c1): "status": "已签收"',
        '  unsupported   "退款14天。"',
        "                value_mismatch: wrong: 退款14天。",
        "                nearest: policy (c2) [document 退款政策.md, position 3, version 2026-02]: 退款7天",
        '  supported     "运费自理。"',
        "                policy (c2) [document 退款政策.md, position 3, version 2026-02]: 运费自理",
        "  calls         |  ####              | orders (c1)   200 ms, used",
        "                |        ##########  | policy (c2)   500 ms, used, parallel",
        "                |        ====        | coupons (c3)  190 ms, ignored, parallel",
        "  waiting       policy: 500 ms in 1 call, 500 ms on the critical path",
        "                orders: 200 ms in 1 call, 200 ms on the critical path",
        "                coupons: 190 ms in 1 call",
        "  stopped       answered",
        "  trace         http://localhost:16686/trace/1",
    ]


def test_stuck_run_shows_its_error_once_and_its_loose_ends():
    failures = (call("db", f"c{n}", error="TimeoutError") for n in range(3))
    story = describe(told(*failures, action("mail", "m"), observation("cache", "k", "x")))
    assert story.count("TimeoutError") == 1
    for words in ("NO_ANSWER", "db failed 3 times", "never answered", "no action", "no reason recorded"):
        assert words in story


def test_console_gets_the_same_story_in_colour():
    assert printed(refund()).strip() == describe(refund())
    assert "\x1b[1;31mUNSUPPORTED" in printed(refund(), force_terminal=True, color_system="standard", no_color=False)


def test_narrow_console_wraps_text_under_its_label_but_never_the_link():
    link = "http://localhost:16686/trace/" + "a" * 32
    lines = printed(told(final("word " * 30), link=link), width=50).strip().splitlines()
    assert lines[2].startswith(" " * 16 + "word")
    assert [line for line in lines if len(line) > 50] == [f"  trace         {link}"]


def test_users_text_stays_text():
    x = ESCAPES
    events = (goal(x), call(x, x, x, document=x, position=x, version=x), call("db", "c", error=x), final(x))
    verdict = told(*events, claims=[(x, "unsupported", x)], run_id=x, service=x, agent=x, link=x)
    for story in (describe(verdict), printed(verdict, width=1000)):
        assert story.replace("\n", "").isprintable()
        assert "[red]x[/red] \\x1b[2J" in story
        assert ":smile:" in story
        assert "\nSUPPORTED" not in story


def test_long_run_is_cut_short_but_keeps_its_wrong_claim():
    sentences = [f"Fact {n}." for n in range(100)]
    claims = [(s, "supported", "xx") for s in sentences[:-1]] + [("Fact 99.", "unsupported")]
    calls = (call("s", f"c{n}", "x" * 5000, arguments=str(n)) for n in range(100))
    story = describe(told(*calls, final(" ".join(sentences)), claims=claims))
    assert 'unsupported   "Fact 99."' in story
    assert "80 more claims" in story
    assert "80 more calls" in story
    assert len(story) < 5000


def test_summary_counts_runs_by_status_and_finding():
    tally = Tally()
    for verdict in (refund(), told(final("Hi")), told(action("a"), action("b"))):
        tally.add(verdict)
    assert str(tally) == (
        "3 runs: 1 unsupported, 1 abstained, 1 no_answer\nRuns by finding: 1 value_mismatch, 1 unanswered_call"
    )


def test_import_leaves_rich_alone():
    code = "import sys, otel_evidence._report; sys.exit('rich' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_escaped_chinese_is_written_out():
    quote = json.dumps("退款7天")
    assert '"退款7天"' in describe(told(call("s", "c1", quote), final("a"), claims=[("a", "supported", quote)]))


def test_run_that_raised_shows_its_error_and_long_times_read_in_hours():
    stop = Event(Kind.STOP, reason="error", error="KeyError: 'sku'")
    story = describe(told(call("a", "c1", ms=(0, 7_400_000)), call("b", "c2", ms=(0, 95_000)), stop))
    for words in ("error         KeyError: 'sku'", "2 h 3 min", "1 min 35 s"):
        assert words in story


def test_uncertain_answer_is_told_and_counted_but_is_no_alert():
    verdict = told(call("s", "c1", "about a week"), final("6 days"), claims=[("6 days", "uncertain", "a week")])
    tally = Tally()
    tally.add(verdict)
    assert (str(tally), tally.alerts) == ("1 run: 1 uncertain", 0)
    assert 'uncertain     "6 days"\n                nearest: s (c1): a week' in describe(verdict)
