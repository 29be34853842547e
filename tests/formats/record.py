"""Record the fixtures of a released data format, with that release's own `kindgi` command.

    .ci/with-postgres .venv/bin/python -m tests.formats.record RELEASE/.venv/bin/kindgi DIRECTORY

It fills a SQLite database through the API, and writes that database, its backup, a dump of the
same rows in PostgreSQL, and the release's API responses.
"""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.formats.sample_data import SampleData, reply_as_model
from tests.server.processes import build_clean_environment, create_temporary_database
from tests.support.http_stub import run_http_stub
from tests.support.server import find_free_port, run_server_process


@contextmanager
def run_server(command, directory, **settings):
    port = find_free_port()
    options = {
        "cwd": directory,
        "env": build_clean_environment() | settings,
        "stdout": subprocess.PIPE,
    }
    with run_server_process([*command, f"--port={port}"], port, text=True, **options) as process:
        yield httpx.URL(process.stdout.readline().split()[-1])


def record_responses(url, token, paths):
    headers = {"Authorization": f"Bearer {token}"}
    with httpx.Client(base_url=url.join("/v1"), headers=headers) as api:
        responses = {path: api.get(path) for path in paths}
    failures = {path: each.text for path, each in responses.items() if not each.is_success}
    assert not failures, failures
    return {path: response.text for path, response in responses.items()}


def dump_as_postgresql(kindgi, backup, directory):
    with create_temporary_database(os.environ["DATABASE_URL"]) as url:
        environment = build_clean_environment() | {"DATABASE_URL": url}
        subprocess.run([kindgi, "restore", backup], cwd=directory, env=environment, check=True)
        dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", "--no-acl", url])
    # psql's own commands are not SQL.
    return re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", dump)


def write_compressed(path, data):
    path.write_bytes(gzip.compress(data, mtime=0))


def main(kindgi, output_directory):
    with tempfile.TemporaryDirectory() as scratch, run_http_stub() as model:
        directory, backup = Path(scratch), output_directory / "kindgi.backup"
        model.replies = [reply_as_model]
        settings = {"KINDGI_MODEL_URL": model.url, "KINDGI_MODEL": "scripted"}
        with run_server([kindgi, "dev", "--no-open"], directory, **settings) as sign_in_url:
            token = json.loads((directory / ".kindgirc.json").read_text())["token"]
            data = SampleData(sign_in_url, token)
            data.create_all()
        command = [kindgi, "backup", "--force", backup]
        subprocess.run(command, cwd=directory, env=build_clean_environment(), check=True)
        assert not (directory / ".kindgi/kindgi.sqlite3-wal").exists()
        database = (directory / ".kindgi/kindgi.sqlite3").read_bytes()
        write_compressed(output_directory / "kindgi.sqlite3.gz", database)
        with run_server([kindgi, "serve"], directory) as url:
            responses = record_responses(url, token, data.paths)
        shutil.rmtree(directory / ".kindgi")
        dump = dump_as_postgresql(kindgi, backup, directory)
    write_compressed(output_directory / "postgresql.sql.gz", dump)
    recording = {"token": token, "records": data.records, "responses": responses}
    write_compressed(output_directory / "api.json.gz", json.dumps(recording, indent=1).encode())


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).resolve())
