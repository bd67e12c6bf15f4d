"""Time and peak memory of `otel-evidence check` on a large JSON Lines export. Linux only.

Usage: python benchmarks/large_file.py RECORDING... [--megabytes N]

The recordings, in OTLP JSON, are repeated under fresh trace ids. Each trace has half of its spans in either half of
the file, so that no reader can get by with a window.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# '"traceId":"4bf53053' but not '"spanId":"06f6dd1e'.
TRACE_ID_START = re.compile(r'(?<="traceId":")[0-9a-f]{8}')


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recordings", nargs="+", type=Path)
    parser.add_argument("--megabytes", type=int, default=500)
    args = parser.parse_args()
    halves = [[half(path, start) for path in args.recordings] for start in (0, 1)]
    rounds = -(-args.megabytes * 10**6 // sum(len(line.encode()) for lines in halves for line in lines))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "export.jsonl")
        with path.open("w", encoding="utf-8") as export:
            for lines in halves:
                for number in range(rounds):
                    export.writelines(TRACE_ID_START.sub(f"{number:08x}", line) for line in lines)
        check = subprocess.Popen(
            [sys.executable, "-m", "otel_evidence", "check", "--json", path], stdout=subprocess.PIPE
        )
        verdicts = sum(1 for _ in check.stdout)
        _, status, used = os.wait4(check.pid, 0)
        assert os.waitstatus_to_exitcode(status) in (0, 1)
        print(f"{path.stat().st_size / 1e6:.0f} MB, {verdicts} verdicts")
    print(f"{used.ru_utime + used.ru_stime:.0f} s of CPU, peak memory {used.ru_maxrss * 1024 / 1e6:.0f} MB")


def half(path, start):
    """One line with every other span."""
    request = json.loads(path.read_bytes())
    if "resourceSpans" not in request:
        return ""
    for resource in request["resourceSpans"]:
        for group in resource["scopeSpans"]:
            group["spans"] = group["spans"][start::2]
    return json.dumps(request, ensure_ascii=False, separators=(",", ":")) + "\n"


if __name__ == "__main__":
    main()
