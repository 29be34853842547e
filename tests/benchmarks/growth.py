"""The cost of ten times the turns, spans, batches, values and newlines: intake and the page."""

import re
import sqlite3
import time
from contextlib import closing
from functools import partial
from typing import NamedTuple

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.benchmarks import large_runs
from tests.benchmarks.harness import print_measurement, run_console
from tests.benchmarks.sample import PROTOBUF, build_otlp_body, build_sample
from tests.reliability.limits import get_worker_proc_path, read_cpu_seconds

INDEXING_SECONDS = 3


class Cost(NamedTuple):
    cpu_seconds: float
    memory_bytes: int
    storage_bytes: int


def send_record(build_record, api, size):
    assert not api.call("POST", "/v1/runs/import", build_record(size))["errors"]


def send_after_each_call(api, call_count):
    for sent_count in range(1, call_count + 1):
        api.call(
            "POST", "/v1/runs/import", build_sample(1, sent_count).build_record() | {"id": "one"}
        )


def send_spans(api, span_count):
    api.call("POST", "/v1/traces", build_otlp_body([build_sample(1, span_count)]), PROTOBUF)


def send_batches(api, batch_count):
    """The root first, then ten spans in each request."""
    request = ExportTraceServiceRequest.FromString(
        build_otlp_body([build_sample(1, batch_count * 10)])
    )
    batch = request.resource_spans[0].scope_spans[0].spans
    *children, root = list(batch)
    for spans in [[root], *(children[start : start + 10] for start in range(0, len(children), 10))]:
        del batch[:]
        batch.extend(spans)
        api.call("POST", "/v1/traces", request.SerializeToString(), PROTOBUF)


# By name: the function that sends it, and the smaller size.
INPUTS = {
    "turns": (partial(send_record, large_runs.build_turns), 300),
    "calls": (partial(send_record, large_runs.build_calls), 3000),
    "values": (partial(send_record, large_runs.build_values), 9000),
    "newlines": (partial(send_record, large_runs.build_newlines), 2900),
    "spans": (send_spans, 300),
    "batches": (send_batches, 30),
    "updates of one run": (send_after_each_call, 30),
}


def read_memory_bytes(worker, field):
    return int(re.search(rf"{field}:\s*(\d+)", (worker / "status").read_text())[1]) * 1024


def read_storage_bytes(server):
    """Of the pages in use."""
    used = "SELECT (page_count - freelist_count) * page_size"
    used += " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    with closing(sqlite3.connect(server.directory / ".kindgi/kindgi.sqlite3")) as database:
        return database.execute(used).fetchone()[0]


def send_and_open(server, send, size):
    api = server.connect()
    send(api, size)
    time.sleep(INDEXING_SECONDS)
    for run in api.call("GET", "/v1/runs")["data"]:
        server.web.call("GET", f"/runs/{run['id']}/corrections")


def measure_cost(send, size):
    with run_console() as server:
        worker = get_worker_proc_path(server)
        # Loads the templates and the modules that are imported on first use.
        warm_up = partial(send_record, large_runs.build_turns)
        send_and_open(server, warm_up, 2)
        (worker / "clear_refs").write_text("5")
        before = (
            read_cpu_seconds(worker),
            read_memory_bytes(worker, "VmRSS"),
            read_storage_bytes(server),
        )
        send_and_open(server, send, size)
        after = (
            read_cpu_seconds(worker),
            read_memory_bytes(worker, "VmHWM"),
            read_storage_bytes(server),
        )
    return Cost(*(end - start for start, end in zip(before, after, strict=True)))


def main():
    for name, (send, size) in INPUTS.items():
        small, large = measure_cost(send, size), measure_cost(send, size * 10)
        cost = f"{large.cpu_seconds:.2f} s, {large.memory_bytes / 1e6:.1f} MB"
        cost += f", {large.storage_bytes / 1e6:.1f} MB"
        ratios = ", ".join(f"{b / a:.1f}x" if a else "-" for a, b in zip(small, large, strict=True))
        label = f"{size * 10:,} {name}: CPU, memory, storage"
        print_measurement(label, cost, f"{ratios} of {size:,}; at most 12x")
