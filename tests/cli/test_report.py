import errno
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from otel_evidence._cli import main
from otel_evidence._store import Store
from tests.cli.test_check import events
from tests.diagnosis.stories import call, final, refund, told
from tests.report.test_page import data


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("轨迹.jsonl").write_text(events("退款7天", "退款14天"), encoding="utf-8")


def report(*arguments, stdin=None):
    return CliRunner().invoke(main, ["report", *arguments], input=stdin, catch_exceptions=False)


def runs(path="out.html"):
    return [(run["id"], run["status"]) for run in data(Path(path).read_text(encoding="utf-8"))["runs"]]


def test_page_is_written_even_into_a_new_folder():
    result = report("轨迹.jsonl", "-o", "新/报告.html")
    assert result.exit_code == 0
    assert "2 runs: 1 unsupported, 1 supported" in result.stdout
    assert runs("新/报告.html") == [("r1", "supported"), ("r2", "unsupported")]
    assert [path.name for path in Path("新").iterdir()] == ["报告.html"]


def test_standard_input_to_standard_output():
    page = report("-", "-o", "-", stdin=events("退款14天")).stdout_bytes.decode()
    assert page.startswith("<!doctype html>")
    assert page.endswith("</html>\n")
    assert data(page)["runs"][0]["answer"] == "退款14天"


def test_store_and_files_go_on_one_page():
    with Store("证据.db") as store:
        store(refund())
    assert report("证据.db", "轨迹.jsonl", "-o", "out.html").exit_code == 0
    assert runs() == [("refund", "unsupported"), ("r1", "supported"), ("r2", "unsupported")]
    assert "须保留包装" in Path("out.html").read_text(encoding="utf-8")


def test_run_in_both_a_store_and_a_trace_comes_from_the_store():
    attributes = {"evidence.kind": "final", "evidence.run_id": "r1", "evidence.text": "Hello!"}
    span = {
        "traceId": "a" * 32,
        "spanId": "b" * 16,
        "name": "final",
        "startTimeUnixNano": 1,
        "endTimeUnixNano": 2,
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()],
    }
    Path("trace.json").write_text(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}))
    with Store("evidence.db") as store:
        store(told(final("Hello!", span_id="b" * 16), status="supported", trace_id="a" * 32))
    report("trace.json", "-o", "out.html")
    assert runs() == [("r1", "abstained")]
    report("trace.json", "evidence.db", "-o", "out.html")
    assert runs() == [("r1", "supported")]


def test_privacy_flags_apply_to_a_store_too():
    with Store("evidence.db") as store:
        store(told(call("crm", "c1", "Write to ana@example.com"), final("Hi")))
    assert "ana@example.com" in report("evidence.db", "-o", "-", "--no-redact-personal").stdout
    assert "ana@example.com" not in report("evidence.db", "-o", "-").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["轨迹.jsonl", "-o", "轨迹.jsonl"], "also an input"),
        (["-o", "轨迹.jsonl", "cut.jsonl"], "is not a page"),
        (["轨迹.jsonl", "-o", "."], "is a folder"),
        (["轨迹.jsonl", "-o", "cut.jsonl/out.html"], "cannot write"),
        (["cut.jsonl", "-o", "out.html"], "cut.jsonl"),
        (["missing.db", "-o", "out.html"], "missing.db"),
        (["broken.db", "-o", "out.html"], "broken.db"),
    ],
)
def test_bad_input_is_one_line_and_changes_no_file(arguments, cause):
    Path("cut.jsonl").write_text('{"run_id": ')
    Path("out.html").write_text("the last report")
    Store("broken.db").close()
    Path("broken.db").write_bytes(Path("broken.db").read_bytes()[:200])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = report(*arguments)
    assert result.exit_code == 2
    [line] = result.output.splitlines()
    assert cause in line
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_full_disk_leaves_the_last_report_whole(monkeypatch):
    def fill_up(path, page):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("out.html").write_text("the last report")
    monkeypatch.setattr(Path, "write_bytes", fill_up)
    result = report("轨迹.jsonl", "-o", "out.html")
    assert (result.exit_code, result.output) == (2, "Error: cannot write out.html: No space left on device\n")
    assert Path("out.html").read_text() == "the last report"
    assert len(list(Path().iterdir())) == 2
