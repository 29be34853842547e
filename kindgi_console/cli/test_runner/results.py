"""Produce a result for each case, and post the results in batches."""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

from kindgi_console.cli.test_runner.agents import Agent
from kindgi_console.client import Kindgi, KindgiError
from kindgi_console.client.batches import BATCH_BYTES, BATCH_RECORDS
from kindgi_console.core import jsonvalue

Json = dict[str, Any]
POST_INTERVAL_SECONDS = 2


def build_result_key(entry: Json, repetition: int) -> Json:
    """The fields that identify a result. `entry` is a case's entry, or another result of it."""
    key = {name: entry[name] for name in ("caseId", "turn") if name in entry}
    return key | {"repetition": repetition}


def iter_agent_results(
    agent: Agent, cases: Iterable[Any], repetitions: int, concurrency: int
) -> Iterator[Json]:
    def run_case(case: Json, repetition: int) -> Json:
        return agent.run(case) | build_result_key(case, repetition)

    running: set[Future[Json]] = set()
    pool = ThreadPoolExecutor(concurrency)
    try:
        for case in cases:
            for repetition in range(1, repetitions + 1):
                if len(running) == concurrency:
                    done, running = wait(running, return_when=FIRST_COMPLETED)
                    yield from (future.result() for future in done)
                running.add(pool.submit(run_case, case, repetition))
        while running:
            done, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in done)
    finally:
        pool.shutdown(wait=False)


def post_results(kindgi: Kindgi, test_run_id: str, results: Iterable[Json]) -> None:
    batch: list[Json] = []
    size, last_post_time = 0, time.monotonic()
    for result in results:
        batch.append(result)
        size += len(jsonvalue.encode(result))
        is_full = size > BATCH_BYTES or len(batch) == BATCH_RECORDS
        if is_full or time.monotonic() - last_post_time > POST_INTERVAL_SECONDS:
            _post_batch(kindgi, test_run_id, batch)
            batch, size, last_post_time = [], 0, time.monotonic()
    if batch:
        _post_batch(kindgi, test_run_id, batch)


def _post_batch(kindgi: Kindgi, test_run_id: str, batch: list[Json]) -> None:
    """Bisect a rejected `batch`, and post an error in place of each invalid result."""
    try:
        kindgi.test_runs.post_results(test_run_id, batch)
    except KindgiError as error:
        if error.status not in (400, 413):
            raise
        if half := len(batch) // 2:
            _post_batch(kindgi, test_run_id, batch[:half])
            _post_batch(kindgi, test_run_id, batch[half:])
        else:
            identity = build_result_key(batch[0], batch[0]["repetition"])
            reason = error.message.removeprefix("results.0").lstrip(".: ")
            error_result = identity | {"error": f"The result can't be read. {reason}"}
            kindgi.test_runs.post_results(test_run_id, [error_result])
