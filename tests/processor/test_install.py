from importlib.metadata import entry_points

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import otel_evidence as ev
from otel_evidence._processor.shared import running
from tests.tracing import support


@pytest.fixture(autouse=True)
def _fresh(no_provider, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "none")
    for leftover in running.copy():
        leftover.shutdown()
    monkeypatch.setattr(trace, "_set_tracer_provider", trace._set_tracer_provider)


def instrument():
    [entry] = entry_points(group="opentelemetry_instrumentor", name="otel_evidence")
    entry.load()().instrument(skip_dep_check=True)


def ask(reply="退款14天"):
    support(reply)
    assert trace.get_tracer_provider().force_flush()


def test_setup_makes_a_provider_named_after_the_service():
    exporter = InMemorySpanExporter()
    ev.setup(service_name="shop", exporter=exporter, alerts=[])
    ask()
    assert [span.resource.attributes["service.name"] for span in exporter.get_finished_spans()] == ["shop"] * 5


def test_setup_joins_a_provider_that_is_already_set():
    provider, verdicts = TracerProvider(), []
    trace.set_tracer_provider(provider)
    ev.setup(sinks=[verdicts.append])
    ask()
    assert (trace.get_tracer_provider(), len(verdicts)) == (provider, 1)


def test_a_second_call_changes_options_and_doubles_nothing():
    alerts, verdicts = [], []
    first = ev.setup(alerts=[alerts.append])
    assert ev.setup() is ev.setup(alerts=[alerts.append]) is ev.setup(sinks=[verdicts.append]) is first
    ask()
    assert (len(alerts), len(verdicts)) == (1, 1)


@pytest.mark.parametrize("sampler", ["always_off", "parentbased_traceidratio", "otel_evidence"])
def test_the_users_sampler_decides_what_is_exported_not_what_is_checked(monkeypatch, sampler):
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", sampler)
    monkeypatch.setenv("OTEL_TRACES_SAMPLER_ARG", "0")
    exporter, verdicts = InMemorySpanExporter(), []
    ev.setup(exporter=exporter, sinks=[verdicts.append])
    ask("退款7天")
    assert (len(verdicts), exporter.get_finished_spans()) == (1, ())


def test_the_sampler_has_an_entry_point():
    [entry] = entry_points(group="opentelemetry_traces_sampler", name="otel_evidence")
    assert entry.load()("0").should_sample(None, 1, "span").decision.name == "RECORD_ONLY"


def test_a_disabled_sdk_checks_nothing(monkeypatch):
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    verdicts = []
    ev.setup(sinks=[verdicts.append])
    ask()
    assert verdicts == []


def test_variables_configure_and_arguments_win(monkeypatch):
    monkeypatch.setenv("OTEL_EVIDENCE_CONTENT", "None")
    monkeypatch.setenv("OTEL_EVIDENCE_THRESHOLD", "0.9")
    monkeypatch.setenv("OTEL_EVIDENCE_DROP_FIELDS", "ssn, salary")
    settings = ev.setup(threshold=0.7)._checks.settings
    assert (settings.threshold, settings.privacy.content) == (0.7, "none")
    assert settings.privacy.drop_fields == ("ssn", "salary")


@pytest.mark.parametrize("variable", ["OTEL_EVIDENCE_REDACT", "OTEL_EVIDENCE_THRESHOLD", "OTEL_TRACES_EXPORTER"])
def test_a_wrong_variable_is_named_and_installs_nothing(monkeypatch, variable):
    monkeypatch.setenv(variable, "perhaps")
    with pytest.raises(ValueError, match=f"{variable} must"):
        ev.setup()
    assert isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)


@pytest.mark.parametrize(
    "variable",
    ["BSP_MAX_QUEUE_SIZE", "BSP_MAX_EXPORT_BATCH_SIZE", "BSP_SCHEDULE_DELAY", "TRACES_SAMPLER", "TRACES_SAMPLER_ARG"],
)
@pytest.mark.parametrize("value", ["5s", "1.5", "-1"])
def test_a_standard_variable_that_is_wrong_falls_back_on_its_default(monkeypatch, caplog, variable, value):
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "otel_evidence")
    monkeypatch.setenv(f"OTEL_{variable}", value)
    exporter = InMemorySpanExporter()
    ev.setup(exporter=exporter, alerts=[])
    ask()
    assert (len(exporter.get_finished_spans()), bool(caplog.text)) == (5, True)


