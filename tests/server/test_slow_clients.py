"""Slow senders, slow readers and overload, over real connections."""

import select
import socket
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from http.client import HTTPResponse, IncompleteRead

import httpx
import pytest

from corrections.records.models import Correction
from kindgi_console.access.models import AuditEvent
from kindgi_console.client import Kindgi
from kindgi_console.core import jsonvalue
from kindgi_console.core.transactions import run_write_transaction
from kindgi_console.runs.models import Run
from kindgi_console.server.gateway.application import MAX_QUEUED_IMPORTS
from kindgi_console.server.gateway.request_bodies import MAX_ANONYMOUS_READERS, MAX_MEMORY_BYTES
from tests.server.processes import post_form, read_announced_url, wait_until
from tests.support.actors import assert_ok
from tests.support.corrections_in_bulk import duplicate_correction
from tests.support.runs import AGENT, build_chat_record
from tests.support.server import run_test_server

MIB = 2**20


@pytest.fixture
def send_request():
    """Open a connection, send a request's head and `body`, and leave the connection open."""
    with ExitStack() as connections:

        def send(url, request_line, *headers, token="none", body=b""):
            connection = connections.enter_context(socket.socket())
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
            connection.settimeout(30)
            connection.connect(("127.0.0.1", httpx.URL(url).port))
            lines = [f"{request_line} HTTP/1.1", "Host: localhost", *headers]
            lines.append(f"Authorization: Bearer {token}")
            connection.sendall("\r\n".join([*lines, "", ""]).encode() + body)
            return connection

        yield send


