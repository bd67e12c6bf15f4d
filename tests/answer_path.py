"""Runs the README's example, and prints as JSON the calls that each thread made in the package."""

import json
import os
import re
import sys
import threading
from collections import defaultdict
from pathlib import Path

from opentelemetry import trace

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "otel_evidence"


def main():
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.S)[1]
    definitions, _, question = example.strip().rpartition("\n")
    calls, scope = defaultdict(list), {"__name__": "example"}

    def note(frame, *_):
        if (file := frame.f_code.co_filename).startswith(str(PACKAGE)):
            place = file[len(str(PACKAGE)) + 1 :].replace(os.sep, "/")
            thread = threading.current_thread().name.removeprefix("otel_evidence ")
            calls[thread].append([place, frame.f_code.co_qualname.replace(".<locals>", "")])

    os.environ["OTEL_TRACES_EXPORTER"] = "none"
    threading.settrace(note)
    exec(definitions, scope)
    sys.settrace(note)
    exec(question, scope)
    sys.settrace(None)
    trace.get_tracer_provider().force_flush()
    print(json.dumps(calls))


if __name__ == "__main__":
    main()
