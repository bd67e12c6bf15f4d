"""`stats`, `label`, `tune` and `compare`, and `check` with stores and mutes."""

import json
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from otel_evidence._model import Signal, Status
from otel_evidence._store import Store
from tests.cli.test_check import events
from tests.diagnosis.stories import final, shop, told, two_releases
from tests.store.samples import FIXTURES, TRACE_ID
from tests.store.test_store import cli

RIGHT, WRONG = "退款7天", "退款14天"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stored(verdicts, name="e.db"):
    with Store(name) as store:
        store.add(verdicts)
    return name


def saved(name, *answers, encoding="utf-8"):
    lines = (json.dumps(json.loads(line), ensure_ascii=False) for line in events(*answers).splitlines())
    Path(name).write_text("\n".join(lines), encoding=encoding)
    return name


def lines(*arguments):
    return [json.loads(line) for line in cli(*arguments, "--json").stdout.splitlines()]


def test_stats_blames_the_tool_that_was_misread_and_not_the_one_called_most():
    assert cli("stats", stored(two_releases()), "--by", "source").stdout.splitlines() == [
        "source  runs  unsupported  supported  no_answer",
        "policy     5            5          0          0",
        "orders     2            2          0          0",
        "mail       1            0          0          1",
        "(none)    16            0         16          0",
    ]


def test_a_json_line_has_the_keys_and_a_count_for_each_status():
    first = lines("stats", stored(two_releases()), "--by", "day, release")[0]
    counts = {"runs": 10, "unsupported": 1, "supported": 9, "muted": 0}
    assert first == dict.fromkeys(Status, 0) | {"day": "2027-01-15", "release": "1"} | counts


@pytest.mark.parametrize("keys", ["", "agent,release", "source", "finding,source", "day,model,service", "session"])
def test_summaries_count_as_the_runs_do_and_a_run_in_two_inputs_counts_once(keys):
    verdicts = [*two_releases(), replace(shop(30, "policy", -30_000, session="s"), muted="known")]
    alone = lines("stats", stored(verdicts), "--by", keys)
    assert sum(line["muted"] for line in alone) == 1
    assert lines("stats", "e.db", stored(verdicts[:5], "part.db"), "--by", keys) == alone


def test_from_old_logs_to_a_mute_that_lets_another_fault_through():
    assert cli("check", saved("old.jsonl", RIGHT, WRONG), "--store", "e.db").exit_code == 1
    assert cli("check", "e.db").exit_code == 1
    done = cli("label", "R2 ", "false-alarm", "--store", "e.db", "--mute", "mutes.toml", "--reason", "促销")
    assert 'claim = "^退款14天$"' in done.stdout
    for source in ("old.jsonl", "e.db"):
        result = cli("check", source, "--mutes", "mutes.toml")
        assert result.exit_code == 0
        assert "muted         促销" in result.stdout
        assert "1 unsupported (1 muted)" in result.stdout
        assert lines("stats", source, "--mutes", "mutes.toml")[0]["muted"] == 1
    assert cli("check", saved("new.jsonl", WRONG, "退款30天"), "--mutes", "mutes.toml").exit_code == 1


@pytest.mark.parametrize("source", ["old.jsonl", "e.db"])
def test_check_takes_only_the_runs_that_are_named_and_exits_by_them(source):
    cli("check", saved("old.jsonl", RIGHT, *[WRONG] * 10), "--store", "e.db")
    assert [each["run_id"] for each in lines("check", source, "--run", "r11", "--run", " R1 ")] == ["r1", "r11"]
    assert [cli("check", source, "--run", name).exit_code for name in ("r1", "r2")] == [0, 1]
    missing = cli("check", source, "--run", "r2", "--run", "r99")
    assert (missing.exit_code, missing.stderr) == (2, f"Error: no run, trace or session 'r99' in {source}\n")


