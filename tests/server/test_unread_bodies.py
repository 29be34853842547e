"""A request that is refused before its body is read, on a real connection."""

import socket
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.server.processes import read_announced_url

MIB = 2**20


@pytest.fixture
def connection(server):
    with closing(HTTPConnection(server.removeprefix("http://"), timeout=60)) as opened:
        yield opened


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(
    ("path", "signed", "status"),
    [("/v1/runs/import", False, 401), ("/v1/corrections", True, 413), ("/people", False, 403)],
)
def test_the_refusal_arrives_and_the_connection_stays(
    connection, admin, path, signed, status, chunked
):
    """The body is more than the sockets hold, so it can only be sent if the server reads it."""
    body = bytes(30 * MIB)
    headers = {"Authorization": f"Bearer {admin.secret if signed else 'revoked'}"}
    headers["Content-Type"] = "application/json"
    connection.request("POST", path, iter([body]) if chunked else body, headers)
    error_response, first = connection.getresponse(), connection.sock
    assert error_response.status == status and error_response.read()
    connection.request("GET", "/health")
    assert connection.getresponse().status == 200
    assert connection.sock is first


def test_a_body_far_past_every_limit_is_not_waited_for(connection):
    connection.request("POST", "/v1/runs/import", headers={"Content-Length": str(1024 * MIB)})
    with connection.getresponse() as error_response:
        assert (error_response.status, error_response.headers["Connection"]) == (401, "close")


def test_a_refused_sender_that_gives_up_is_no_error(start_command):
    with start_command("dev", "--no-open") as process:
        port = read_announced_url(process, "Sign in").port
        with socket.create_connection(("127.0.0.1", port), timeout=60) as sender:
            sender.sendall(b"POST /v1/traces HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n{")
            sender.shutdown(socket.SHUT_WR)
            assert sender.recv(12) == b"HTTP/1.1 400"
        process.terminate()
        assert "Traceback" not in process.communicate(timeout=30)[1]
