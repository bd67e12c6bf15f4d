"""One small run, written in each format."""

import base64
import copy
import json

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from otel_evidence._formats.runs import iter_runs

EVENTS = [
    {"run_id": "r1", "kind": "action", "source": "policy"},
    {"run_id": "r1", "kind": "observation", "source": "policy", "text": "退款7天"},
    {"run_id": "r1", "kind": "final", "source": "policy", "text": "退款7天"},
]
START_NS = 1_700_000_000_000_000_000


def json_lines(values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": key_values(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(item) for item in value]}}
    form = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}[type(value)]
    return {form: str(value) if form == "intValue" else value}


def key_values(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def span(trace, number, parent, start_ms, end_ms, attributes=None, **fields):
    return {
        "traceId": f"{trace:032x}",
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": f"span {number}",
        "startTimeUnixNano": str(START_NS + start_ms * 10**6),
        "endTimeUnixNano": str(START_NS + end_ms * 10**6),
        "attributes": key_values(attributes or {}),
        **fields,
    }


def run_spans(trace=1, answer="退款7天", *, first=1, parent=None, at_ms=0, evidence="退款7天"):
    """The observation, action, final and run spans, in the order in which they end."""

    def ours(kind, **more):
        more = {"kind": kind, "run_id": f"run-{trace}-{first}", **more}
        return {f"evidence.{key}": value for key, value in more.items()}

    call = {"source": "policy", "call_id": f"c{first}"}
    return [
        span(trace, first + 2, first + 1, at_ms + 2, at_ms + 3, ours("observation", text=evidence, **call)),
        span(trace, first + 1, first, at_ms + 1, at_ms + 4, ours("action", text="{}", **call)),
        span(trace, first + 3, first, at_ms + 5, at_ms + 6, ours("final", text=answer, source=["policy"])),
        span(trace, first, parent, at_ms, at_ms + 7, ours("run", text="退款期限?", stop_reason="answered")),
    ]


def traces_in(source):
    """The spans of each trace, as the readers give them."""
    traces = []
    list(iter_runs(source, on_trace=lambda spans, _: traces.append(spans)))
    return traces


def otlp(spans, service="support"):
    resource = {"attributes": key_values({"service.name": service})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"scope": {"name": "tests"}, "spans": spans}]}]}


def log(trace, number, name, body, at_ms=0):
    return {
        "traceId": f"{trace:032x}",
        "spanId": f"{number:016x}",
        "observedTimeUnixNano": str(START_NS + at_ms * 10**6),
        "eventName": name,
        "body": any_value(body),
    }


def otlp_logs(records):
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}


def message(request):
    request = copy.deepcopy(request)
    _ids_to_base64(request)
    if "resourceSpans" in request:
        return ParseDict(request, TracesData())
    # Old releases of opentelemetry-proto lack the event's name, so that field is written as bytes.
    records = request["resourceLogs"][0]["scopeLogs"][0]["logRecords"]
    names = [record.pop("eventName").encode() for record in records]
    logs = ParseDict(request, LogsData())
    for record, name in zip(logs.resource_logs[0].scope_logs[0].log_records, names, strict=True):
        record.MergeFromString(bytes([12 << 3 | 2, len(name)]) + name)
    return logs


def protobuf(request):
    return message(request).SerializeToString()


def _ids_to_base64(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if key in ("traceId", "spanId", "parentSpanId"):
            value[key] = base64.b64encode(bytes.fromhex(item)).decode()
        elif isinstance(item, dict | list):
            _ids_to_base64(item)


def jaeger(spans):
    """As Jaeger gives them back: microseconds, ids without leading zeros, and lists as JSON text."""

    def tag(pair):
        listed = pair["value"].get("arrayValue")
        value = json.dumps([v["stringValue"] for v in listed["values"]]) if listed else pair["value"]["stringValue"]
        return {"key": pair["key"], "type": "string", "value": value}

    def convert(one):
        start, end = int(one["startTimeUnixNano"]) // 1000, int(one["endTimeUnixNano"]) // 1000
        trace_id = one["traceId"][16:]
        parent = {"refType": "CHILD_OF", "traceID": trace_id, "spanID": one["parentSpanId"]}
        return {
            "traceID": trace_id,
            "spanID": one["spanId"].lstrip("0"),
            "operationName": one["name"],
            "references": [parent] if one["parentSpanId"] else [],
            "startTime": start,
            "duration": end - start,
            "tags": [*map(tag, one["attributes"]), {"key": "otel.scope.name", "type": "string", "value": "tests"}],
            "logs": [],
            "processID": "p1",
        }

    processes = {"p1": {"serviceName": "support", "tags": []}}
    return {"data": [{"spans": [convert(one) for one in spans], "processes": processes}], "errors": None}
