"""Times the diagnosis, a report of 5,000 runs, and the live page on a store of 100,000, in Chromium.

Usage: python benchmarks/report.py [--runs N] [--stored N] [--evidence BYTES] [--store FILE]
It needs playwright and Chromium.
"""

import argparse
import shutil
import socket
import statistics
import tempfile
import threading
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import uvicorn
from playwright.sync_api import sync_playwright
from starlette.applications import Starlette

import otel_evidence as ev
from otel_evidence._checker import check_answer
from otel_evidence._diagnosis import diagnose
from otel_evidence._report import render_page
from otel_evidence._service.pages import page_routes

EXAMPLE = Path(__file__).parents[1] / "examples" / "runs.jsonl"
# An address, and what the page shows once it is whole.
VIEWS = {
    "overview": ("", ".headline"),
    "overview of one agent": ("#agent=agent-3", ".headline"),
    "runs that blame a tool": ("#view=runs&source=policy", ".verdict"),
    "link to the oldest run": ("#r0", ".verdict"),
    "search for an id": ("#view=runs&search=R7", ".verdict"),
    "search for a common word": ("#view=runs&search=order", ".verdict"),
    "search for one Chinese character": ("#view=runs&search=退", ".verdict"),
    "search for words of the oldest run": ("#view=runs&search=Note+0.", ".verdict"),
}
IS_WHOLE = """shown => {
  const [listed, counted] = ["#count", "#chip-all b"].map((each) => document.querySelector(each)?.textContent);
  return document.querySelector(shown) && listed.startsWith(`${counted} of`) && !listed.includes("still reading");
}"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5000)
    parser.add_argument("--stored", type=int, default=100_000)
    parser.add_argument("--evidence", type=int, default=1000, help="bytes added to each run")
    parser.add_argument("--store", type=Path, help="keep the store here, or use the one that is here")
    options = parser.parse_args()
    for calls in (3, 100, 1000):
        print(f"diagnose, {calls:,} calls: {diagnosis_ms(calls):.3f} ms")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        report = Path(folder, "report.html")
        report.write_bytes(render_page(verdicts(options.runs, options.evidence)).encode())
        print(f"report of {options.runs:,} runs: {report.stat().st_size / 1e6:.1f} MB")
        time_views(browser, lambda: report.as_uri(), ["overview", "search for a common word"])

        with ev.Store(options.store or Path(folder, "evidence.db")) as store:
            if not any(store.verdicts(limit=1)):
                fill(store, options.stored, options.evidence)
            print(f"store: {store.path.stat().st_size / 1e6:.0f} MB")
            time_views(browser, lambda: serve(store), VIEWS)


def fill(store, count, evidence_bytes):
    made, write_s = verdicts(count, evidence_bytes), 0
    while batch := list(islice(made, 100)):
        started = time.process_time()
        store.add(batch)
        write_s += time.process_time() - started
    print(f"writing {count:,} runs: {1000 * write_s / count:.2f} ms of CPU each")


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


def verdicts(count, evidence_bytes):
    """The example runs over and over, among 20 agents and 5 releases in 30 days, each with evidence of its own."""
    examples = [ev.check(run) for run in ev.read(EXAMPLE)]
    [notes] = ev.read([{"run_id": "r", "kind": "observation", "source": "notes"}])[0].events
    filler = "Nothing else was said. " * (evidence_bytes // 23)
    for n, verdict in zip(range(count), cycle(examples)):
        events = (*verdict.run.events, replace(notes, text=f"Note {n}. {filler}"))
        about = {"agent": f"agent-{n // 8 % 20}", "release": f"1.{5 * n // count}", "trace_id": f"{n:032x}"}
        end_ns = (1_800_000_000 + 30 * 86_400 * n // count) * 10**9
        yield replace(verdict, run=replace(verdict.run, run_id=f"r{n}", events=events, end_ns=end_ns, **about))


def serve(store):
    """A new service for each view, so that it remembers no search."""
    listener = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(Starlette(routes=page_routes(store)), log_level="error"))
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    return f"http://127.0.0.1:{listener.getsockname()[1]}/"


def time_views(browser, home, names):
    for name in names:
        times = zip(*(time_view(browser, home(), *VIEWS[name]) for _ in range(3)), strict=True)
        print("  {}: {:.2f} s; CPU {:.2f} s (service) + {:.2f} s (page)".format(name, *map(statistics.median, times)))


def time_view(browser, address, fragment, shown):
    """From a new tab's request until all is shown and counted: by the clock, and in CPU time."""
    with browser.new_page() as page:
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable")
        started, started_cpu = time.perf_counter(), time.process_time()
        page.goto(address + fragment, wait_until="commit")
        page.wait_for_function(IS_WHOLE, arg=shown, polling=20, timeout=120_000)
        view_s, service_s = time.perf_counter() - started, time.process_time() - started_cpu
        metrics = {each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]}
        return view_s, service_s, metrics["ThreadTime"]


if __name__ == "__main__":
    main()
