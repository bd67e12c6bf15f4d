"""Faults that need a process of their own."""

import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import httpx
import pytest

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")

PRELUDE = """
import os, signal, sys, time
import otel_evidence as ev

def record(verdict):
    time.sleep(0.05)  # slower than the process is to exit
    with open("verdicts", "a", encoding="utf-8") as file:
        file.write(f"{verdict.status} {verdict.answer}\\n")

processor = ev.setup(alerts=[], sinks=[record])

@ev.agent
def support(days):
    ev.tool(lambda: "Refunds take 7 days.")()
    return f"Refunds take {days} days."
"""
RIGHT, WRONG = "supported Refunds take 7 days.", "unsupported Refunds take 14 days."


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "none")


def run(script):
    command = [sys.executable, "-W", "ignore", "-c", PRELUDE + textwrap.dedent(script)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def verdicts():
    return sorted(Path("verdicts").read_text(encoding="utf-8").splitlines())


def test_exit_delivers_what_is_pending():
    done = run("support(14)")
    assert (done.returncode, done.stderr, verdicts()) == (0, "", [WRONG])


def test_exit_delivers_after_a_second_setup_though_nobody_shuts_the_provider_down():
    done = run("""
        import atexit
        from opentelemetry import trace
        atexit.unregister(trace.get_tracer_provider().shutdown)
        ev.setup(threshold=0.7)
        support(14)
    """)
    assert (done.returncode, done.stderr, verdicts()) == (0, "", [WRONG])


def test_metrics_reach_a_meter_provider_that_is_set_later():
    done = run("""
        from opentelemetry import metrics
        from opentelemetry.sdk.metrics import MeterProvider
        from opentelemetry.sdk.metrics.export import InMemoryMetricReader
        metrics.set_meter_provider(MeterProvider([reader := InMemoryMetricReader()]))
        support(14)
        processor.force_flush()
        for metric in reader.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics:
            print(metric.name, sum(getattr(point, "count", None) or point.value for point in metric.data.data_points))
    """)
    expected = {"evidence.verdicts 1", "evidence.check.duration 1", "evidence.runs.closed 1", "evidence.runs.open 0"}
    assert expected <= set(done.stdout.splitlines())


def test_a_worker_that_flushes_may_call_os_exit():
    done = run("support(14); os._exit(3 if processor.force_flush() else 1)")
    assert (done.returncode, verdicts()) == (3, [WRONG])


@posix
def test_a_forked_child_checks_its_own_runs_and_repeats_none_of_its_parents(monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "console")
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    done = run("""
        support(7)
        if child := os.fork():
            os.waitpid(child, 0)
        else:
            support(14)
    """)
    assert (done.returncode, done.stderr, verdicts()) == (0, "", [RIGHT, WRONG])
    assert done.stdout.count('"name": "verdict ') == 2


@posix
def test_sigterm_still_kills_a_host_that_does_not_handle_it():
    done = run("support(14); processor.force_flush(); os.kill(os.getpid(), signal.SIGTERM); time.sleep(30)")
    assert (done.returncode, verdicts()) == (-signal.SIGTERM, [WRONG])


@posix
def test_a_host_that_exits_on_sigterm_loses_nothing():
    done = run("""
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
        support(14)
        with ev.run():
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(30)
    """)
    assert (done.returncode, done.stderr, verdicts()) == (7, "", ["no_answer None", WRONG])


@posix
def test_gunicorn_workers_deliver_after_preload():
    app = """
support(7)

def app(environ, start_response):
    start_response("200 OK", [])
    return [support(14).encode()]
"""
    Path("preloaded.py").write_text(PRELUDE + app, encoding="utf-8")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = ["--preload", "--workers=2", f"--bind=fd://{listener.fileno()}"]
        server = subprocess.Popen(
            [sys.executable, "-m", "gunicorn", *options, "preloaded:app"],
            pass_fds=[listener.fileno()],
            env=os.environ | {"HOME": str(Path.cwd()), "XDG_RUNTIME_DIR": str(Path.cwd())},
        )
        try:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            replies = {httpx.get(url, timeout=60, trust_env=False).text for _ in range(4)}
            deadline = time.monotonic() + 30
            while time.monotonic() < deadline and not (Path("verdicts").exists() and len(verdicts()) == 5):
                time.sleep(0.05)
        finally:
            server.terminate()
            server.wait(30)
    assert (replies, verdicts()) == ({"Refunds take 14 days."}, [RIGHT] + [WRONG] * 4)


def test_importing_starts_no_thread_and_loads_nothing_heavy():
    script = """
        import sys, threading
        import otel_evidence as ev
        ev.tool, ev.setup, ev.check
        heavy = {"click", "rich", "apprise", "starlette", "sqlite3", "google.protobuf", "requests"}
        print(threading.active_count(), sorted(heavy & set(sys.modules)))
    """
    assert subprocess.check_output([sys.executable, "-c", textwrap.dedent(script)], text=True).strip() == "1 []"


@posix
def test_refs_differ_across_forks_and_seeds():
    done = run("""
        import random
        from otel_evidence._instrument.recordings import new_id
        time.time_ns = lambda: 0
        for _ in range(2):
            random.seed(1)
            if not os.fork():
                print(new_id(), flush=True)
                os._exit(0)
            os.wait()
        print(new_id())
    """)
    assert len(set(done.stdout.split())) == 3


CHILDREN = {
    "process": "children = [mp.Process(target=support, args=[14]) for _ in range(3)]\n"
    "    [child.start() for child in children], [child.join() for child in children]",
    "thread": "child = mp.Process(target=leave_a_thread)\n    child.start(), child.join()",
    "pool": "with mp.Pool(2) as pool:\n        pool.map(support, [14] * 3)",
    "executor": "with ProcessPoolExecutor(2, mp) as pool:\n        list(pool.map(support, [14] * 3))",
}


@pytest.mark.parametrize("children", CHILDREN)
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_a_multiprocessing_child_delivers_without_a_flush(method, children):
    main = f"""
import multiprocessing, threading
from concurrent.futures import ProcessPoolExecutor

def leave_a_thread():
    support(14)
    threading.Timer(1, lambda: [support(14), support(14)]).start()

if __name__ == "__main__":
    mp = multiprocessing.get_context("{method}")
    support(7)
    {CHILDREN[children]}
"""
    Path("main.py").write_text(PRELUDE + main, encoding="utf-8")
    done = subprocess.run([sys.executable, "-W", "ignore", "main.py"], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr, verdicts()) == (0, "", [RIGHT] + [WRONG] * 3)


def test_the_first_run_does_not_load_the_detectors_on_the_callers_thread():
    done = run("""
        import threading
        loaders = []
        scanning = "otel_evidence._redaction.scanning"
        watch = lambda name, *_: loaders.append(threading.current_thread().name) if name == scanning else None
        sys.meta_path.insert(0, type("Watch", (), {"find_spec": staticmethod(watch)}))

        @ev.agent
        def answer(question):
            with ev.action("get_reservation_details", call_id="call_Zx81kQm3Lp0aVb7Tn2Yc"):
                ev.observe("Refunds take 7 days.", document="https://example.com/faq?page=2")
            return "Refunds take 7 days."

        answer("How long?")
        processor.force_flush()
        print(*loaders)
    """)
    assert (done.stdout.startswith("otel_evidence "), verdicts()) == (True, [RIGHT])


def test_making_the_processor_starts_no_thread_and_leaves_the_checker_for_later():
    done = run("import threading; print(threading.active_count(), 'otel_evidence._checker' in sys.modules)")
    assert done.stdout.split() == ["1", "False"]
