"""An HTTP endpoint and a mail server on loopback, which record what they are sent."""

import json
import socket
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, TCPServer


@dataclass
class Request:
    path: str
    headers: object
    body: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.body.decode("utf-8"))


@contextmanager
def endpoint(*replies):
    """Gives the replies in order and then repeats the last. Each is (status, headers, body), or the start of that."""
    replies = list(replies) or [(200,)]

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.server.received.append(Request(self.path, self.headers, body, time.monotonic()))
            reply = replies.pop(0) if len(replies) > 1 else replies[0]
            status, headers, content = reply + (200, {}, b"ok")[len(reply) :]
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(content)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with _serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as server:
        server.url = f"http://{server.address}"
        yield server


@contextmanager
def mail_server():
    class Handler(StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                if line.upper().startswith(b"DATA"):
                    self.wfile.write(b"354 go on\r\n")
                    mail = b"".join(iter(self.rfile.readline, b".\r\n"))
                    self.server.received.append(message_from_bytes(mail, policy=policy.default))
                self.wfile.write(b"250 ok\r\n")

    with _serving(TCPServer(("127.0.0.1", 0), Handler)) as server:
        yield server


@contextmanager
def dead_address():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@contextmanager
def _serving(server):
    server.received, server.address = [], f"127.0.0.1:{server.server_address[1]}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()
