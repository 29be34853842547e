"""Kindgi's own SDK raises the class that its users catch."""

import uuid
from datetime import timedelta

import pytest
from kindgi.client import AuthError, ConflictError, InvalidRequestError, Kindgi, NotFoundError

from kindgi_console.core import clock
from tests.support.actors import Actor


@pytest.fixture
def sdk(server, admin):
    with Kindgi(server, token=admin.secret) as client:
        yield client


def test_an_unknown_or_expired_token(server, admin):
    expired = Actor(admin.user, expires_at=clock.now() - timedelta(seconds=1))
    for token, reason in [("nonsense", "unauthenticated"), (expired.secret, "token-expired")]:
        with Kindgi(server, token=token) as sdk, pytest.raises(AuthError) as raised:
            sdk.identity.whoami()
        assert raised.value.reason == reason
        assert raised.value.request_id.startswith("req-")


def test_something_missing_is_named(sdk):
    for kind, things in [("run", sdk.runs), ("agent", sdk.agents), ("token", sdk.tokens)]:
        with pytest.raises(NotFoundError) as raised:
            things.get(str(uuid.uuid4()))
        assert raised.value.kind == kind


def test_a_route_that_only_kindgi_has_is_not_found(sdk):
    with pytest.raises(NotFoundError):
        sdk.guardrails.list()


def test_a_bad_cursor_is_an_invalid_request(sdk):
    with pytest.raises(InvalidRequestError, match="cursor"):
        sdk.runs.list(cursor="junk")


def test_a_key_replays_and_conflicts(sdk):
    first = sdk.projects.create(name="Desk", slug="desk", idempotency_key="k")
    assert sdk.projects.create(name="Desk", slug="desk", idempotency_key="k") == first
    with pytest.raises(ConflictError) as raised:
        sdk.projects.create(name="Bay", slug="bay", idempotency_key="k")
    assert raised.value.server_code == "idempotency-key-body-mismatch"