def read_response(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return response.status, response.headers, response.read()


def assert_responsive(url, actor):
    headers = {"Authorization": f"Bearer {actor.secret}"}
    with httpx.Client(base_url=url, headers=headers, timeout=20, verify=False) as client:
        assert client.get("/sign-in").status_code == 200
        assert client.get("/v1/runs").status_code == 200
        assert client.post("/v1/corrections", json={}).status_code == 400


def test_stalled_uploads_do_not_block_kindgi_serve(start_command, send_request):
    with start_command("serve", KINDGI_CLIENT_TIMEOUT="2", KINDGI_LOG="errors") as process:
        url = read_announced_url(process, "Set up")
        senders = [
            send_request(url, "POST /sign-in", "Content-Length: 1000", body=b"a") for _ in range(20)
        ]
        assert httpx.get(url.join("/health"), timeout=20).status_code == 200
        for sender in senders:
            status, headers, body = read_response(sender)
            assert (status, headers["Connection"]) == (408, "close")
            assert b"arrived too slowly" in body


@pytest.mark.parametrize("path", ["/v1/runs/import", "/v1/traces", "/v1/corrections", "/missing"])
def test_stalled_uploads_hold_no_thread(server, admin, send_request, path):
    for token in ("none", admin.secret):
        for framing in (
            "Content-Length: 99",
            "Content-Length: 999999",
            "Transfer-Encoding: chunked",
        ):
            for _ in range(10):
                send_request(server, f"POST {path}", framing, token=token, body=b"1")
    assert_responsive(server, admin)
    headers = {"Authorization": f"Bearer {admin.secret}"}
    record = build_chat_record(answer="a" * MAX_MEMORY_BYTES)
    assert httpx.post(f"{server}/v1/runs/import", json=record, headers=headers).json()["imported"]


def test_oldest_anonymous_sender_is_evicted_at_the_limit(server, admin, send_request):
    oldest = send_request(server, "POST /v1/traces", "Content-Length: 99")
    assert_responsive(server, admin)
    for _ in range(MAX_ANONYMOUS_READERS):
        send_request(server, "POST /v1/traces", "Content-Length: 99")
    status, headers, _ = read_response(oldest)
    assert (status, headers["Retry-After"]) == (503, "2")
    assert_responsive(server, admin)


def test_trickling_sender_times_out(transactional_db, admin, send_request):
    with run_test_server(KINDGI_CLIENT_TIMEOUT="0.5") as url:
        framing = "Content-Length: 999999"
        sender = send_request(url, "POST /v1/runs/import", framing, token=admin.secret)

        def send_byte_until_response():
            return select.select([sender], [], [], 0.05)[0] or not sender.send(b" ")

        wait_until(send_byte_until_response, seconds=20, pause=0)
        assert sender.recv(12) == b"HTTP/1.1 408"


def test_truncated_upload_imports_nothing(server, admin, send_request):
    line = jsonvalue.encode(build_chat_record()) + b"\n"
    for framing, body in [
        ("Content-Length: 9999", line),
        ("Transfer-Encoding: chunked", b"%x\r\n%b\r\n" % (len(line), line)),
    ]:
        sender = send_request(
            server, "POST /v1/runs/import", framing, token=admin.secret, body=body
        )
        sender.shutdown(socket.SHUT_WR)
        assert read_response(sender)[0] == 400
    assert not Run.objects.exists()


def test_path_query_and_headers_reach_django_intact(server, admin, make_run, send_request):
    make_run(agent={"id": "caf\u00e9 100%25", "version": "1"})
    request_line = "GET /v1/agents/caf%C3%A9%20100%2525?unused=\u00e9"
    headers = ["User-Agent: caf\u00e9", "X_Request_Id: spoofed", "X-Request-Id: mine"]
    status, headers, body = read_response(
        send_request(server, request_line, *headers, token=admin.secret)
    )
    assert (status, headers["X-Request-Id"]) == (200, "mine")
    assert "caf\u00e9 100%25" in body.decode()


@pytest.fixture
def large_export(admin, make_run):
    """The request line of an export that is far larger than the socket buffers."""
    body = {"runId": str(make_run().id), "answer": "wrong", "why": "w" * 4000}
    assert_ok(admin.post("/v1/corrections", body), 201)
    duplicate_correction(Correction.objects.get(), 3000)
    return f"GET /v1/corrections/export?agentId={AGENT['id']}&format=jsonl"


def count_exports(kind):
    return AuditEvent.objects.filter(kind=kind).count()


def test_stalled_readers_hold_no_thread(server, admin, large_export, send_request):
    readers = [send_request(server, large_export, token=admin.secret) for _ in range(10)]
    wait_until(lambda: count_exports("corrections-export-started") == 10, seconds=20)
    assert_responsive(server, admin)
    assert read_response(readers.pop())[2].count(b"\n") == 3001
    for reader in readers:
        reader.close()
    wait_until(lambda: count_exports("corrections-exported") == 10)


def test_stalled_reader_times_out(transactional_db, admin, large_export, send_request):
    with run_test_server(KINDGI_CLIENT_TIMEOUT="0.05") as url:
        reader = send_request(url, large_export, token=admin.secret)
        wait_until(lambda: count_exports("corrections-exported"), seconds=20)
        with pytest.raises((IncompleteRead, ConnectionResetError)):
            read_response(reader)


def test_excess_imports_get_503_and_pages_are_served(server, admin, project):
    def import_run(index):
        record = build_chat_record(id=f"run-{index}", answer="a" * MAX_MEMORY_BYTES)
        headers = {"Authorization": f"Bearer {admin.secret}"}
        url = f"{server}/v1/runs/import"
        return httpx.post(url, json=record, headers=headers, timeout=60, verify=False)

    import_count = MAX_QUEUED_IMPORTS + 2
    with ThreadPoolExecutor(import_count) as pool:
        # While the test holds this lock, no import can finish.
        with run_write_transaction(project.id):
            imports = [pool.submit(import_run, index) for index in range(import_count)]
            rejected = next(as_completed(imports, timeout=20)).result()
            assert_responsive(server, admin)
        assert (rejected.status_code, rejected.headers["Retry-After"]) == (503, "2")
        assert rejected.json()["error"]["code"] == "server-busy"
    assert Run.objects.count() == import_count - 1


def test_disk_quota_rejects_one_sender_and_is_released(transactional_db, admin, app, send_request):
    record = build_chat_record(answer="a" * MAX_MEMORY_BYTES)
    with run_test_server(KINDGI_MAX_INTAKE_MIB="1") as url:

        def import_as_actor(actor):
            headers = {"Authorization": f"Bearer {actor.secret}"}
            return httpx.post(f"{url}/v1/runs/import", json=record, headers=headers).status_code

        # The quota is 4 bodies of 65 MiB, and each upload counts as at least 1 MiB.
        senders = [
            send_request(url, "POST /v1/traces", f"Content-Length: {MIB}", token=app.secret)
            for _ in range(4 * 65)
        ]
        assert import_as_actor(admin) == 200
        assert import_as_actor(app) == 503
        for sender in senders:
            sender.close()
        with Kindgi(url, app.secret) as kindgi:
            assert (
                kindgi.transport.call("POST", "runs/import", record | {"id": "last"})["imported"]
                == 1
            )


def test_large_form_upload_needs_a_session(server, admin, project):
    path = f"/projects/{project.id}/runs"
    files = {"file": jsonvalue.encode(build_chat_record(answer="a" * MAX_MEMORY_BYTES))}
    with httpx.Client(base_url=server, timeout=60) as browser:
        browser.get("/sign-in")
        signed_out = post_form(browser, path, files)
        assert signed_out.status_code == 403 and "You are signed out" in signed_out.text
        browser.cookies["kindgi_session"] = admin.web.cookies["kindgi_session"].value
        assert post_form(browser, path, files).status_code == 200
    assert Run.objects.count() == 1
