"""What programs may rely on. Add to these lists; never take anything out."""

import importlib
import inspect
import json
from functools import reduce
from importlib.metadata import distribution
from unittest.mock import Mock

import click
import pytest
from click.testing import CliRunner

import otel_evidence as ev
from otel_evidence._cli import main
from otel_evidence._health import metrics
from otel_evidence._judging.settings import CheckOptions
from otel_evidence._model import Code, Status
from otel_evidence._processor.processor import Options
from otel_evidence._service.app import make_app
from otel_evidence._service.pages import page_routes
from otel_evidence._store import MemoryStore
from tests.alerts.stand_ins import endpoint

NAMES = {
    "otel_evidence": "EvidenceProcessor EvidenceSampler Opinion Run Store TraceFormatError Verdict action agent aguard"
    " averify bind check final guard ignore observe read run setup summarize tool verify",
    "otel_evidence.alerts": "Alertmanager Webhook",
    "otel_evidence.backends": "Langfuse Phoenix",
    "otel_evidence.judges": "messages",
    "otel_evidence.testing": "Evidence",
}
ARGUMENTS = {
    "EvidenceProcessor": "exporter",
    "EvidenceProcessor.force_flush": "timeout_millis",
    "EvidenceSampler": "inner",
    "Opinion": "text status quote reason",
    "Store": "path max_age_days max_bytes",
    "Store.close": "",
    "Store.lookup": "ref",
    "Store.prune": "max_age_days max_bytes",
    "Store.verdicts": "trace_id limit",
    "action": "source call_id arguments",
    "agent": "name session",
    "aguard": "generate retries fallback source",
    "averify": "text source",
    "bind": "function",
    "check": "run",
    "final": "text source call_id",
    "guard": "generate retries fallback source",
    "observe": "value source call_id document position version ref",
    "read": "path_or_events prompt_evidence encoding ignore",
    "run": "goal run_id session",
    "setup": "service_name exporter",
    "summarize": "events",
    "tool": "source",
    "verify": "text source",
    "alerts.Alertmanager": "url labels headers",
    "alerts.Webhook": "url headers",
    "testing.Evidence": "tracer_provider",
    "testing.Evidence.assert_supported": "allow min_rate strict",
}
CHECK_OPTIONS = (
    "threshold trace_url redact redact_personal redact_patterns drop_fields redact_key mutes judge judge_when"
    " judge_timeout_s"
)
OPTIONS = (
    f"{CHECK_OPTIONS} prompt_evidence content max_text_chars alerts sinks store tracer_provider idle_timeout_s"
    " check_rate ignore judge_concurrency judge_per_minute"
)
SHARED_FLAGS = (
    "--threshold --prompt-evidence --no-prompt-evidence --trace-url --redact --no-redact --redact-personal"
    " --no-redact-personal --redact-pattern --drop-field --mutes --ignore --judge --judge-when"
)
FLAGS = {
    "demo": "",
    "check": f"--json -q --quiet {SHARED_FLAGS}",
    "report": f"-o --output {SHARED_FLAGS}",
    "doctor": "",
    "show": "--store --json",
    "prune": "--store --max-age-days --max-bytes",
    "stats": "--by --json",
    "label": "--store --mute",
    "tune": "",
    "compare": "",
    "serve": "--port --host --token --store --forward --alert --kafka --kafka-topic --kafka-option --settle"
    f" --idle-timeout --max-memory --processes --score-in {SHARED_FLAGS}",
}
VERDICT = "run_id trace_id span_id service agent status score answer actions stop_reason claims findings repeats link"
ATTRIBUTES = {
    "run": "run_id text length stop_reason observations",
    "action": "run_id source call_id text length",
    "observation": "run_id source call_id text length ref document position version error gap",
    "final": "run_id source call_id text length",
    "verdict": "run_id status score explanation findings quotes stop_reason",
}


def missing(promised, present):
    return sorted(set(promised.split()) - set(present))


@pytest.fixture
def flagged(traced):
    with ev.run("几天？"):
        with pytest.raises(KeyError), ev.action("stock"):
            ev.observe(object())
            raise KeyError
        with ev.action("policy", call_id="c9", arguments={}):
            ev.observe("退款7天", document="refunds.md", position=3, version="v2")
        ev.final("退款14天", source="policy", call_id="c9")
    return traced.verdict


@pytest.mark.parametrize("name", NAMES)
def test_names(name):
    module = importlib.import_module(name)
    assert sorted(NAMES[name].split()) == sorted(module.__all__)
    assert all(callable(getattr(module, public)) for public in module.__all__)