def test_check_finds_a_stored_run_by_its_session_or_key_and_in_a_store_of_format_1():
    stored([shop(1, session="chat"), shop(2, session="chat"), shop(3), shop(3, "policy", day=1)])
    assert [each["run_id"] for each in lines("check", "e.db", "--run", "chat")] == ["run-1", "run-2"]
    assert [each["status"] for each in lines("check", "e.db", "--run", "run-3~4")] == ["unsupported"]
    old = shutil.copy(FIXTURES / "format-1.db", "old.db")
    assert [each["run_id"] for each in lines("check", old, "--run", TRACE_ID)] == ["r1"]


def test_quiet_leaves_out_the_sound_claims_of_a_flagged_answer():
    stored([told(final("Yes. No."), claims=[("Yes.", "supported"), ("No.", "unsupported")])])
    assert '"Yes."' in cli("check", "e.db").stdout
    story = cli("check", "e.db", "-q", "--explain").stdout
    assert ('"Yes."' in story, '"No."' in story, "and 1 more claim" in story) == (False, True, True)


def test_a_store_is_judged_anew_only_for_another_threshold():
    cli("check", saved("old.jsonl", WRONG), "--store", "first.db")
    with Store("first.db") as store:
        stored([replace(verdict, status=Status.UNCERTAIN) for verdict in store.verdicts()])
    assert (cli("check", "e.db").exit_code, cli("check", "e.db", "--threshold", 0.5).exit_code) == (0, 1)


def test_a_damaged_store_cannot_pass():
    with Store(stored([shop(1, "policy"), shop(2)])) as store:
        store.connection.query("UPDATE verdicts SET document = '{' WHERE id = 1")
    for command in (["check"], ["compare", "e.db"]):
        result = cli(*command, "e.db")
        assert result.exit_code == 2
        assert "e.db is damaged" in result.output


def test_explain_shows_each_claims_score_and_signals():
    verdict = shop(1, "policy")
    claim = replace(verdict.claims[0], score=0.97, signals=(Signal("shared_words", -0.5), Signal("same_field", 4)))
    story = cli("check", stored([replace(verdict, claims=(claim,))]), "--explain").stdout
    assert "score 0.97, from these signals: +4.00 same_field -0.50 shared_words" in " ".join(story.split())
    assert "signals" not in cli("check", "e.db").stdout


@pytest.mark.parametrize("command", [["check"], ["stats"], ["report", "-o", "-"], ["compare", "gbk.jsonl"]])
def test_each_command_takes_an_encoding_and_refuses_input_with_no_run(command):
    saved("gbk.jsonl", RIGHT, encoding="gbk")
    assert "--encoding" in cli(*command, "gbk.jsonl").output
    assert cli(*command, "gbk.jsonl", "--encoding", "gbk").exit_code == 0
    empty = cli(*command, stored([]), "--encoding", "gbk")
    assert (empty.exit_code, empty.output) == (2, "Error: no agent run in e.db\n")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run-9", "confirmed"], "no readable run run-9"),
        (["run-1", "missed"], "can only be false-alarm or confirmed"),
        (["run-2", "false-alarm", "--mute", "m.toml"], "can only be missed"),
        (["run-1", "confirmed", "--mute", "m.toml"], "only a false alarm"),
        (["run-1", "false-alarm", "--mute", "e.db"], "e.db"),
        (["run-3", "missed"], "give one of run-3~3 (supported), run-3~4 (supported)"),
    ],
)
def test_a_label_that_does_not_fit_records_nothing(arguments, cause):
    stored([shop(1, "policy"), shop(2), shop(3), shop(3, day=1)])
    result = cli("label", *arguments, "--store", "e.db")
    assert result.exit_code == 2
    assert cause in result.output
    assert cli("tune", "e.db").stdout.startswith("0 labels")
    assert not Path("m.toml").exists()


