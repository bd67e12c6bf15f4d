"""The path that docs/architecture.md describes is the one that an answer takes."""

import json
import os
import subprocess
import sys

from tests.answer_path import functions

SCRIPT = """
import json, sys, threading

calls = {}

def note(frame, event, _):
    if event == "call" and "otel_evidence" in frame.f_code.co_filename:
        name = frame.f_code.co_qualname.replace(".<locals>", "")
        calls.setdefault(f"{frame.f_globals['__name__']} {name}", set()).add(threading.current_thread().name)

import otel_evidence as ev

processor = ev.setup(alerts=[lambda verdict: None])
sys.setprofile(note), threading.setprofile(note)
lookup = ev.tool(lambda: "Refunds take 7 days.")
ev.agent(lambda: lookup() and "Refunds take 14 days.")()
sys.setprofile(None)
processor.force_flush()
print(json.dumps({name: sorted(threads) for name, threads in calls.copy().items()}))
"""


def test_each_function_on_the_path_runs_and_only_the_first_five_steps_on_the_callers_thread():
    environment = os.environ | {"OTEL_TRACES_EXPORTER": "none"}
    calls = json.loads(subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, timeout=120))
    for each in functions():
        module = f"otel_evidence/{each.file}".removesuffix(".py").replace("/", ".")
        assert ("MainThread" in calls[f"{module} {each.name}"]) == (each.step <= 5), each.name


def test_the_path_is_a_dozen_files_and_under_300_lines():
    path = list(functions())
    assert {each.step for each in path} == set(range(1, 14))
    assert len({each.file for each in path}) <= 12
    assert sum(len(each.lines) for each in path) < 300