def test_a_provider_that_would_drop_its_exporter_for_us_is_told_not_to():
    class Phoenix(TracerProvider):
        def add_span_processor(self, processor, *, replace_default_processor=True):
            self.replaced = replace_default_processor

    trace.set_tracer_provider(provider := Phoenix())
    ev.setup()
    assert provider.replaced is False


def test_the_fixture_leaves_the_instrumentors_processor_running(caplog):
    trace.set_tracer_provider(TracerProvider())
    instrument()
    with ev.testing.Evidence() as evidence:
        support("退款7天")
    ask()
    assert (len(evidence.verdicts), "退款14天" in caplog.text) == (1, True)


def test_the_instrumentor_waits_for_a_provider_of_another_class(caplog):
    class Wrapped(trace.TracerProvider):
        def __init__(self, inner):
            self.add_span_processor, self.force_flush, self.inner = inner.add_span_processor, inner.force_flush, inner

        def get_tracer(self, *args, **kwargs):
            return self.inner.get_tracer(*args, **kwargs)

    instrument()
    trace.set_tracer_provider(Wrapped(TracerProvider()))
    ask()
    assert caplog.text.count("退款14天") > 0


@pytest.mark.parametrize("provider_is_set", [False, True])
@pytest.mark.parametrize("instrumentor_first", [False, True])
def test_the_instrumentor_beside_setup_doubles_nothing(caplog, provider_is_set, instrumentor_first):
    alerts = []
    if provider_is_set:
        trace.set_tracer_provider(TracerProvider())
    steps = [instrument, lambda: ev.setup(alerts=[alerts.append])]
    for step in steps if instrumentor_first else reversed(steps):
        step()
    ask()
    assert (len(alerts), caplog.text) == (1, "")


def test_the_instrumentor_gives_way_to_a_processor_added_by_hand(caplog):
    provider, alerts = TracerProvider(), []
    trace.set_tracer_provider(provider)
    instrument()
    provider.add_span_processor(ev.EvidenceProcessor(alerts=[alerts.append]))
    ask()
    assert (len(alerts), caplog.text) == (1, "")


def test_the_instrumentor_logs_a_wrong_variable_and_does_not_raise(monkeypatch, caplog):
    monkeypatch.setenv("OTEL_EVIDENCE_THRESHOLD", "high")
    trace.set_tracer_provider(TracerProvider())
    instrument()
    assert "OTEL_EVIDENCE_THRESHOLD must be a number" in caplog.text


def test_a_provider_that_takes_no_processors_is_reported(caplog):
    trace.set_tracer_provider(trace.NoOpTracerProvider())
    ev.setup()
    assert "NoOpTracerProvider" in caplog.text


def test_several_exporters_may_be_named(monkeypatch):
    first, second = InMemorySpanExporter(), InMemorySpanExporter()
    monkeypatch.setattr("otel_evidence._processor.install._load", lambda _, name: {"a": first, "b": second}[name])
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "a, b")
    ev.setup(alerts=[])
    ask()
    assert len(first.get_finished_spans()) == len(second.get_finished_spans()) == 5


def test_setup_knows_each_provider_that_it_has_joined():
    one, other = TracerProvider(shutdown_on_exit=False), TracerProvider(shutdown_on_exit=False)
    first, second = ev.setup(tracer_provider=one), ev.setup(tracer_provider=other)
    assert ev.setup(tracer_provider=one) is first is not second
    one.shutdown()
    other.shutdown()


def test_a_sink_given_as_one_url_works_beside_a_store(tmp_path, caplog):
    ev.setup(alerts=[], sinks="log://", store=tmp_path / "verdicts.db")
    ask()
    assert "退款14天" in caplog.text


def test_a_second_setup_keeps_targets_that_came_from_a_generator():
    verdicts = []
    ev.setup(alerts=[], sinks=(sink for sink in [verdicts.append]))
    ev.setup(threshold=0.7)
    ask()
    assert len(verdicts) == 1
