"""Runs with a known verdict of the rules, and a stand-in for an OpenAI-compatible server."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import otel_evidence as ev

POLICY = "Refunds are accepted within 7 days of delivery."
#: Supported; in direct conflict; and without evidence.
RIGHT, WRONG, INVENTED = POLICY, POLICY.replace("7", "14"), "A restocking fee of $35 applies."


def events(*answers, evidence=POLICY, **cited):
    seen = [{"kind": "action", "call_id": "c1"}, {"kind": "observation", "call_id": "c1", "text": evidence}]
    said = [{"kind": "final", "text": answer, **cited} for answer in answers]
    return [{"run_id": "r1", **event} for event in (*({"source": "policy", **each} for each in seen), *said)]


def run_of(*answers, **options):
    [run] = ev.read(events(*answers, **options))
    return run


def saying(*opinions):
    return lambda verdict: opinions


def clearing(verdict):
    return [ev.Opinion(verdict.answer, "no_claim", reason="It is only advice.")]


def answer(text, evidence=POLICY):
    with ev.run():
        ev.observe(evidence, source="policy")
        ev.final(text)


def completion(content):
    content = content if isinstance(content, str) else json.dumps({"opinions": content})
    message = {"role": "assistant", "content": content}
    return {"choices": [{"index": 0, "message": message}], "usage": {"prompt_tokens": 400, "completion_tokens": 30}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if self.server.hangs:
            self.server.closing.wait()
            return
        body = self.server.body if isinstance(self.server.body, bytes) else json.dumps(self.server.body).encode()
        self.send_response(self.server.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def chat_server():
    """It gives every request its `status` and `body`, and by default calls the first statement no claim."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.requests, server.status, server.hangs, server.closing = [], 200, False, threading.Event()
        server.body = completion([{"number": 1, "status": "no_claim", "reason": "It is only advice."}])
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
