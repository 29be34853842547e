"""The base class of benchmarked products, which starts, monitors and stops a server."""

import http.client
import os
import signal
import sqlite3
import subprocess
import time
from abc import ABC, abstractmethod
from contextlib import closing, suppress

import psutil

from tests.benchmarks.harness import Connection, ResponseError

HOST, PORT = "127.0.0.1", 18080
URL = f"http://{HOST}:{PORT}"
FAILURES = (ResponseError, OSError, http.client.HTTPException)
# The label and comment that are saved for every run.
LABEL = "incorrect"
COMMENT = "The refund window is 30 days, not 14. The agent should have quoted the current policy."


class Product(ABC):
    """On its default command and its default SQLite. A `run` is a `Sample`."""

    title: str
    # The directory of its virtual environment, and what is installed there.
    environment: str
    requirements: tuple[str, ...]
    # "otlp" or "json".
    intake: str
    health_path: str
    # For verifying the API's results against the database.
    database: str
    run_count_sql: str
    correction_count_sql: str
    # The part of the review page that must show the answer.
    review_selector: str
    # Its own addresses that would make the server call out.
    blocked_urls = ()
    keep_alive = True
    headers = {}
    stdout = None

    def __init__(self, venv, directory):
        self.venv, self.directory, self.process = venv, directory, None

    @abstractmethod
    def build_command(self): ...

    def build_environment(self):
        return {}

    def set_up(self, client):  # noqa: B027
        """Create the resources that ingestion needs."""

    @abstractmethod
    def encode_batch(self, runs): ...

    @abstractmethod
    def send_batch(self, client, body): ...

    @abstractmethod
    def is_readable(self, client, run): ...

    def load_run_ids(self, client):  # noqa: B027
        """For a product whose run ids can't be derived. It is not timed."""

    @abstractmethod
    def save_correction(self, client, run):
        """Mark its answer wrong, with a comment."""

    @abstractmethod
    def list_corrections(self, client):
        """List the 25 newest corrections."""

    @abstractmethod
    def read_run(self, client, run):
        """Fetch `run` with its corrections."""

    @abstractmethod
    def export_corrections(self, client):
        """Fetch and parse all corrections, and return their count."""

    @abstractmethod
    def get_review_path(self, client, run): ...

    def sign_in(self, browser):  # noqa: B027
        """Without putting anything in the browser's cache."""

    def connect(self):
        return Connection(PORT, self.headers)

    def query_count(self, statement):
        address = f"file:{self.directory / self.database}?mode=ro"
        with closing(sqlite3.connect(address, uri=True, timeout=30)) as database:
            return database.execute(statement).fetchone()[0]

    def start(self):
        """Returns the seconds until its first response."""
        environment = {
            "PATH": f"{self.venv}/bin:{os.defpath}",
            "HOME": self.directory,
            "LANG": "C.UTF-8",
        }
        with (self.directory / "server.log").open("ab") as log:
            started = time.perf_counter()
            self.process = subprocess.Popen(
                self.build_command(),
                env=environment | self.build_environment(),
                cwd=self.directory,
                stdin=subprocess.DEVNULL,
                stdout=self.stdout or log,
                stderr=log,
                text=True,
                start_new_session=True,
            )
        while time.perf_counter() - started < 300 and self.process.poll() is None:
            with suppress(*FAILURES):
                Connection(PORT, {}).call("GET", self.health_path)
                return time.perf_counter() - started
            time.sleep(0.02)
        log = (self.directory / "server.log").read_text()[-3000:]
        raise RuntimeError(f"{self.title} did not start:\n{log}")

    def list_processes(self):
        first = psutil.Process(self.process.pid)
        return [first, *first.children(recursive=True)]

    def sum_over_processes(self, get_value):
        total = 0
        for process in self.list_processes():
            with suppress(psutil.NoSuchProcess):
                total += get_value(process)
        return total

    def wait_until_idle(self):
        """Wait, for a minute at most, until it uses under 15% of a core."""
        used = self.sum_over_processes(_get_cpu_seconds)
        for _ in range(60):
            time.sleep(1)
            before, used = used, self.sum_over_processes(_get_cpu_seconds)
            if used - before < 0.15:
                return

    def stop(self):
        if self.process and self.process.poll() is None:
            alive = self.list_processes()
            for signal_number in (signal.SIGTERM, signal.SIGKILL):
                for process in alive:
                    with suppress(psutil.NoSuchProcess):
                        process.send_signal(signal_number)
                _, alive = psutil.wait_procs(alive, timeout=8)
        self.process = None


def _get_cpu_seconds(process):
    return sum(process.cpu_times()[:2])
