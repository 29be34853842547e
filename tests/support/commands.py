"""The `kindgi` command as a process of its own, with an empty database."""

import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

from tests.server.processes import KINDGI, PIPES, build_clean_environment, create_temporary_database
from tests.support.server import find_free_port


@pytest.fixture
def environment():
    """No settings of the test run's, and an empty database of the kind that it uses."""
    with create_temporary_database(os.environ.get("DATABASE_URL", "")) as url:
        yield build_clean_environment() | {"DATABASE_URL": url}


@pytest.fixture
def start_command(tmp_path, environment):
    # Under nohup, a server would inherit an ignored SIGHUP.
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)

    @contextmanager
    def start_process(*arguments, port=None, **settings):
        command = [KINDGI, *arguments, f"--port={port or find_free_port()}"]
        options = {"cwd": tmp_path, "env": environment | settings, "start_new_session": True}
        with subprocess.Popen(command, **options, **PIPES) as process:
            try:
                yield process
            finally:
                process.terminate()

    yield start_process
    signal.signal(signal.SIGHUP, before)


@pytest.fixture
def run_command(tmp_path, environment):
    """Runs a command to its end, and gives all that it printed."""

    def run(*arguments, fails=False, **settings):
        env = environment | settings
        process = subprocess.run([KINDGI, *arguments], cwd=tmp_path, env=env, **PIPES)
        assert process.returncode == fails and "Traceback" not in process.stderr, process.stderr
        return process.stdout + process.stderr

    return run
