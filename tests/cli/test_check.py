import gc
import io
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner
from rich.console import Console

from otel_evidence._cli import main
from otel_evidence._cli.progress import ProgressBar
from otel_evidence._model import Verdict
from otel_evidence._report import Tally

EXAMPLE = Path(__file__).parents[2] / "examples" / "runs.jsonl"
COMMAND = [sys.executable, "-m", "otel_evidence", "check"]


def events(*answers):
    return "".join(
        json.dumps({"run_id": f"r{number}", "source": "policy", **event}) + "\n"
        for number, answer in enumerate(answers, 1)
        for event in ({"kind": "action"}, {"kind": "observation", "text": "退款7天"}, {"kind": "final", "text": answer})
    )


def check(*arguments, stdin=None):
    return CliRunner().invoke(main, ["check", *map(str, arguments)], input=stdin, catch_exceptions=False)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="轨迹 1.jsonl"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


def test_exit_code_says_whether_anything_is_unsupported(saved):
    assert check(saved(events("退款7天", "你好！"))).exit_code == 0
    assert check(saved(events("退款14天", "退款7天"))).exit_code == 1


def test_story_has_the_claim_the_quote_and_a_summary():
    story = check("-", stdin=events("退款7天", "退款14天")).stdout
    wrong = story[story.index("UNSUPPORTED  run r2") :]
    assert 'unsupported   "退款14天"' in wrong
    assert "nearest: policy: 退款7天" in wrong
    assert wrong.endswith("2 runs: 1 unsupported, 1 supported\nRuns by finding: 1 value_mismatch\n")


def test_quiet_prints_unsupported_runs_and_counts_all():
    story = check("-q", "-", stdin=events("退款7天", "退款14天")).stdout
    assert "run r2" in story
    assert "run r1" not in story
    assert "2 runs" in story


def test_json_is_one_line_for_each_run_and_nothing_else():
    result = check("--json", "-", stdin=events("退款7天", "退款14天"))
    assert [json.loads(line)["status"] for line in result.output.splitlines()] == ["supported", "unsupported"]
    assert "退款14天" in result.output


def test_example_file_shows_each_kind_of_run():
    verdicts = [json.loads(line) for line in check("--json", EXAMPLE).stdout.splitlines()]
    assert {v["run_id"]: (v["status"], *(finding["code"] for finding in v["findings"])) for v in verdicts} == {
        "greeting": ("abstained",),
        "parcel": ("supported",),
        "stock": ("abstained", "repeated_failure"),
        "invoice": ("no_answer", "repeated_action", "unanswered_call"),
        "cancel": ("unsupported", "unperformed_action"),
        "shipping-zh": ("supported",),
        "refund-zh": ("unsupported", "value_mismatch"),
        "return": ("unsupported", "value_mismatch"),
    }


def test_manual_shows_real_output():
    manual = (EXAMPLE.parents[1] / "docs" / "investigating.md").read_text(encoding="utf-8")
    assert manual.split("```text\n")[1].split("```")[0] in check(EXAMPLE).stdout


@pytest.mark.parametrize("encoding", ["gbk", "ascii", "utf-8"])
def test_any_console_gets_valid_json_and_a_story(saved, encoding):
    answer = "退款14天 😀 é \x9b \u2028 \U000e0001"
    path = saved(events(answer))

    def run(*flags):
        env = {**os.environ, "PYTHONIOENCODING": encoding}
        done = subprocess.run([*COMMAND, path, *flags], capture_output=True, env=env, check=False)
        assert (done.returncode, done.stderr) == (1, b"")
        return done.stdout

    [line] = run("--json").decode("utf-8").splitlines()
    assert line.isprintable()
    assert json.loads(line)["answer"] == answer
    assert "退款14天".encode(encoding, "backslashreplace") in run()


@pytest.mark.parametrize(
    ("text", "cause"),
    [(events("x")[:-9], "line 3"), ('{"run_id": "r1"}', '"kind"'), ("[" * 100_000, "deep"), (None, "No such file")],
    ids=["cut", "no kind", "deep", "missing"],
)
def test_bad_input_is_one_line_with_the_file_and_the_cause(saved, tmp_path, text, cause):
    result = check(saved(events("退款14天"), "good.jsonl"), saved(text) if text else tmp_path / "轨迹 1.jsonl")
    assert result.exit_code == 2
    [line] = result.output.splitlines()
    assert "轨迹 1.jsonl" in line
    assert cause in line


def test_trace_with_no_agent_in_it_cannot_pass():
    span = {"traceId": "a" * 32, "spanId": "b" * 16, "name": "GET /", "startTimeUnixNano": 1, "endTimeUnixNano": 2}
    result = check("-", stdin=json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}))
    assert result.exit_code == 2
    assert "no agent run in -" in result.output


@pytest.mark.parametrize(("last", "code"), [("退款7天", 0), ("退款14天", 1)])
def test_closed_pipe_is_quiet_and_the_exit_code_stays_true(saved, last, code):
    path = saved(events(*["退款7天"] * 20, last))
    with subprocess.Popen([*COMMAND, path], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", code)


def test_verdicts_are_not_kept(monkeypatch):
    def alive():
        gc.collect()
        return sum(type(thing) is Verdict for thing in gc.get_objects())

    before = alive()
    monkeypatch.setattr(Tally, "__str__", lambda _: f"{alive() - before} kept")
    assert check("-", stdin=events(*["退款14天"] * 30)).stdout.endswith("\n1 kept\n")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_terminal_gets_colour_and_on_long_input_a_progress_bar():
    ours, theirs = os.openpty()
    streams = {"stdin": subprocess.PIPE, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen([*COMMAND, "-"], **streams, env=os.environ | {"TERM": "xterm", "PYTHONUTF8": "1"}) as process:
        os.close(theirs)
        process.stdin.write(b"\n" * 2**17)  # more than a pipe holds, so the command has begun to read
        time.sleep(0.6)
        process.stdin.write(events("退款14天").encode())
        process.stdin.close()
        screen = b""
        with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):
            while chunk := terminal.read(4096):
                screen += chunk
    assert b"\x1b[1;31mUNSUPPORTED" in screen
    assert b"1 run: 1 unsupported" in screen
    assert (b"Reading" in screen, b"Checked" in screen) == (True, True)


def test_work_that_ends_soon_shows_no_progress_bar():
    console = Console(file=io.StringIO(), force_terminal=True)
    bar = ProgressBar(console, [], delay_s=1000)
    bar.read(100)
    bar.checked(1)
    bar.stop()
    assert console.file.getvalue() == ""


@pytest.mark.skipif(os.name != "posix", reason="needs a shell that can close a stream")
def test_closed_streams_are_no_crash(saved):
    def run(redirect, *arguments):
        command = ["sh", "-c", f'"$@" {redirect}', "sh", *COMMAND, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return done.returncode, done.stderr

    assert run("<&-", "-") == (2, "Error: standard input: is closed; pipe a file into it, or name one\n")
    assert run("2>&-", "--json", saved(events("退款7天"))) == (0, "")
