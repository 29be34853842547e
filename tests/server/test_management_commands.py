"""Django's own commands, and WSGI servers other than `kindgi serve`."""

import io
import re
import subprocess
import sys

import httpx
import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from kindgi_console.access.models import Project, User
from kindgi_console.core import jobs, jsonvalue
from kindgi_console.core.models import Job
from kindgi_console.core.search import indexing
from tests.formats.test_released_formats import FORMATS
from tests.server.processes import PIPES, wait_until
from tests.server.test_backup import read_table_rows
from tests.support.actors import assert_ok
from tests.support.dependencies import ROOT
from tests.support.runs import build_chat_record
from tests.support.server import find_free_port, run_server_process


@pytest.fixture
def run_management_command(tmp_path, environment):
    def run(*arguments):
        command = [sys.executable, ROOT / "manage.py", *arguments]
        result = subprocess.run(command, cwd=tmp_path, env=environment, **PIPES)
        assert (result.returncode, result.stderr) == (0, "")

    return run


def test_dumpdata_flush_and_loaddata_restore_every_row(
    run_command, run_management_command, environment, tmp_path
):
    def read_tables():
        tables = read_table_rows(tmp_path / ".kindgi", environment["DATABASE_URL"])
        # Django's JSON serializer keeps times to the millisecond.
        return {
            name: sorted(
                re.sub(r"(:\d\d)(?:\.000|(\.\d{3}))\d{3}", r"\1\2", str(row)) for row in rows
            )
            for name, rows in tables.items()
            # Natural keys give permissions and content types new ids.
            if name not in ("django_migrations", "django_content_type", "auth_permission")
        }

    run_command("restore", FORMATS[0] / "kindgi.backup")
    run_management_command("migrate")
    original = read_tables()
    assert original["records_correction"] and original["improve_suggestedchange"]
    natural_keys = ["--natural-primary", "--natural-foreign"]
    run_management_command("dumpdata", "--output=plain.json")
    run_management_command("dumpdata", "--output=natural.jsonl", "--format=jsonl", *natural_keys)
    for fixture in ("plain.json", "natural.jsonl"):
        run_management_command("flush", "--no-input")
        assert not read_tables()["records_correction"]
        run_management_command("loaddata", fixture)
        for name, rows in read_tables().items():
            assert rows == original[name], name


def test_loaded_runs_are_searchable(transactional_db, admin, make_run, tmp_path):
    run = make_run(messages=[{"role": "user", "content": "zebra"}])
    while indexing.index_pending_rows():
        pass
    call_command("dumpdata", output=tmp_path / "dump.json", verbosity=0)
    call_command("flush", interactive=False)
    call_command("loaddata", tmp_path / "dump.json", verbosity=0)
    assert [found["id"] for found in assert_ok(admin.get("/v1/runs", q="zebra"))["data"]] == [
        str(run.id)
    ]


def test_createsuperuser_and_changepassword_let_an_admin_sign_in(db, client, monkeypatch):
    def sign_in(password):
        client.logout()
        return client.post("/sign-in", {"email": "ann@example.com", "password": password})

    monkeypatch.setenv("DJANGO_SUPERUSER_PASSWORD", "first-password")
    options = {"interactive": False, "verbosity": 0}
    call_command("createsuperuser", email="Ann@Example.com", **options)
    assert User.objects.get().is_workspace_admin and Project.objects.get().is_default
    assert sign_in("first-password").status_code == 302
    assert client.get("/", follow=True).status_code == 200
    for email in ("ANN@example.com", ""):
        with pytest.raises(CommandError, match=r"(?i)email"):
            call_command("createsuperuser", email=email, **options)

    monkeypatch.setattr("getpass.getpass", lambda prompt: "second-password")
    call_command("changepassword", "ann@example.com", stdout=io.StringIO())
    assert sign_in("first-password").status_code != 302
    assert sign_in("second-password").status_code == 302


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["check", "--database=default"], "no issues"),
        (["showmigrations"], "[X] 0001_initial"),
        (["sqlmigrate", "access", "0001"], "CREATE TABLE"),
        (["inspectdb", "access_user"], "class AccessUser"),
    ],
)
def test_inspection_commands_work(transactional_db, arguments, expected):
    output = io.StringIO()
    call_command(*arguments, stdout=output)
    assert expected in output.getvalue()


@pytest.mark.parametrize(
    "arguments",
    [
        "django runserver --noreload 127.0.0.1:{port}",
        "granian --interface=wsgi --blocking-threads=2 --port={port} --workers-kill-timeout=1"
        " kindgi_console.wsgi:application",
    ],
    ids=["runserver", "wsgi"],
)
def test_other_servers_run_jobs(transactional_db, arguments, monkeypatch):
    monkeypatch.setenv("KINDGI_TEST_SERVER", str(connection.settings_dict["NAME"]))
    jobs.enqueue_job("test-set.work", row=1)
    port = find_free_port()
    with run_server_process(
        [sys.executable, "-m", *arguments.format(port=port).split()], port, cwd=ROOT
    ):
        assert httpx.get(f"http://127.0.0.1:{port}/sign-in").status_code == 200
        wait_until(lambda: not Job.objects.filter(kind="test-set.work").exists(), seconds=20)


def test_the_wsgi_application_reads_a_chunked_body(transactional_db, developer, monkeypatch):
    monkeypatch.setenv("KINDGI_TEST_SERVER", str(connection.settings_dict["NAME"]))
    port = find_free_port()
    arguments = ["--interface=wsgi", f"--port={port}", "--workers-kill-timeout=1"]
    command = [sys.executable, "-m", "granian", *arguments, "kindgi_console.wsgi:application"]
    body = jsonvalue.encode(build_chat_record([], "Is it refundable?", "Yes."))
    with run_server_process(command, port, cwd=ROOT):
        response = httpx.post(
            f"http://127.0.0.1:{port}/v1/runs/import",
            content=iter([body[:20], body[20:]]),
            headers={"Authorization": f"Bearer {developer.secret}"},
        )
    assert response.json()["imported"] == 1
