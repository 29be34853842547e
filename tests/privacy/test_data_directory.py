"""After an erase, the run's text is in no file of the data directory."""

import json
import os
import signal
import sqlite3
import stat
from contextlib import closing, contextmanager

import httpx
import psycopg
import pytest
from django.db import connection

from kindgi_console.core import compaction
from kindgi_console.core.models import Job
from kindgi_console.runs.tasks import PURGE_FILES_JOB
from kindgi_console.workflows.privacy.backups import purge_backups
from tests.formats.test_released_formats import FORMATS, install_database, read_compressed
from tests.privacy.markers import MARKER, build_record, find_files
from tests.server.processes import read_announced_url, wait_until
from tests.support.actors import assert_ok

on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="SQLite's own files")
PLANT_STATEMENTS = [
    "UPDATE runs_run SET question = '{marker}', search_text = '{marker}  ' WHERE id = '{run}'",
    "UPDATE runs_runcontent SET instructions = '{marker}' WHERE run_id = '{run}'",
    "UPDATE records_correction SET why = '{marker}' WHERE run_id = '{run}'",
    # Free pages that were not overwritten.
    "CREATE TABLE deleted AS SELECT '{long_marker}' AS value FROM records_event",
    "DROP TABLE deleted",
]


def install_released_database(directory, database_url):
    """Return the id of a corrected run that contains the marker."""
    install_database(FORMATS[0], directory, database_url)
    path = directory / "kindgi.sqlite3"
    with closing(psycopg.connect(database_url) if database_url else sqlite3.connect(path)) as db:
        if not database_url:
            db.execute("PRAGMA secure_delete=OFF")
        [run_id] = db.execute('SELECT run_id FROM records_correction ORDER BY "row"').fetchone()
        for statement in PLANT_STATEMENTS:
            db.execute(statement.format(marker=MARKER, long_marker=MARKER * 999, run=run_id))
        db.commit()
    return run_id


@contextmanager
def connect_api(process):
    token = json.loads(read_compressed(FORMATS[0] / "api.json.gz"))["token"]
    url, headers = (
        read_announced_url(process, "Set up").join("/v1"),
        {"Authorization": f"Bearer {token}"},
    )
    with httpx.Client(base_url=url, headers=headers, timeout=60) as api:
        yield api


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_server_removes_the_marker_from_every_file(
    is_killed, tmp_path, environment, start_command, run_command
):
    directory = tmp_path / ".kindgi"
    old_run_id = install_released_database(directory, environment["DATABASE_URL"])
    with start_command("serve") as process, connect_api(process) as api:
        [new_run_id] = api.post("/runs/import", json=build_record()).json()["runIds"]
        [backup_path] = directory.glob("backups/*.backup")
        assert backup_path.name in find_files(directory)
        corrections = api.get("/corrections?limit=100").json()["data"]
        for run_id in (new_run_id, old_run_id):
            api.post(f"/runs/{run_id}/erase").raise_for_status()
        if is_killed:
            os.killpg(process.pid, signal.SIGKILL)
        else:
            wait_until(lambda: not find_files(directory), pause=0.25)
    if is_killed:
        with start_command("serve") as process, connect_api(process):
            wait_until(lambda: not find_files(directory), pause=0.25)
        return

    assert stat.S_IMODE(backup_path.stat().st_mode) == 0o600
    run_command("restore", backup_path, "--data-dir=restored", DATABASE_URL="")
    with (
        start_command("serve", "--data-dir=restored", DATABASE_URL="") as process,
        connect_api(process) as api,
    ):
        erased_run = api.get(f"/runs/{old_run_id}").json()
        assert erased_run["contentErasedAt"]
        restored = api.get("/corrections?limit=100").json()["data"]
        assert [each["id"] for each in restored] == [each["id"] for each in corrections]
        for before, after in zip(corrections, restored, strict=True):
            if before["runId"] != erased_run["id"] and "(erased)" not in str(after):
                assert after == before
    assert not find_files(tmp_path / "restored")


@pytest.fixture
def erased_run(transactional_db, make_run, admin):
    assert_ok(admin.post(f"/v1/runs/{make_run(build_record()).id}/erase"))


@on_sqlite
def test_the_purge_is_retried_until_a_long_read_ends(erased_run, settings, advance_clock):
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT 1 FROM runs_run").fetchall()
        advance_clock(seconds=4)
        assert find_files(settings.DATA_DIR)
        assert Job.objects.filter(kind=PURGE_FILES_JOB).exists()
    advance_clock(seconds=6)
    assert not find_files(settings.DATA_DIR)


@on_sqlite
def test_a_large_database_is_vacuumed_within_a_day(
    transactional_db, make_run, admin, settings, advance_clock, monkeypatch
):
    def count_vacuums(action):
        statements = []
        connection.ensure_connection()
        connection.connection.set_trace_callback(statements.append)
        action()
        return statements.count("VACUUM")

    assert compaction.purge_database_files(defer_if_large=False)
    run = make_run(build_record(input=MARKER * 9999))
    assert_ok(admin.post(f"/v1/runs/{run.id}/erase"))
    monkeypatch.setattr(compaction, "MAX_ONLINE_VACUUM_BYTES", 0)
    assert count_vacuums(lambda: advance_clock(seconds=4)) == 0
    assert not find_files(settings.DATA_DIR)
    assert count_vacuums(lambda: advance_clock(days=1)) == 1
    assert count_vacuums(compaction.vacuum_if_pending) == 0


@on_sqlite
def test_retention_purges_the_files_within_a_day(
    transactional_db, project, make_run, settings, advance_clock
):
    make_run(build_record(tool_name="find", metadata=None), agent={"id": "a"})
    project.run_retention_days = 30
    project.save()
    advance_clock(minutes=1)
    assert find_files(settings.DATA_DIR)
    advance_clock(days=1)
    assert not find_files(settings.DATA_DIR)


def test_corrupt_and_partial_backups_are_deleted(erased_run, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    (tmp_path / "backups").mkdir()
    for name in ("before-a.backup", ".before-b.backup.x1y2", "manual.txt"):
        (tmp_path / "backups" / name).write_text(MARKER)
        os.utime(tmp_path / "backups" / name, (0, 0))
    purge_backups()
    assert find_files(tmp_path) == {"manual.txt"}