def test_tune_wants_enough_labels_then_gives_settings_and_labels_outlive_their_runs():
    def alert(number):
        verdict = shop(number, "policy")
        rule, score = ("weak", 0.6) if number < 10 else ("strong", 0.9)
        return replace(verdict, score=score, findings=(replace(verdict.findings[0], rule=rule),))

    stored(map(alert, range(40)))
    for number in range(40):
        assert ("Too few labels" in cli("tune", "e.db").stdout) == (number < 20)
        cli("label", f"run-{number}", "false-alarm" if number < 10 else "confirmed", "--store", "e.db")
    cli("prune", "--store", "e.db", "--max-age-days", 0)
    advice = " ".join(cli("tune", "e.db").stdout.split())
    for words in ("weak 0 10 0% 0% to 28%", "0.90 30 0 100% 89% to 100%", "--threshold 0.90"):
        assert words in advice
    assert "[[mute]]" not in advice
    lenient = cli("tune", "e.db", "--false-alarms", "30%").stdout
    for words in ("--threshold 0.60", "They do suffice for 0.90", 'rule = "weak"'):
        assert words in lenient
    assert "too few labels to be sure" in cli("tune", "e.db", "--false-alarms", 0.01).stdout
    assert "use a threshold of 0.90." in advice


def test_tune_names_the_best_threshold_when_none_is_good_enough():
    stored(replace(shop(number, "policy"), score=0.9) for number in range(20))
    for number in range(20):
        cli("label", f"run-{number}", "false-alarm" if number < 5 else "confirmed", "--store", "e.db")
    assert "The best, 0.90, gives 25%." in cli("tune", "e.db").stdout


@pytest.mark.parametrize(
    ("old", "new", "code", "words"),
    [(2, 3, 0, "no more than chance"), (2, 12, 1, "Worse"), (12, 2, 0, "did not rise"), (0, 1, 0, "1 new fault")],
)
def test_compare_fails_only_on_a_rise_beyond_chance(old, new, code, words):
    def side(wrong, name):
        return stored([shop(n, "policy" if n < wrong else None) for n in range(50)], name)

    result = cli("compare", side(old, "old.db"), side(new, "new.db"))
    assert result.exit_code == code
    assert words in result.stdout


def test_compare_lists_only_new_faults_and_leaves_out_what_is_muted():
    files = (saved("old.jsonl", WRONG, *[RIGHT] * 9), saved("new.jsonl", WRONG, *["退款30天"] * 9))
    result = cli("compare", *files)
    assert (result.exit_code, "1 new fault:" in result.stdout) == (1, True)
    assert 'and 8 more\n    "退款30天"' in result.stdout
    Path("mutes.toml").write_text('[[mute]]\nclaim = "30"\nreason = "new policy"')
    assert cli("compare", *files, "--mutes", "mutes.toml").exit_code == 0


def test_compare_says_when_the_runs_are_too_few_to_show_anything():
    assert "Compare more runs" in cli("compare", saved("old.jsonl", RIGHT), saved("new.jsonl", WRONG)).stdout


def test_the_manuals_commands_and_its_mute_work():
    root = Path(__file__).parents[2]
    pages = ("rollout.md", "wrong-alerts.md", "testing.md")
    manual = "".join((root / "docs" / page).read_text(encoding="utf-8") for page in pages)
    for name in ("last-week.jsonl", "main.jsonl", "branch.jsonl"):
        shutil.copy(root / "examples" / "runs.jsonl", name)
    commands = [shlex.split(line)[1:] for line in manual.splitlines() if line.startswith("otel-evidence ")]
    without_a_model = [command for command in commands if "--judge" not in command]
    assert [cli(*command).exit_code for command in without_a_model] == [0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0]
    Path("mutes.toml").write_text(manual.split("```toml")[1].split("```")[0].replace("2027", "2999"))
    assert cli("check", stored([shop(1, "policy", agent="support")]), "--mutes", "mutes.toml").exit_code == 0


def test_ignore_leaves_out_the_answers_of_a_span():
    reply = json.dumps([{"role": "assistant", "parts": [{"type": "text", "content": WRONG}]}])
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.output.messages": reply}
    span = {"traceId": "a" * 32, "spanId": "b" * 16, "name": "notes", "startTimeUnixNano": 1, "endTimeUnixNano": 2}
    span["attributes"] = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    Path("trace.json").write_text(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}))
    assert WRONG in cli("check", "trace.json").output
    assert "no agent run" in cli("check", "trace.json", "--ignore", "note*").output
