"""Running behind PgBouncer in transaction mode, and the errors for a misconfigured database."""

import os
import shutil
import signal
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import psycopg
import pytest

from tests.server.processes import (
    create_temporary_database,
    is_listening,
    read_announced_url,
    read_error_output,
    wait_until,
)
from tests.server.test_backup import add_corrected_run, connect_api, read_table_rows
from tests.support.dependencies import require_dependency
from tests.support.runs import AGENT
from tests.support.server import find_free_port

pytestmark = pytest.mark.skipif(
    not os.environ.get("DATABASE_URL", "").startswith("postgres"), reason="needs PostgreSQL"
)


@pytest.fixture
def get_pooled_url(tmp_path, environment):
    """Start PgBouncer. The function converts a database's URL to its URL through the pooler."""
    program = require_dependency(
        shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin"), "no pgbouncer"
    )
    direct, port = httpx.URL(environment["DATABASE_URL"]), find_free_port()
    password = f"password={direct.password}" if direct.password else ""
    lines = [
        "[databases]",
        f"* = host={direct.host} port={direct.port or 5432} user={direct.username} {password}",
        "[pgbouncer]",
        "listen_addr = 127.0.0.1",
        f"listen_port = {port}",
        "unix_socket_dir =",
        "auth_type = any",
        "pool_mode = transaction",
        "default_pool_size = 2",
        # Consecutive transactions of one client get different server connections.
        "server_round_robin = 1",
        # PgBouncer refuses to run as root.
        "user = nobody" if os.geteuid() == 0 else "",
    ]
    (tmp_path / "pgbouncer.ini").write_text("\n".join(lines) + "\n")
    with subprocess.Popen([program, "--quiet", tmp_path / "pgbouncer.ini"]) as process:
        try:
            wait_until(lambda: process.poll() is not None or is_listening(port))
            assert process.poll() is None, "pgbouncer did not start"
            yield (
                lambda url: (
                    f"{httpx.URL(url).copy_with(host='127.0.0.1', port=port)}?pgbouncer=true"
                )
            )
        finally:
            process.terminate()


def execute_sql(url, statement):
    with psycopg.connect(url, autocommit=True) as database:
        cursor = database.execute(statement)
        return cursor.fetchall() if cursor.description else None


def test_the_console_works_behind_pgbouncer(
    start_command, run_command, environment, get_pooled_url, tmp_path
):
    direct_url = environment["DATABASE_URL"]
    pooled = {"DATABASE_URL": get_pooled_url(direct_url)}
    with (
        start_command("dev", "--no-open", **pooled) as first,
        start_command("serve", **pooled) as second,
    ):
        read_announced_url(second, "Set up")
        with connect_api(first, tmp_path) as api, ThreadPoolExecutor(4) as pool:

            def correct_and_export(index):
                correction = add_corrected_run(api, f"zebra{index}")
                options = {"agentId": AGENT["id"], "format": "jsonl", "withRuns": "true"}
                export = api.get("/corrections/export", params=options).raise_for_status()
                assert correction["id"] in export.text

            # More often than psycopg's threshold for preparing a statement.
            list(pool.map(correct_and_export, range(16)))
            assert len(api.get("/runs", params={"q": "zebra"}).json()["data"]) == 16
            # This reads the sessions with QuerySet.iterator().
            user = (
                api.post("/identity/users", json={"displayName": "Ann"}).raise_for_status().json()
            )
            api.post(f"/identity/users/{user['userId']}/unregister", json={}).raise_for_status()
        os.killpg(first.pid, signal.SIGKILL)
    locks = """SELECT 1 FROM pg_locks JOIN pg_database ON database = pg_database.oid
        WHERE locktype = 'advisory' AND datname = current_database()"""
    wait_until(lambda: not execute_sql(direct_url, locks), seconds=10)
    with start_command("serve", **pooled) as restarted:
        read_announced_url(restarted, "Set up")

    run_command("backup", "pooled.backup", **pooled)
    with create_temporary_database(direct_url) as copy_url:
        run_command("restore", "pooled.backup", DATABASE_URL=get_pooled_url(copy_url))
        assert read_table_rows(tmp_path, copy_url) == read_table_rows(tmp_path, direct_url)


@pytest.fixture
def role_url(environment):
    """The URL of the test's database for a new role with no privileges."""
    url, role = environment["DATABASE_URL"], f"role_{uuid.uuid4().hex}"
    execute_sql(url, f"CREATE ROLE {role} LOGIN PASSWORD 'secret'")
    yield str(httpx.URL(url).copy_with(username=role, password="secret"))
    execute_sql(url, f"DROP OWNED BY {role} CASCADE; DROP ROLE {role}")


@pytest.mark.parametrize("is_extension_elsewhere", [False, True])
def test_running_each_suggested_fix_lets_the_server_start(
    start_command, environment, role_url, is_extension_elsewhere
):
    admin_url = environment["DATABASE_URL"]
    if is_extension_elsewhere:
        execute_sql(
            admin_url, "CREATE SCHEMA extensions; CREATE EXTENSION pg_trgm SCHEMA extensions"
        )
    for problem in ("can't create tables", "pg_trgm"):
        with start_command("serve", DATABASE_URL=role_url) as process:
            [line] = read_error_output(process).splitlines()
        assert problem in line
        execute_sql(admin_url, line.rpartition(": ")[2])
    with start_command("serve", DATABASE_URL=role_url) as process:
        read_announced_url(process, "Set up")


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("{url}?connection_limit=1", '"connection_limit". Remove that option from DATABASE_URL'),
        ("{url}_missing", "does not exist. Check DATABASE_URL"),
        ("{url}?options=-c%20default_transaction_read_only%3Don", "primary server"),
        ("postgres://kindgi@127.0.0.1:port/kindgi", "DATABASE_URL must be"),
        ("postgres://kindgi@127.0.0.1", "DATABASE_URL must be"),
    ],
)
def test_a_bad_database_url_is_one_line(start_command, environment, url, expected):
    with start_command(
        "serve", DATABASE_URL=url.format(url=environment["DATABASE_URL"])
    ) as process:
        [line] = read_error_output(process).splitlines()
    assert expected in line
