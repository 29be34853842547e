"""Data that a release stored opens whole today. `tests.formats.record` made the fixtures."""

import csv
import gzip
import io
import json
from pathlib import Path

import httpx
import psycopg
import pytest

from tests.server.processes import read_announced_url

FORMATS = sorted(Path(__file__).parent.glob("format_*"))


def read_compressed(path):
    return gzip.decompress(path.read_bytes())


def parse_response(path, text):
    if path.endswith("format=csv"):
        return list(csv.DictReader(io.StringIO(text)))
    if path.endswith("format=jsonl"):
        return [json.loads(line) for line in text.splitlines()]
    return json.loads(text)


def find_differences(recorded, actual, location):
    """A later release may add keys to an object. Everything else has to be equal."""
    if isinstance(recorded, dict) and isinstance(actual, dict):
        for key, value in recorded.items():
            yield from find_differences(value, actual.get(key), f"{location}.{key}")
    elif isinstance(recorded, list) and isinstance(actual, list) and len(recorded) == len(actual):
        for index, pair in enumerate(zip(recorded, actual, strict=True)):
            yield from find_differences(*pair, f"{location}[{index}]")
    elif type(recorded) is not type(actual) or recorded != actual:
        yield f"{location}: recorded {recorded!r}, actual {actual!r}"


def install_database(fixtures, data_directory, database_url):
    if database_url:
        with psycopg.connect(database_url) as database:
            database.execute(read_compressed(fixtures / "postgresql.sql.gz"))
    else:
        data_directory.mkdir()
        database = read_compressed(fixtures / "kindgi.sqlite3.gz")
        (data_directory / "kindgi.sqlite3").write_bytes(database)


@pytest.mark.parametrize("source", ["database", "backup"])
@pytest.mark.parametrize("fixtures", FORMATS, ids=lambda path: path.name)
def test_released_data_gives_the_recorded_responses(
    fixtures, source, tmp_path, environment, run_command, start_command
):
    if source == "backup":
        run_command("restore", fixtures / "kindgi.backup")
    else:
        install_database(fixtures, tmp_path / ".kindgi", environment["DATABASE_URL"])
    recording = json.loads(read_compressed(fixtures / "api.json.gz"))
    headers = {"Authorization": f"Bearer {recording['token']}"}
    with (
        start_command("serve") as process,
        httpx.Client(
            base_url=read_announced_url(process, "Set up").join("/v1"), headers=headers
        ) as api,
    ):
        differences = []
        for path, recorded in recording["responses"].items():
            actual = api.get(path, timeout=60).raise_for_status().text
            parsed = (parse_response(path, text) for text in (recorded, actual))
            differences += find_differences(*parsed, path)
        assert not differences, "\n".join(differences)

        imported_again = api.post("/runs/import", json=recording["records"], timeout=60).json()
        assert imported_again["unchanged"] == len(recording["records"]), imported_again
        correction = {"runId": imported_again["runIds"][0], "answer": "right"}
        assert api.post("/corrections", json=correction, timeout=60).status_code == 201