@pytest.mark.parametrize("name", ARGUMENTS)
def test_arguments(name):
    assert missing(ARGUMENTS[name], inspect.signature(reduce(getattr, name.split("."), ev)).parameters) == []


def test_options():
    assert missing(OPTIONS, Options.__annotations__) == missing(CHECK_OPTIONS, CheckOptions.__annotations__) == []


@pytest.mark.parametrize("name", FLAGS)
def test_flags(name):
    command = main.get_command(click.Context(main), name)
    assert missing(FLAGS[name], (flag for p in command.params for flag in (*p.opts, *p.secondary_opts))) == []


def test_routes():
    routes = make_app(Mock(), page_routes(MemoryStore()), token=None).routes
    promised = "POST:/v1/traces POST:/v1/logs GET:/api/verdicts GET:/healthz GET:/metrics GET:/"
    assert missing(promised, (f"{method}:{route.path}" for route in routes for method in route.methods)) == []


def test_entry_points():
    present = (f"{entry.group}:{entry.name}" for entry in distribution("otel-evidence").entry_points)
    plugins = (f"{group}:otel_evidence" for group in ("opentelemetry_instrumentor", "opentelemetry_traces_sampler"))
    assert missing(f"console_scripts:otel-evidence pytest11:otel_evidence {' '.join(plugins)}", present) == []


def test_statuses_codes_and_metrics():
    assert missing("supported unsupported uncertain abstained unverifiable no_answer", Status) == []
    on_answer = "no_observation unknown_source wrong_source value_mismatch contradiction unsupported_claim"
    on_run = "repeated_action repeated_failure unanswered_call orphan_observation evidence_gap"
    assert missing(f"{on_answer} unperformed_action uncertain_claim {on_run}", Code) == []
    names = (name.removeprefix("evidence.") for name in (*metrics.COUNTERS, metrics.OPEN_RUNS, metrics.CHECK_DURATION))
    assert missing("verdicts findings runs.closed dropped runs.open check.duration", names) == []


def test_json_keys_and_their_attributes(flagged):
    data = json.loads(json.dumps(flagged.to_dict()))
    claim, diagnosis = flagged.claims[0], data["diagnosis"]
    for promised, value, keys in [
        (VERDICT, flagged, data),
        ("text start end status quotes", claim, data["claims"][0]),
        (
            "source call_id start end text document position version ref",
            claim.quotes[0],
            data["claims"][0]["quotes"][0],
        ),
        ("code message source call_id claim", flagged.findings[0], data["findings"][0]),
        ("source call_id duration_ms", flagged.run.calls[0], data["calls"][0]),
        ("waits critical_path used ignored", flagged.diagnosis, diagnosis),
        ("source calls total_ms critical_ms", flagged.diagnosis.waits[0], diagnosis["waits"][0]),
    ]:
        assert missing(promised, keys) == missing(promised, dir(value)) == []
    assert missing("format calls diagnosis", data) == missing("source call_id ref", diagnosis["used"][0]) == []
    assert missing("run explanation", dir(flagged)) == missing("run_id events calls", dir(flagged.run)) == []
    event = "kind text source call_id arguments error document position version ref reason"
    assert missing(event, dir(flagged.run.events[0])) == []


def test_webhook_keys(flagged):
    with endpoint() as hook:
        ev.alerts.Webhook(hook.url)(flagged)
    assert missing(f"{VERDICT} title explanation claim quote source call_id truncated", hook.received[0].json) == []


def test_alertmanager_labels_and_annotations(flagged):
    with endpoint() as manager:
        ev.alerts.Alertmanager(manager.url)(flagged)
    [alert] = manager.received[0].json
    assert missing("alertname severity service agent finding source", alert["labels"]) == []
    assert missing("summary description claim quote call_id trace_id link repeats", alert["annotations"]) == []


def test_show_keys(flagged, tmp_path):
    with ev.Store(path := tmp_path / "evidence.db") as store:
        store(flagged)
    shown = CliRunner().invoke(main, ["show", flagged.claims[0].quotes[0].ref, "--json", "--store", str(path)])
    assert missing("ref source call_id document position version text", json.loads(shown.output)) == []


def test_span_attributes(traced, flagged):
    for kind, promised in ATTRIBUTES.items():
        present = (key.removeprefix("evidence.") for span in traced.spans(kind) for key in span.attributes)
        assert missing(promised, present) == [], kind
