"""Spans for tests, in OTLP's two encodings."""

import base64
import copy
from itertools import count

from django.test import Client
from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from kindgi_console.core import clock, jsonvalue
from kindgi_console.runs.transcript import Transcript

TRACE = "ab" * 16
PROTOBUF = "application/x-protobuf"
START = int(clock.now().timestamp()) * 10**9
_ids = count(1)


def encode_attributes(attributes):
    """A value that is not a string is encoded as JSON text, as instrumentation does."""
    return [
        {
            "key": key,
            "value": {"stringValue": value if type(value) is str else jsonvalue.dumps(value)},
        }
        for key, value in attributes.items()
    ]


def build_span(attributes, parent=None, at=(0, 100), *, events=(), **fields):
    """`at` is its start and end, in milliseconds."""
    return {
        "traceId": parent["traceId"] if parent else TRACE,
        "spanId": f"{next(_ids):016x}",
        "parentSpanId": parent["spanId"] if parent else "",
        "name": "span",
        "startTimeUnixNano": str(START + at[0] * 10**6),
        "endTimeUnixNano": str(START + at[1] * 10**6),
        "attributes": encode_attributes(attributes),
        "events": [
            {"name": name, "attributes": encode_attributes(values)} for name, values in events
        ],
        **fields,
    }


def build_agent_span(
    question="Where is A-1?", answer="On its way.", parent=None, at=(0, 100), **fields
):
    content = {"input.value": question, "output.value": answer}
    attributes = {"openinference.span.kind": "AGENT", **{k: v for k, v in content.items() if v}}
    return build_span(attributes, parent, at, **fields)


def build_tool_span(
    parent, name="lookup", arguments=None, result="found", at=(20, 30), id="", **fields
):
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": id,
        "gen_ai.tool.call.arguments": arguments or {},
    }
    if result is not None:
        attributes["gen_ai.tool.call.result"] = result
    return build_span(attributes, parent, at, **fields)


def build_message(role, *parts):
    parts = [{"type": "text", "content": part} if type(part) is str else part for part in parts]
    return {"role": role, "parts": parts}


def build_tool_call_part(name, arguments, id=None):
    return {"type": "tool_call", "id": id, "name": name, "arguments": arguments}


def build_tool_response_part(id, response):
    return {"type": "tool_call_response", "id": id, "response": response}


def build_chat_span(parent, prompt, *reply, at=(0, 10), **fields):
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": [build_message("user", prompt)] if type(prompt) is str else prompt,
        "gen_ai.output.messages": [build_message("assistant", *reply)],
    }
    return build_span(attributes, parent, at, **fields)


def build_export_request(*spans):
    resource = {"attributes": encode_attributes({"service.name": "shop", "service.version": "3"})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": list(spans)}]}]}


def encode_protobuf(request):
    request = copy.deepcopy(request)
    for group in request["resourceSpans"]:
        for span in (span for scope in group["scopeSpans"] for span in scope["spans"]):
            for key in ("traceId", "spanId", "parentSpanId"):
                span[key] = base64.b64encode(bytes.fromhex(span.get(key, ""))).decode()
    return json_format.ParseDict(request, ExportTraceServiceRequest()).SerializeToString()


def post_traces(actor, body, content_type=PROTOBUF, **headers):
    headers["Authorization"] = f"Bearer {actor.secret if actor else ''}"
    return Client().generic(
        "POST", "/v1/traces", body, content_type, headers=headers, CONTENT_TYPE=content_type
    )


def build_trace_record(*spans):
    # Imported here so that the benchmarks can use the builders without setting Django up.
    from kindgi_console.runs.traces import otlp_json
    from kindgi_console.runs.traces.parser import read_trace

    return read_trace(TRACE, otlp_json.read_request(build_export_request(*spans)).traces[TRACE])


def read_transcript(*spans):
    record = build_trace_record(*spans)
    return Transcript(record.kind, record.input, record.output)


def get_calls(transcript):
    return [
        (call.tool, call.arguments, call.result if call.has_result else None)
        for call in transcript.calls
    ]
