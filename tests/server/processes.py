"""The `kindgi` command and nginx as real processes, for these tests and tests/reliability."""

import os
import shutil
import socket
import ssl
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import httpx
import psycopg

from tests.support.dependencies import ROOT, require_dependency
from tests.support.server import find_free_port

KINDGI = os.environ.get("INSTALLED_KINDGI") or str(Path(sys.executable).with_name("kindgi"))
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def read_announced_url(process, word):
    line = process.stdout.readline()
    assert line.startswith(f"{word}: "), line or process.stderr.read()
    return httpx.URL(line.split()[-1])


def read_error_output(process):
    stdout, stderr = process.communicate(timeout=60)
    assert (process.returncode, stdout) == (1, "")
    assert "Traceback" not in stderr
    return stderr


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, seconds=60, pause=0.05):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"waited {seconds} s for {condition}"
        time.sleep(pause)


def build_clean_environment():
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("KINDGI_", "DJANGO_"))
    }
    return env | {"DATABASE_URL": ""}


@contextmanager
def create_temporary_database(url):
    """The address of an empty database beside this one; for SQLite, ""."""
    if not url.startswith("postgres"):
        yield ""
        return
    name = f"kindgi_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as database:
        database.execute(f"CREATE DATABASE {name}")
        try:
            yield str(httpx.URL(url).copy_with(path=f"/{name}"))
        finally:
            database.execute(f"DROP DATABASE {name} WITH (FORCE)")


def post_form(browser, path, files=None, **fields):
    csrf = browser.cookies["kindgi_csrf"]
    origin = {"Origin": str(browser.base_url).rstrip("/")}
    return browser.post(
        path, data={"csrfmiddlewaretoken": csrf, **fields}, files=files, headers=origin
    )


@contextmanager
def run_nginx(directory, port, upstream_ports):
    """deploy/nginx.conf as https://localhost:`port`. Gives a TLS context that trusts it."""
    program = require_dependency(
        shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin"), "no nginx"
    )
    openssl_command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1"
    )
    openssl_command += " -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    openssl_command += " -keyout privkey.pem -out fullchain.pem"
    subprocess.run(openssl_command.split(), cwd=directory, check=True, capture_output=True)
    site = (ROOT / "deploy/nginx.conf").read_text()
    upstream = "server 127.0.0.1:4000 max_fails=0;"
    for given, ours in {
        upstream: "".join(upstream.replace("4000", str(each)) for each in upstream_ports),
        "listen 80": f"listen 127.0.0.1:{find_free_port()}",
        "listen 443": f"listen 127.0.0.1:{port}",
        "kindgi.example.com": "localhost",
        "/etc/ssl/kindgi": str(directory),
        "/var/log/nginx": str(directory),
    }.items():
        assert given in site
        site = site.replace(given, ours)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temp_paths = "".join(f"{kind}_temp_path {directory}/{kind};" for kind in kinds)
    main = (
        f"daemon off; master_process off; pid {directory}/pid; error_log stderr crit; events {{}}"
    )
    (directory / "nginx.conf").write_text(f"{main} http {{ access_log off; {temp_paths}\n{site} }}")
    with subprocess.Popen([program, "-e", "stderr", "-c", directory / "nginx.conf"]) as process:
        try:
            wait_until(lambda: process.poll() is not None or is_listening(port))
            assert process.poll() is None, "nginx did not start"
            yield ssl.create_default_context(cafile=directory / "fullchain.pem")
        finally:
            process.terminate()
