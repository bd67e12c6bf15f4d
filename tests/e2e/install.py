"""Installs the real servers on first use, into a cache outside the checkout. Needs no root and starts no service.

`python -m tests.e2e.install` installs them all ahead of time.
"""

import hashlib
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "otel-evidence"

JAEGER_PACKAGE = "github.com/jaegertracing/jaeger/cmd/jaeger"
JAEGER_TAG = "v1.75.0"  # Jaeger 2.12
KAFKA_POM = Path(__file__).parent / "kafka" / "pom.xml"
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def jaeger():
    """The Jaeger v2 binary, which is also a Collector distribution."""
    home = CACHE / f"jaeger-{JAEGER_TAG}"
    if not home.exists():
        with _building(home, needs={"go": "Go 1.24.6 or newer"}) as work:
            _run(["go", "mod", "init", "e2e"], work)
            _run(["go", "get", "-tool", f"{JAEGER_PACKAGE}@{JAEGER_TAG}"], work)
            _run(["go", "build", "-o", "jaeger", JAEGER_PACKAGE], work)
    return home / "jaeger"


def kafka():
    """The broker's class path."""
    _require({"java": "Java 17 or newer"})
    home = CACHE / f"kafka-{hashlib.sha256(KAFKA_POM.read_bytes()).hexdigest()[:8]}"
    if not home.exists():
        with _building(home, needs={"mvn": "Maven"}) as work:
            shutil.copy(KAFKA_POM, work)
            _run(["mvn", "--batch-mode", "--quiet", COPY_JARS, "-DoutputDirectory=libs"], work)
    return home / "libs" / "*"


def prometheus():
    return _program("prometheus", package="prometheus")


def promtool():
    return _program("promtool", package="prometheus")


def alertmanager():
    return _program("alertmanager", package="prometheus-alertmanager", debian_name="prometheus-alertmanager")


def _program(name, *, package, debian_name=None):
    """The one on PATH, or else Debian's, unpacked rather than installed because installing it starts a service."""
    if found := shutil.which(name) or shutil.which(debian_name or name):
        return Path(found)
    home = CACHE / package
    if not home.exists():
        with _building(home, needs={"apt-get": f"Debian's apt, or {name} on PATH"}) as work:
            # Package lists of our own: the system's may be empty or stale, and only root can refresh those.
            (work / "lists" / "partial").mkdir(parents=True)
            apt = ["apt-get", "-o", f"Dir::State::Lists={work / 'lists'}", "-o", f"Dir::Cache={work / 'lists'}"]
            _run([*apt, "update"], work)
            _run([*apt, "download", package], work)
            (archive,) = work.glob("*.deb")
            _run(["dpkg-deb", "--extract", archive, work], work)
            archive.unlink()
            shutil.rmtree(work / "lists")
            _relocate(work / "usr" / "bin" / "prometheus-alertmanager")
    return home / "usr" / "bin" / (debian_name or name)


def _relocate(program):
    """Debian compiles in where Alertmanager's templates are. This points our copy at its own, seen from usr/bin."""
    if program.exists():
        fixed, relative = b"/usr/share/prometheus/alertmanager", b"..///share/prometheus/alertmanager"  # equal lengths
        program.write_bytes(program.read_bytes().replace(fixed, relative))


@contextmanager
def _building(home, *, needs):
    """A folder that becomes `home` only when it is complete, so that an interrupted build is never used."""
    _require(needs)
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE, prefix="building-") as scratch:
        work = Path(scratch) / home.name
        work.mkdir()
        yield work
        if not home.exists():  # another test run may have finished first
            work.rename(home)


def _require(needs):
    for program, what in needs.items():
        if not shutil.which(program):
            raise RuntimeError(f"the end-to-end tests need {what}, and `{program}` is not on PATH")


def _run(command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", errors="replace", check=False)
    if done.returncode:
        raise RuntimeError(f"`{' '.join(map(str, command))}` failed:\n{(done.stdout + done.stderr)[-4000:]}")


if __name__ == "__main__":
    for install in (prometheus, promtool, alertmanager, kafka, jaeger):
        print(install(), flush=True)
