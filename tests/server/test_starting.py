"""`kindgi dev` and `kindgi serve`, as real processes in an empty directory."""

import json
import os
import re
import signal
import socket
import stat
from contextlib import ExitStack

import httpx
import psycopg
import pytest

from kindgi_console.server.configuration import ENVIRONMENT_VARIABLES
from kindgi_console.server.main import DEV_SHUTDOWN_TIMEOUT_SECONDS
from tests.server.processes import is_listening, read_announced_url, read_error_output
from tests.support.dependencies import ROOT
from tests.support.server import find_free_port


def test_dev_signs_in_once_and_keeps_its_token_across_restarts(start_command, tmp_path):
    file = tmp_path / ".kindgirc.json"
    file.write_text('{"apiUrl": "http://127.0.0.1:1", "token": "from another install"}')
    with start_command("dev", "--no-open") as process, httpx.Client() as browser:
        link, first = read_announced_url(process, "Sign in"), json.loads(file.read_text())
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert browser.get(link).headers["location"] == "/"
        assert browser.get(link.join("/people")).status_code == 200
        assert httpx.get(link).status_code == 410
        bearer = {"Authorization": f"Bearer {first['token']}"}
        assert httpx.get(f"{first['apiUrl']}/v1/projects/default", headers=bearer).json()[
            "isDefault"
        ]
        # Ctrl+C goes to the whole process group, here with a browser's connection still open.
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate(timeout=DEV_SHUTDOWN_TIMEOUT_SECONDS - 0.5) == ("", "")
        assert process.returncode == 0
    with start_command("dev", "--no-open", port=link.port) as process:
        assert read_announced_url(process, "Sign in") != link
        assert json.loads(file.read_text()) == first
        process.send_signal(signal.SIGHUP)  # A closed terminal ends the supervisor at once.
        process.communicate(timeout=30)  # The pipes close when the worker has gone too.
    assert not is_listening(link.port)


def test_the_demo_is_there_when_the_link_is_printed(start_command, tmp_path):
    with start_command("dev", "--demo", "--no-open") as process:
        link = read_announced_url(process, "Sign in")
        token = json.loads((tmp_path / ".kindgirc.json").read_text())["token"]
        runs = httpx.get(link.join("/v1/runs"), headers={"Authorization": f"Bearer {token}"})
        assert runs.json()["data"]
        assert httpx.get(link).is_redirect
        process.terminate()
        assert process.communicate(timeout=30) == ("", "")
        assert process.returncode == 0


@pytest.mark.parametrize("public", ["https://kindgi.example.com", "http://kindgi.example.com:8080"])
def test_serve_is_set_up_under_its_public_address(start_command, tmp_path, public):
    """The requests are those that a proxy, or a browser on the network, would send."""
    port, name, secure = find_free_port(), public.partition("//")[2], public.startswith("https")
    server = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"Host": name})
    with start_command("serve", port=port, KINDGI_PUBLIC_URL=public) as process, server:
        link = read_announced_url(process, "Set up")
        assert str(link).startswith(f"{public}/invite/")
        cookie = server.get(link.path).headers["set-cookie"]
        assert ("Secure" in cookie) == secure
        csrf = re.search("kindgi_csrf=([^;]+)", cookie)[1]
        form = {"displayName": "Admin", "primaryEmail": "admin@example.com"}
        form |= {"password": "a long pass phrase", "csrfmiddlewaretoken": csrf}

        def send_request(**headers):
            return server.post(
                link.path, data=form, headers={"Cookie": f"kindgi_csrf={csrf}", **headers}
            )

        assert "KINDGI_PUBLIC_URL" in send_request(Origin="https://other.example.com").text
        assert "KINDGI_PUBLIC_URL" in send_request(Host="other.example.com").text
        assert ("KINDGI_PUBLIC_URL" in send_request(Cookie="").text) == secure
        assert server.get("/health", headers={"Host": "other.example.com"}).status_code == 200
        assert send_request(Origin=public).headers["location"] == "/"
        process.terminate()
        assert ("is not https" in process.communicate(timeout=30)[1]) != secure
    assert not (tmp_path / ".kindgirc.json").exists()
    if secure:
        with start_command("serve", KINDGI_PUBLIC_URL=public) as process:
            assert read_announced_url(process, "Ready") == public


def test_servers_that_start_together_on_postgresql_make_one_workspace(start_command, environment):
    if not environment["DATABASE_URL"]:
        pytest.skip("several servers need PostgreSQL (set DATABASE_URL)")
    with ExitStack() as stack:
        for process in [stack.enter_context(start_command("serve")) for _ in range(2)]:
            assert httpx.get(read_announced_url(process, "Set up")).status_code == 200
    with psycopg.connect(environment["DATABASE_URL"]) as database:
        for table in "access_workspace", "access_user", "access_project":
            assert database.execute(f"SELECT count(*) FROM {table}").fetchone() == (1,)


def test_a_port_in_use_is_named(start_command):
    # granian's own socket allows sharing, so this is what a second `kindgi dev` meets.
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        port = taken.getsockname()[1]
        with start_command("dev", "--no-open", port=port) as process:
            assert f"Port {port} is in use" in read_error_output(process)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("KINDGI_PUBLIC_URL", "kindgi.example.com"),
        ("KINDGI_PROXY_COUNT", "one"),
        ("KINDGI_PUBLIC_URL", "https://kindgi.example.com:port"),
        ("KINDGI_LOG", "verbose"),
        ("DATABASE_URL", "db"),
    ],
)
def test_a_bad_setting_is_named(start_command, name, value):
    with start_command("serve", **{name: value}) as process:
        assert name in read_error_output(process)


def test_a_misspelt_setting_is_named_with_the_right_one(start_command):
    with start_command(
        "serve", KINDGI_API_URL="http://127.0.0.1:1", KINDGI_PUBLIK_URL="secret"
    ) as process:
        stderr = read_error_output(process)
    assert stderr == "Error: KINDGI_PUBLIK_URL is not a setting. Did you mean KINDGI_PUBLIC_URL?\n"


def test_a_database_that_does_not_answer_is_named(start_command):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgres://kindgi:hidden@127.0.0.1:{closed.getsockname()[1]}/kindgi"
        with start_command("serve", DATABASE_URL=url) as process:
            stderr = read_error_output(process)
    assert "The database can't be used" in stderr
    assert "hidden" not in stderr


def test_dev_leaves_another_servers_token_alone(start_command, tmp_path):
    file, text = tmp_path / ".kindgirc.json", '{"apiUrl": "https://example.com", "token": "mine"}'
    file.write_text(text)
    with start_command("dev", "--no-open") as process:
        assert "https://example.com" in read_error_output(process)
    assert file.read_text() == text


def test_every_setting_is_documented():
    sources = [ROOT / "kindgi_console", ROOT / "corrections", ROOT / "queue"]
    code = "".join(path.read_text() for directory in sources for path in directory.rglob("*.py"))
    used = set(re.findall(r"""["'](KINDGI_[A-Z_]+|DATABASE_URL)["']""", code))
    table = re.findall(r"^\| `([A-Z_]+)` \|", (ROOT / "docs/running.md").read_text(), re.MULTILINE)
    assert "KINDGI_PUBLIC_URL" in used
    assert set(table) == used == set(ENVIRONMENT_VARIABLES)
