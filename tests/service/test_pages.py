import pytest

from otel_evidence._store.labels import labels
from tests.diagnosis.stories import shop
from tests.formats.samples import run_spans
from tests.service.records import RIGHT

LABEL = "/api/label?run=run-1&label=false-alarm"
SIGNED_IN = {"authorization": "Bearer s3cret"}


@pytest.fixture
def service(start, tmp_path):
    service = start(token="s3cret", store=tmp_path / "evidence.db")
    service.store.add([shop(1, "policy"), shop(2)])
    return service


@pytest.mark.parametrize("stored", [False, True])
def test_verdicts_and_pages_can_be_asked_for_by_trace(start, tmp_path, stored):
    service = start(store=tmp_path / "evidence.db" if stored else None)
    service.export(run_spans(0xA, RIGHT) + run_spans(0xB, "退款14天 <script>\ud800"))
    assert [v["status"] for v in service.verdicts()] == ["supported", "unsupported"]
    assert [v["run_id"] for v in service.verdicts(trace_id=f"{0xA:032X}")] == ["run-10-1"]
    assert [v["run_id"] for v in service.verdicts(limit=1)] == ["run-11-1"]
    assert service.verdicts(trace_id="c") == service.verdicts(trace_id="' or 1") == []
    page = service.get("/?trace_id=b")
    assert ("run-11-1" in page.text, "run-10-1" in page.text) == (True, False)
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    assert "run-10-1" in service.get("/").text


@pytest.mark.parametrize("path", ["/", "/api/runs", "/api/counts", "/api/run?id=run-1", "/api/version"])
def test_reading_needs_the_token(service, path):
    assert (service.get(path).status_code, service.get(path, headers=SIGNED_IN).status_code) == (401, 200)


@pytest.mark.parametrize(
    ("method", "headers", "status"),
    [
        ("PUT", SIGNED_IN, 200),
        ("PUT", SIGNED_IN | {"origin": "http://127.0.0.1"}, 200),
        ("PUT", SIGNED_IN | {"origin": "https://proxy.example", "sec-fetch-site": "same-origin"}, 200),
        ("PUT", {}, 401),
        ("PUT", SIGNED_IN | {"origin": "http://127.0.0.1:81"}, 403),
        ("PUT", SIGNED_IN | {"origin": "null"}, 403),
        ("PUT", SIGNED_IN | {"sec-fetch-site": "same-site"}, 403),
        ("POST", SIGNED_IN, 405),
        ("GET", SIGNED_IN, 405),
    ],
)
def test_only_our_own_page_or_a_program_with_the_token_may_label(service, method, headers, status):
    assert service.request(method, LABEL, headers=headers).status_code == status
    assert len(labels(service.store.connection)) == (status == 200)


@pytest.mark.parametrize(
    ("method", "path", "status", "cause"),
    [
        ("PUT", "/api/label?run=run-1&label=wrong", 400, "one of"),
        ("PUT", "/api/label?run=run-2&label=confirmed", 409, "can only be missed"),
        ("PUT", "/api/label?run=run-3&label=confirmed", 404, "no such run"),
        ("GET", "/api/runs?offset=x", 400, "offset"),
        ("GET", "/api/counts?from=" + "9" * 30, 400, "from"),
        ("GET", "/api/runs?search=" + "x" * 501, 400, "500"),
        ("GET", "/api/verdicts?limit=-1", 400, "limit"),
    ],
)
def test_a_bad_request_names_its_cause(service, method, path, status, cause):
    response = service.request(method, path, headers=SIGNED_IN)
    assert response.status_code == status
    assert cause in response.text


def test_without_a_store_a_label_is_refused_since_it_would_be_lost(start):
    assert "--store" in start().put(LABEL).text


def test_a_damaged_run_leaves_the_others_in_the_list(service):
    service.store.connection.query("UPDATE verdicts SET document = '{' WHERE id = 1")
    rows = service.get("/api/runs", headers=SIGNED_IN).json()["rows"]
    assert [(row["key"], row.get("damaged")) for row in rows] == [("~1", True), ("run-2", None)]


def test_after_a_page_was_read_closing_still_leaves_one_file(service):
    service.put(LABEL, headers=SIGNED_IN)
    service.store.close()
    assert list(service.store.path.parent.glob("evidence.db-*")) == []
