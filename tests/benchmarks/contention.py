"""A run's Corrections page while other clients stall uploads, import, or open the largest runs."""

import json
import multiprocessing
import socket
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import count, cycle

from tests.benchmarks.harness import (
    Connection,
    ResponseError,
    measure_seconds,
    print_measurement,
    run_console,
)
from tests.benchmarks.large_runs import LARGEST_RUNS
from tests.benchmarks.sample import build_sample
from tests.support.dependencies import get_public_data_path

MEASURE_SECONDS, PAUSE_SECONDS = 15, 0.02
STALLED_UPLOADS, IMPORTERS, RUNS_PER_IMPORT = 50, 8, 1000


def stall_uploads(port, headers, started, stopped):
    """Every second upload has a token. Each sends 1 of its 1,000 bytes."""
    with ExitStack() as connections:
        for index in range(STALLED_UPLOADS):
            token = f"Authorization: {headers['Authorization']}\r\n" * (index % 2)
            head = f"POST /v1/runs/import HTTP/1.1\r\nHost: localhost\r\n{token}"
            upload = connections.enter_context(socket.create_connection(("127.0.0.1", port)))
            upload.sendall(f"{head}Content-Length: 1000\r\n\r\n{{".encode())
        started.set()
        stopped.wait()


def run_imports(port, headers, started, stopped):
    records = [
        build_sample(number).build_record() | {"id": f"ID-{number}"}
        for number in range(RUNS_PER_IMPORT)
    ]
    template, batch_numbers = "\n".join(map(json.dumps, records)).encode(), count()

    def import_until_stopped(_):
        while not stopped.is_set():
            body = template.replace(b'"ID-', b'"%d-' % next(batch_numbers))
            try:
                Connection(port, headers).call("POST", "/v1/runs/import", body)
            except ResponseError as error:
                assert error.status in (429, 503), error
                time.sleep(1)

    with ThreadPoolExecutor(IMPORTERS) as pool:
        started.set()
        list(pool.map(import_until_stopped, range(IMPORTERS)))


def open_pages(paths, port, headers, started, stopped):
    browser = Connection(port, headers)
    started.set()
    while not stopped.is_set():
        for path in paths:
            browser.call("GET", path)


def measure_p99_ms(server, paths):
    durations, next_paths, deadline = [], cycle(paths), time.monotonic() + MEASURE_SECONDS
    while time.monotonic() < deadline:
        durations.append(measure_seconds(partial(server.web.call, "GET", next(next_paths))))
        time.sleep(PAUSE_SECONDS)
    return statistics.quantiles(durations, n=100, method="inclusive")[-1] * 1000


def measure_p99_ms_under(load, server, paths):
    """The load has its own process, so that it does not delay the measuring client."""
    started, stopped = multiprocessing.Event(), multiprocessing.Event()
    headers = server.api.headers | server.web.headers
    process = multiprocessing.Process(target=load, args=[server.port, headers, started, stopped])
    process.start()
    try:
        assert started.wait(60)
        server.web.http.close()  # It may have been idle for too long.
        return measure_p99_ms(server, paths)
    finally:
        stopped.set()
        process.join()
        assert process.exitcode == 0, "The load failed."


def import_review_paths(server, records):
    result = server.connect().call("POST", "/v1/runs/import", records, agentId="air.support")
    assert not result["errors"], result["errors"]
    return [f"/runs/{run_id}/corrections" for run_id in result["runIds"]]


def main():
    public_runs = get_public_data_path("runs/airline-a.jsonl").read_bytes()
    with run_console() as server:
        paths = import_review_paths(server, public_runs)
        loads = {f"{STALLED_UPLOADS} stalled uploads": stall_uploads}
        for name, build_record in LARGEST_RUNS.items():
            loads[name] = partial(open_pages, import_review_paths(server, build_record()))
        loads[f"{IMPORTERS} imports"] = run_imports
        measure_p99_ms(server, paths)  # Warms the caches, and lets the indexing finish.
        idle = measure_p99_ms(server, paths)
        print_measurement("p99 of 50 airline runs' pages, idle", f"{idle:.0f} ms")
        for name, load in loads.items():
            loaded = measure_p99_ms_under(load, server, paths)
            print_measurement(
                f"Beside {name}", f"{loaded:.0f} ms, {loaded / idle:.1f}x", "at most 5x"
            )
