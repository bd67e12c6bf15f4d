"""Times the diagnosis, and a report of 5,000 runs in Chromium.

Usage: python benchmarks/report.py [--runs N]      (needs playwright, and a Chromium on the PATH or Playwright's own)
"""

import argparse
import json
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import otel_evidence as ev
from otel_evidence._checker import check_answer
from otel_evidence._diagnosis import diagnose
from otel_evidence._report import render_page

EXAMPLE = Path(__file__).parents[1] / "examples" / "runs.jsonl"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5000)
    runs = parser.parse_args().runs
    for calls in (3, 100, 1000):
        print(f"diagnose, {calls:,} calls: {diagnosis_ms(calls):.3f} ms")
    page = render_page(verdicts(runs)).encode()
    print(f"page of {runs:,} runs: {len(page) / 1e6:.1f} MB")
    for step, ms in browser_ms(page).items():
        print(f"{step}: {ms:.0f} ms")


def diagnosis_ms(calls):
    """The dearest kind of run: every result is the same, so all arguments are parsed and compared."""
    result = {f"warehouse_{n}": "sold out" for n in range(36)}  # 1 kB
    events = [
        {"run_id": "r", "source": "stock", "call_id": f"c{n}", **event}
        for n in range(calls)
        for event in (
            {"kind": "action", "arguments": {"sku": n}, "time": n},
            {"kind": "observation", "text": result, "time": n + 1.5},
        )
    ]
    verdict = check_answer(ev.read(events)[0])
    rounds = max(1, 1000 // calls)
    times_ms = []
    for _ in range(7):
        started = time.process_time()
        for _ in range(rounds):
            diagnose(verdict)
        times_ms.append((time.process_time() - started) * 1000 / rounds)
    return statistics.median(times_ms)


def verdicts(count):
    """The example runs over and over, each with 4 kB of evidence of its own."""
    examples = {}
    for line in EXAMPLE.read_text(encoding="utf-8").splitlines():
        event = json.loads(line)
        examples.setdefault(event["run_id"], []).append(event)
    runs = list(examples.values())
    for n in range(count):
        notes = {"kind": "observation", "source": "notes", "text": f"Note {n}. " + "Nothing else was said. " * 175}
        events = [{"kind": "action", "source": "notes"}, notes, *runs[n % len(runs)]]
        yield ev.check(ev.read([{**event, "run_id": f"r{n}"} for event in events])[0])


def browser_ms(html):
    """CPU time of the page's main thread, which other work on the machine does not inflate as it does the clock."""
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder, "report.html")
        path.write_bytes(html)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        page.goto(Path(folder).as_uri())  # starts the process that will show the page, so that its clock can be read
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable")
        page.goto(path.as_uri())
        steps = {
            "open the page": "",
            "open a run": "document.getElementById('row-3').click()",
            "search all text": "search.value = 'Note 77.'; search.dispatchEvent(new Event('input'))",
            "clear the filters": "document.getElementById('clear').click()",
        }
        times_ms = {}
        for step, script in steps.items():
            page.evaluate(f"() => {{ {script}; return new Promise(d => requestAnimationFrame(() => setTimeout(d))) }}")
            metrics = {each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]}
            times_ms[step] = metrics["ThreadTime"] * 1000 - sum(times_ms.values())
        return times_ms


if __name__ == "__main__":
    main()
