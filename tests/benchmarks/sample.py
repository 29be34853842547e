"""Deterministic synthetic runs, as chat records and as OpenTelemetry traces."""

import json
import random
import time
from dataclasses import dataclass

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.runs import build_chat_record

# Runs in a request. That is 500 spans, close to the OpenTelemetry SDK's batch of 512.
BATCH = 100
PROTOBUF = {"Content-Type": "application/x-protobuf"}
TOOLS = ("lookup_order", "search_policy", "check_balance")
WORDS = [
    *("order", "refund", "policy", "customer", "invoice", "shipping", "account", "balance"),
    *("payment", "delivery", "warranty", "return", "address", "credit", "status", "ticket"),
    *("days", "within", "the", "was", "and", "for", "your", "has"),
]
_FIRST_START = time.time_ns() - 1200 * 10**9


def generate_text(rng, length):
    return " ".join(rng.choices(WORDS, k=length // 3))[:length]


@dataclass
class Sample:
    number: int
    trace_id: str
    root_span_id: str
    question: str
    # Each is (tool, arguments, result).
    calls: list
    answer: str

    def build_record(self, **fields):
        return build_chat_record(self.calls, self.question, self.answer, id=self.trace_id, **fields)


def build_sample(number, calls=3):
    """With three calls, about 2 kB. No other run's answer starts with the same word."""
    rng = random.Random(number)
    tool_calls = [
        (
            TOOLS[index % 3],
            {"order_id": f"A-{number:06}", "query": generate_text(rng, 60), "limit": 5},
            {"ok": True, "amount": rng.randint(5, 900), "summary": generate_text(rng, 210)},
        )
        for index in range(calls)
    ]
    question = f"Question {number}: {generate_text(rng, 180)}"
    answer = f"Answer{number:05} {generate_text(rng, 388)}"
    return Sample(
        number, rng.randbytes(16).hex(), rng.randbytes(8).hex(), question, tool_calls, answer
    )


def build_otlp_body(samples):
    request = ExportTraceServiceRequest()
    group = request.resource_spans.add()
    group.resource.attributes.add(key="service.name").value.string_value = "bench"
    spans = group.scope_spans.add().spans
    for run in samples:
        _add_trace(spans, run)
    return request.SerializeToString()


def _add_trace(spans, run):
    """OpenInference spans: one for each tool, a model call, then the root."""
    rng, root = random.Random(run.trace_id), bytes.fromhex(run.root_span_id)
    start = _FIRST_START + run.number * 10**8

    def add_span(name, kind, offset, end_offset, attributes):
        span = spans.add(trace_id=bytes.fromhex(run.trace_id), span_id=root, name=name, kind=1)
        if kind != "AGENT":
            span.span_id, span.parent_span_id = rng.randbytes(8), root
        span.start_time_unix_nano = start + offset * 10**6
        span.end_time_unix_nano = start + end_offset * 10**6
        span.status.code = 1
        for key, value in {"openinference.span.kind": kind, **attributes}.items():
            span.attributes.add(key=key).value.string_value = value

    for offset, (name, arguments, result) in enumerate(run.calls, 1):
        attributes = {"tool.name": name}
        for side, value in (("input", arguments), ("output", result)):
            attributes[f"{side}.value"] = json.dumps(value)
            attributes[f"{side}.mime_type"] = "application/json"
        add_span(name, "TOOL", offset * 10, offset * 10 + 9, attributes)
    io_attributes = {"input.value": run.question, "output.value": run.answer}
    add_span("answer", "LLM", 40, 89, {"llm.model_name": "scripted", **io_attributes})
    add_span("agent_run", "AGENT", 0, 90, io_attributes)


def build_record(number, calls=3, **fields):
    return build_sample(number, calls).build_record(**fields)


def build_request_bodies(make_record, first, count):
    """JSON Lines bodies of `BATCH` records each, numbered from `first`."""
    return [
        "\n".join(json.dumps(make_record(n)) for n in range(start, start + BATCH)).encode()
        for start in range(first, first + count, BATCH)
    ]


def build_otlp_batch(first):
    return build_otlp_body(map(build_sample, range(first, first + BATCH)))
