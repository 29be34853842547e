"""Measure this product and its peers back to back, and print the ratios. Needs Linux.

The first time, it installs the peers (about 3 GB). They run with loopback as their only network,
because Phoenix listens on every address and the others send telemetry.
"""

import argparse
import gc
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from tests.benchmarks.peers import measures
from tests.benchmarks.peers.kindgi import Kindgi, KindgiFromJson
from tests.benchmarks.peers.label_studio import LabelStudio
from tests.benchmarks.peers.mlflow import MLflow
from tests.benchmarks.peers.phoenix import Phoenix
from tests.benchmarks.peers.review_page import measure_review_page
from tests.benchmarks.peers.table import format_table
from tests.benchmarks.sample import build_sample

PEERS = {peer.environment: peer for peer in (Phoenix, MLflow, LabelStudio)}
# Fewer would leave under 25 corrections to list.
MIN_RUNS = 200


def main(arguments):
    options = _parse_arguments(arguments)
    peers = [PEERS[name] for name in options.peers]
    if not options.isolated:
        for product in (*peers, Kindgi):
            python = sys.executable if product is Kindgi else options.python
            _install_product(product, options.environments / product.environment, python)
        command = [sys.executable, "-m", "tests.benchmarks", "peers", "--isolated", *arguments]
        loopback_up = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        os.execvp("unshare", ["unshare", "--net", "--map-root-user", *loopback_up, *command])

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the server is stopped too.
    runs, results = list(map(build_sample, range(options.runs))), defaultdict(dict)
    # This process would otherwise collect over the runs, for 50 ms, within some product's trial.
    gc.freeze()
    for product in (*peers, Kindgi, KindgiFromJson):
        for measure, trials in _measure_product(product, options.environments, runs):
            results[product.title][measure] = trials
            print(product.title, measure, *(f"{each:.2f}" for each in trials), file=sys.stderr)
            (options.environments / "results.json").write_text(json.dumps(results, indent=1))
    print(format_table(results, Kindgi.title))


def _parse_arguments(arguments):
    parser = argparse.ArgumentParser('make bench ARGS="peers ..."', description=__doc__)
    parser.add_argument(
        "--environments",
        type=lambda directory: Path(directory).resolve(),
        required=True,
        help="the directory for each product's environment, and for results.json",
    )
    parser.add_argument("--python", default="python3.12", help="the peers' Python")
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS))
    parser.add_argument("--runs", type=int, default=5000)
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args(arguments)
    if options.runs < MIN_RUNS:
        parser.error(f"--runs must be {MIN_RUNS} or more")
    return options


def _install_product(product, venv, python):
    """A peer's is made once. Ours is made afresh, from this checkout and without extras."""
    if product is Kindgi or not (venv / "bin" / product(venv, venv).build_command()[0]).exists():
        print(f"Installing {product.title} in {venv}", file=sys.stderr, flush=True)
        subprocess.run([python, "-m", "venv", "--clear", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "--quiet", *product.requirements], check=True)


def _measure_product(product_class, environments, runs):
    with _run_product(product_class, environments) as product:
        yield from measures.measure_ingest(product, runs)
        if product_class is not KindgiFromJson:
            yield from measures.measure_reviews(product, runs)
            yield from measure_review_page(product, runs[0])
            yield from measures.measure_footprint(product)
    if product_class.intake == "json":
        with _run_product(product_class, environments) as product:
            yield from measures.measure_ingest_with_reconnects(product, runs)


@contextmanager
def _run_product(product_class, environments):
    # Beside the environments, since the system's temporary directory may be in memory.
    with tempfile.TemporaryDirectory(dir=environments) as directory:
        product = product_class(environments / product_class.environment, Path(directory))
        try:
            product.start()
            product.wait_until_idle()
            yield product
        finally:
            product.stop()
