"""Real servers on a PostgreSQL of their own."""

import re
import threading
import zlib
from pathlib import Path

import psycopg
import pytest

from kindgi_console.client import Kindgi
from tests.improve.support_agent import (
    AGENT,
    build_scripted_model,
    build_support_record,
    build_wrong_answer,
)
from tests.reliability.installation import create_installation
from tests.server.processes import wait_until
from tests.support.cli import Cli
from tests.support.dependencies import require_dependency
from tests.support.docs import extract_examples
from tests.support.model import KEY


@pytest.fixture
def installation(http_stub):
    require_dependency(Path("/usr/lib/postgresql").is_dir(), "PostgreSQL is not installed")
    http_stub.replies = [build_scripted_model()]
    model = {"KINDGI_MODEL_URL": http_stub.url, "KINDGI_MODEL": "desk", "KINDGI_MODEL_KEY": KEY}
    with create_installation("postgresql", **model) as installation:
        with psycopg.connect(installation.postgres.url, autocommit=True) as installation.database:
            yield installation
        assert KEY not in installation.log.read_text()


def create_corrected_run(kindgi, agent=AGENT["id"]):
    run = kindgi.transport.call(
        "POST", "runs/import", build_support_record("returns", agent=AGENT | {"id": agent})
    )
    return kindgi.transport.call(
        "POST", "corrections", {"runId": run["runIds"][0], **build_wrong_answer()}
    )["id"]


def test_after_a_kill_the_corrections_are_open_and_the_docs_commands_fix_them(
    installation, http_stub, home_directory, monkeypatch
):
    server, busy, over = installation.start_server(), threading.Event(), threading.Event()
    http_stub.replies = [
        lambda request: (busy.set(), over.wait(60), b"")[-1],
        build_scripted_model(),
    ]
    with Kindgi(server.url, installation.token) as kindgi:
        case = create_corrected_run(kindgi)
        run = kindgi.improve_runs.start(AGENT["id"])
        assert busy.wait(60) and kindgi.corrections.get(case)["status"] == "being-fixed"
        server.kill()
        over.set()
        # In place of the half minute that the dead server's lease takes to lapse.
        installation.database.execute("UPDATE core_job SET due_at = now()")
        server.start()
        assert "cut off" in kindgi.improve_runs.wait(run["id"])["reason"]
        assert kindgi.corrections.get(case)["status"] == "open" and len(http_stub.requests) == 1

        cli, printed = Cli(server.url, installation.token), ""
        for line in "".join(extract_examples("improve.md", "sh")).splitlines():
            for name, group in (("CHANGE_ID", "suggested-changes"), ("SCHEDULE_ID", "schedules")):
                if name in line:
                    line = line.replace(name, cli(f"{group} list")["data"][0]["id"])
            printed += cli.run(re.sub("^kindgi ", "", line)).stdout
        assert "\n+About returns" in printed and kindgi.corrections.get(case)["status"] == "fixed"
    for name, value in cli.env.items():
        monkeypatch.setenv(name, value)
    names = {}
    exec(extract_examples("improve.md", "python")[0], names)
    assert names["agent"] == AGENT | {"version": "1.0.0-improve.1"}
    assert "30 days" in names["system_prompt"]


def test_two_servers_never_fire_a_schedule_twice(installation):
    first, _ = installation.start_server(), installation.start_server()
    sql = installation.database.execute
    with Kindgi(first.url, installation.token) as kindgi:
        for name in "abc":
            create_corrected_run(kindgi, name)
            kindgi.schedules.create(name, "0 0 29 2 *", corrections=1)
        project = kindgi.projects.get_default()["id"]
        with installation.database.transaction():
            # Both must find the schedules due, then meet at the project's lock.
            sql("SELECT pg_advisory_xact_lock(%s)", [zlib.crc32(project.encode())])
            with psycopg.connect(installation.postgres.url) as other:
                other.execute("UPDATE improve_schedule SET next_fire_at = now()")
                other.execute("UPDATE core_job SET due_at = now()")
                other.execute(
                    "INSERT INTO core_job (kind, arguments, due_at, attempts)"
                    " VALUES ('improve.schedules', '{}', now(), 0)"
                )
            waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
            wait_until(lambda: sql(waiting).fetchone()[0] >= 2)
        wait_until(lambda: len(list(kindgi.suggested_changes.list())) == 3)
        for schedule in kindgi.schedules.list():
            assert [f["outcome"] for f in kindgi.schedules.fires(schedule["id"])] == ["started"]
        assert len(list(kindgi.improve_runs.list())) == 3
    assert "failed" not in installation.log.read_text()
