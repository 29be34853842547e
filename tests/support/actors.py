"""A workspace with a project, and users and services that call it through Django's client."""

import secrets
import uuid
from functools import cached_property

import pytest
from django.test import Client

from kindgi_console.access.authentication import hash_secret
from kindgi_console.access.caller import Caller
from kindgi_console.access.models import Membership, Project, Token, User, Workspace
from kindgi_console.core import jsonvalue

TENANT_ID = uuid.UUID("00000000-0000-4000-8000-000000000001")


class Actor:
    """`get`, `post`, `patch`, `put` and `delete` call the API; `web` is a signed-in browser."""

    def __init__(self, user=None, **token_fields):
        self.user, self.secret = user, secrets.token_urlsafe()
        self.token = Token.objects.create(
            digest=hash_secret(self.secret), user=user, **token_fields
        )

    @property
    def caller(self):
        return Caller(self.user, self.token)

    @cached_property
    def web(self):
        client = Client()
        client.force_login(self.user, "django.contrib.auth.backends.ModelBackend")
        return client

    def call(self, method, path, body=None, headers=None, **query):
        data = (
            body
            if isinstance(body, bytes | str)
            else b""
            if body is None
            else jsonvalue.encode(body)
        )
        headers = {"Authorization": f"Bearer {self.secret}", **(headers or {})}
        return Client().generic(
            method, path, data, "application/json", headers=headers, query_params=query or None
        )

    def get(self, path, **query):
        return self.call("GET", path, **query)

    def post(self, path, body=None, **query):
        return self.call("POST", path, body, **query)

    def patch(self, path, body, **query):
        return self.call("PATCH", path, body, **query)

    def put(self, path, body, **query):
        return self.call("PUT", path, body, **query)

    def delete(self, path, **query):
        return self.call("DELETE", path, **query)


def assert_ok(response, status=200):
    """The JSON body of a response that must have `status`."""
    assert response.status_code == status, response.content[:500]
    return jsonvalue.loads(response.content) if response.content else None


def assert_error(response, status, code):
    """The error of a response that must have `status` and `code`."""
    error = assert_ok(response, status)["error"]
    assert error["code"] == code, error
    return error


@pytest.fixture
def project(db):
    Workspace.objects.create(id=TENANT_ID)
    return Project.objects.create(name="Shop", slug="shop", is_default=True)


@pytest.fixture
def other_project(project):
    return Project.objects.create(name="Elsewhere", slug="elsewhere")


@pytest.fixture
def make_user(project):
    def create_actor(role=None, name=None, project=project, **fields):
        name = name or (role or "non-member").title()
        email = f"{secrets.token_hex(4)}@example.com"
        user = User.objects.create(**{"display_name": name, "email": email, **fields})
        if role:
            Membership.objects.create(project=project, user=user, role=role)
        return Actor(user)

    return create_actor


@pytest.fixture
def make_service(project):
    def create_actor(role="app", name="shop-app", project=project):
        return Actor(service=name, project=project, project_role=role)

    return create_actor


@pytest.fixture
def admin(make_user):
    return make_user(name="Admin", is_workspace_admin=True)


@pytest.fixture
def developer(make_user):
    return make_user("editor", "Developer")


@pytest.fixture
def expert(make_user):
    return make_user("corrector", "Expert")


@pytest.fixture
def viewer(make_user):
    return make_user("viewer")


@pytest.fixture
def non_member(make_user):
    return make_user()


@pytest.fixture
def app(make_service):
    return make_service()
