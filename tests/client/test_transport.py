from datetime import date

import pytest

from kindgi_console import client
from kindgi_console.client import Kindgi, NetworkError, transport
from tests.support.http_stub import build_error_response, build_response
from tests.support.server import find_free_port


@pytest.fixture
def kindgi(http_stub):
    with Kindgi(http_stub.url, "secret") as kindgi:
        yield kindgi


@pytest.fixture
def sleep_durations(monkeypatch):
    waits = []
    monkeypatch.setattr(transport.time, "sleep", waits.append)
    return waits


def test_a_write_is_retried_with_one_idempotency_key(kindgi, http_stub, sleep_durations):
    http_stub.replies = [
        build_error_response(429, "rate-limited", Retry_After=2),
        build_response(b"<html>Starting</html>", 503),
        build_response({"id": "saved"}),
    ]
    assert kindgi.corrections.create("run", answer="right") == {"id": "saved"}
    kindgi.corrections.create("run", answer="right")
    *tries, next_write = [request.headers["Idempotency-Key"] for request in http_stub.requests]
    assert len(tries) == 3 and len(set(tries)) == 1 and next_write != tries[0]
    assert len({request.body for request in http_stub.requests}) == 1
    assert sleep_durations[0] == 2


@pytest.mark.parametrize(
    ("status", "kind", "tag", "tries"),
    [
        (400, client.InvalidRequestError, "invalid-request", 1),
        (401, client.AuthError, "auth", 1),
        (403, client.AuthError, "auth", 1),
        (404, client.NotFoundError, "not-found", 1),
        (409, client.ConflictError, "the-code", 1),
        (410, client.KindgiError, "the-code", 1),
        (429, client.RateLimitedError, "the-code", 5),
        (500, client.ServerError, "the-code", 1),
        (503, client.ServerError, "the-code", 5),
    ],
)
def test_a_refusal_is_a_typed_error(kindgi, http_stub, sleep_durations, status, kind, tag, tries):
    http_stub.replies = [build_error_response(status, "the-code", Retry_After=86400)]
    with pytest.raises(kind, match="Refused") as raised:
        kindgi.runs.get("run")
    assert (raised.value.status, raised.value.code, raised.value.tag) == (status, "the-code", tag)
    assert len(http_stub.requests) == tries
    assert all(wait <= 30 for wait in sleep_durations)


@pytest.mark.parametrize(
    ("reply", "says"),
    [
        (build_response(b"<html>Welcome</html>"), "not as the API does"),
        (build_response(b"<html>Bad gateway</html>", 502), "502"),
        (build_response({"error": "nope"}, 404), "not as the API does"),
        (build_response(b"", 308, Location="/moved"), "pointing to /moved"),
        (build_response(b'{"id"', Content_Length=99), "No whole answer"),
    ],
)
def test_an_answer_that_is_not_the_apis_is_a_network_error(kindgi, http_stub, reply, says):
    http_stub.replies = [reply]
    with pytest.raises(NetworkError, match=says):
        kindgi.runs.get("run")
    assert len(http_stub.requests) == 1


def test_a_server_that_is_down_is_named():
    url = f"http://127.0.0.1:{find_free_port()}"
    with Kindgi(url, "secret") as kindgi, pytest.raises(NetworkError, match=f"reach {url}"):
        kindgi.runs.list()


def test_a_proxy_is_not_used_for_this_machine(http_stub, monkeypatch):
    monkeypatch.setenv("http_proxy", http_stub.url)
    with Kindgi(http_stub.url, "secret") as kindgi:
        kindgi.runs.get("run")
    assert http_stub.requests[0].path == "/v1/runs/run"  # A proxy would get the whole URL.


@pytest.mark.parametrize(
    ("given", "sent"), [("../tokens", "..%2Ftokens"), ("..", "%2E%2E"), ("a?b#c", "a%3Fb%23c")]
)
def test_an_id_cannot_name_another_route(kindgi, http_stub, given, sent):
    kindgi.runs.get(given)
    assert http_stub.requests[0].path == f"/v1/runs/{sent}"


def test_later_pages_keep_the_filters_and_are_fetched_only_when_reached(kindgi, http_stub):
    http_stub.replies = [
        build_response({"data": [1, 2], "hasMore": True, "nextCursor": "next"}),
        build_response({"data": [3], "hasMore": False}),
    ]
    found = kindgi.corrections.list(status=["open", "fixed"], since=date(2026, 10, 1), from_="all")
    assert (found.data, found.has_more, len(http_stub.requests)) == ([1, 2], True, 1)
    assert list(found) == [1, 2, 3]
    assert http_stub.requests[1].path == (
        "/v1/corrections?status=open&status=fixed&since=2026-10-01&from=all&cursor=next"
    )


def test_a_misspelt_filter_is_refused(kindgi):
    with pytest.raises(TypeError, match="agent"):
        kindgi.corrections.list(agent="acme.refunds")


def test_busy_responses_do_not_use_up_retries(kindgi, http_stub, sleep_durations):
    http_stub.replies = [build_error_response(503, "server-busy", Retry_After=2)] * 20 + [
        build_response({"id": "run"})
    ]
    assert kindgi.runs.get("run") == {"id": "run"}
    assert sleep_durations == [2] * 20


def test_busy_responses_raise_after_the_busy_timeout(
    kindgi, http_stub, sleep_durations, monkeypatch
):
    monkeypatch.setattr(transport, "BUSY_TIMEOUT", -1)
    http_stub.replies = [build_error_response(503, "server-busy", Retry_After=2)]
    with pytest.raises(client.ServerError):
        kindgi.runs.get("run")
    assert len(http_stub.requests) == 5
