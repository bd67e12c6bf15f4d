"""The tool's own service. Usage: python tool.py PORT"""

import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from opentelemetry import propagate, trace

import otel_evidence as ev


@ev.tool(source="policy")
def lookup(topic):
    return "退款7天"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        caller = propagate.extract(self.headers)
        with trace.get_tracer("policy").start_as_current_span("GET /policy", caller, trace.SpanKind.SERVER):
            body = lookup("refund").encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    ev.setup(service_name="policy-tool")
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
