"""The bytes that a 40-turn conversation stores as 40 traces, against one run. On SQLite."""

import json
import sqlite3
import time
from contextlib import closing

from tests.benchmarks.growth import INDEXING_SECONDS
from tests.benchmarks.harness import print_measurement, run_console, send_batches
from tests.support.conversation_traces import (
    STORED_BYTES_SQL,
    TIMED_PROMPT,
    build_single_record,
    build_traces,
    build_turn,
)

TURNS = [build_turn(number) for number in range(1, 41)]


def measure_added_bytes(records):
    with (
        run_console() as console,
        closing(sqlite3.connect(console.directory / ".kindgi/kindgi.sqlite3")) as database,
    ):
        [(size_before,)] = database.execute(STORED_BYTES_SQL)
        send_batches(console.api, [json.dumps(record).encode() for record in records])
        time.sleep(INDEXING_SECONDS)
        [(size_after,)] = database.execute(STORED_BYTES_SQL)
    return size_after - size_before


def main():
    single_size = measure_added_bytes([build_single_record(TURNS)])
    print_measurement("40 turns as one run", f"{single_size:,} B")
    for name, traces in {
        "as 40 traces": build_traces(TURNS),
        "as 40 traces, with the time in the system prompt": build_traces(
            TURNS, system_prompt=TIMED_PROMPT
        ),
    }.items():
        size = measure_added_bytes(traces)
        print_measurement(name, f"{size:,} B, {size / single_size:.2f}x", "at most 3x")
