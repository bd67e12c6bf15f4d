"""The service in this process, on a clock that the test moves."""

import json

from starlette.testclient import TestClient

import otel_evidence as ev
from otel_evidence._judging.delivery import Delivery
from otel_evidence._judging.settings import Settings
from otel_evidence._service.app import make_app
from otel_evidence._service.intake import Intake
from otel_evidence._service.limits import Limits
from otel_evidence._service.pages import page_routes
from otel_evidence._service.publisher import Publisher
from otel_evidence._service.receiver import Receiver
from otel_evidence._service.spool import Spool
from otel_evidence._store import MemoryStore
from tests.formats.samples import START_NS, otlp

JSON, PROTOBUF = "application/json", "application/x-protobuf"
HOUR_S = 3600
#: Makes the next write to a store fail.
FAIL_A_WRITE = "CREATE TEMP TRIGGER fail BEFORE INSERT ON verdicts BEGIN SELECT RAISE(FAIL, 'no room'); END"


class Service(TestClient):
    """`started_s` is counted from the time of the samples' spans."""

    def __init__(self, *, token=None, store=None, port=0, settings=None, started_s=-HOUR_S, children=0, **limits):
        settings = settings or Settings()
        self.alerts, self.kept, self.spool, self.store = [], [], None, MemoryStore()
        if store:
            is_new, self.store = not store.exists(), ev.Store(store)
            self.spool = Spool(store, port, settings.privacy, is_new_store=is_new)
        self.now_s = started_s
        self.delivery = Delivery([self.alerts.append], [self.kept.append])
        limits = Limits(**limits)
        self.publisher = Publisher(settings, self.delivery, self.store, children=children, limits=limits)
        self.intake = Intake(self.publisher, limits, self.spool, self.now_s, self.now_ns())
        self.receiver = Receiver(self.intake, clock=lambda: self.now_s)
        super().__init__(make_app(self.receiver, page_routes(self.store), token=token), base_url="http://127.0.0.1")

    def now_ns(self):
        return START_NS + self.now_s * 10**9

    def export(self, body, media_type=JSON, path="/v1/traces", **headers):
        body = otlp(body) if isinstance(body, list) else body
        body = body if isinstance(body, bytes) else json.dumps(body)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return self.post(path, content=body, headers={"content-type": media_type, **headers})

    def wait(self, seconds):
        """The statuses of all verdicts so far."""
        assert self.receiver.worker.flush(30)
        for _ in range(seconds):
            self.now_s += 1
            self.intake.advance(self.now_s, self.now_ns())
            assert self.publisher.worker.flush(60)
            assert self.delivery.flush(30)
        return [verdict.status for verdict in self.kept]

    def verdicts(self, **query):
        self.wait(60)
        return self.get("/api/verdicts", params=query).json()

    def stop(self):
        self.receiver.close()
        self.intake.close(self.now_ns(), delivered=self.publisher.close(30))
        self.kill()

    def kill(self):
        """Lets go of the files, as a dying process does."""
        self.publisher.children.close()
        if self.spool:
            self.spool._database.close()
            self.store.close()
