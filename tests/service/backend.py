"""A stand-in for the backend that verdict spans are forwarded to."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from otel_evidence._formats.otlp_proto import read_proto_traces


@contextmanager
def backend_server():
    """Answers with its `statuses` in turn and then with 200, and keeps the spans that it accepts."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            status = server.statuses.pop(0) if server.statuses else 200 if self.path == "/v1/traces" else 404
            status = 413 if len(body) > server.max_bytes else status
            server.sizes.append(len(body))
            if status == 200:
                server.bodies.append(body)
                server.spans += read_proto_traces(body).records
            self.send_response(status)
            self.end_headers()
            self.wfile.write(server.reply)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.statuses, server.spans, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        server.bodies, server.sizes, server.max_bytes, server.reply = [], [], 2**20, b""
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
