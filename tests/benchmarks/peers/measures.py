"""The timings over HTTP. Each measure is taken three times, and all three are kept."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.harness import measure_seconds
from tests.benchmarks.peers.product import FAILURES
from tests.benchmarks.sample import BATCH

TRIALS, CLIENTS, READS = 3, 8, 50
TIMEOUT_SECONDS = 600


def split_into_trials(runs):
    return [runs[len(runs) * n // TRIALS : len(runs) * (n + 1) // TRIALS] for n in range(TRIALS)]


def measure_ingest(product, runs):
    """From one client on one connection, into one database that grows."""
    product.set_up(product.connect())
    yield (
        f"{product.intake}_intake",
        [_measure_runs_per_second(product, part) for part in split_into_trials(runs)],
    )


def measure_ingest_with_reconnects(product, runs):
    """With a new connection for each request, which spares Label Studio its stall."""
    product.set_up(product.connect())
    rates = [
        _measure_runs_per_second(product, part, reconnect=True) for part in split_into_trials(runs)
    ]
    yield f"{product.intake}_reconnecting", rates


def _measure_runs_per_second(product, runs, reconnect=False):
    """Until all are committed. Reading the last is not enough: Phoenix writes out of order."""
    bodies = [
        product.encode_batch(runs[offset : offset + BATCH]) for offset in range(0, len(runs), BATCH)
    ]
    expected, client = product.query_count(product.run_count_sql) + len(runs), product.connect()
    started = time.perf_counter()
    for body in bodies:
        product.send_batch(product.connect() if reconnect else client, body)
    while not (
        product.query_count(product.run_count_sql) >= expected
        and product.is_readable(product.connect(), runs[-1])
    ):
        assert time.perf_counter() - started < TIMEOUT_SECONDS, f"{product.title} lost runs"
        time.sleep(0.1)
    return len(runs) / (time.perf_counter() - started)


def measure_reviews(product, runs):
    """Each save is of a run of its own: 12% of the runs from one client, and 24% from eight."""
    product.wait_until_idle()
    product.load_run_ids(product.connect())
    share = len(runs) * 12 // 100
    sequential_runs, concurrent_runs = runs[1 : 1 + share], runs[1 + share : 1 + 3 * share]
    product.save_correction(product.connect(), runs[0])
    yield (
        "save",
        [
            _measure_median_ms(product, product.save_correction, part)
            for part in split_into_trials(sequential_runs)
        ],
    )
    rates, failures = zip(
        *(_measure_saves_per_second(product, p) for p in split_into_trials(concurrent_runs)),
        strict=True,
    )
    yield "concurrent_saves", rates
    yield "failed_saves", [sum(failures)]
    saved = product.query_count(product.correction_count_sql)
    assert saved >= 1 + 3 * share - sum(failures), f"{product.title} lost saves"

    product.wait_until_idle()
    trials = range(TRIALS)
    listing = lambda client, _: product.list_corrections(client)  # noqa: E731
    yield "list", [_measure_median_ms(product, listing, range(READS)) for _ in trials]
    yield (
        "read",
        [_measure_median_ms(product, product.read_run, sequential_runs[:READS]) for _ in trials],
    )
    yield "export", [_measure_rows_per_second(product, saved) for _ in trials]
    yield (
        "memory",
        [product.sum_over_processes(lambda process: process.memory_full_info().pss) / 2**20],
    )


def _measure_durations(product, action, items):
    """The seconds that each took, one after the other with no retries; None for a failure."""
    client, times = product.connect(), []
    for item in items:
        started = time.perf_counter()
        try:
            action(client, item)
            times.append(time.perf_counter() - started)
        except FAILURES:
            times.append(None)
        if times[-1] is None or not product.keep_alive:
            client = product.connect()
    return times


def _measure_median_ms(product, action, items):
    times = _measure_durations(product, action, items)
    assert None not in times, f"{product.title} failed a request from a single client"
    return statistics.median(times) * 1000


def _measure_saves_per_second(product, runs):
    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        shares = pool.map(
            lambda n: _measure_durations(product, product.save_correction, runs[n::CLIENTS]),
            range(CLIENTS),
        )
        failures = sum(times.count(None) for times in shares)
    return (len(runs) - failures) / (time.perf_counter() - started), failures


def _measure_rows_per_second(product, saved):
    def export_all():
        assert product.export_corrections(product.connect()) == saved, (
            f"{product.title} left rows out"
        )

    return saved / measure_seconds(export_all)


def measure_footprint(product):
    starts = []
    for _ in range(TRIALS):
        product.stop()
        starts.append(product.start())
    yield "start", starts
    files = (file for file in product.venv.rglob("*") if file.is_file() and not file.is_symlink())
    # Compiled files depend on what was imported and how it was installed.
    yield "size", [sum(file.stat().st_size for file in files if file.suffix != ".pyc") / 2**20]
