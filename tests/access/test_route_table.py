import re

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve

from kindgi_console.access.models import Token
from kindgi_console.core import clock
from tests.support.route_table import (
    CALLERS,
    OTHER_PROJECT_TOKEN,
    SIGN_IN_REDIRECT,
    collect_rows,
    substitute_placeholders,
)

ROWS = collect_rows()


@pytest.fixture
def callers(make_user, admin, app, make_service, other_project):
    revoked = make_user(is_workspace_admin=True)
    Token.objects.filter(id=revoked.token.id).update(revoked_at=clock.now())
    admin.user.last_login = clock.now()
    admin.user.save()
    return {
        **{role: make_user(role) for role in ("viewer", "corrector", "editor")},
        "non-member": make_user(),
        "project admin": make_user("admin"),
        "workspace admin": admin,
        "app token": app,
        OTHER_PROJECT_TOKEN: make_service("admin", "elsewhere-ci", other_project),
        "revoked token": revoked,
        "signed out": None,
    }


def get_outcome(row, name, actor, names):
    path, body = substitute_placeholders(row.path, names), substitute_placeholders(row.body, names)
    if row.is_api:
        response = (
            actor.call(row.method, path, body) if actor else Client().generic(row.method, path)
        )
        return response.status_code
    if name.endswith("token"):
        client = Client(headers={"Authorization": f"Bearer {actor.secret}"})
    else:
        client = actor.web if actor else Client()
    response = getattr(client, row.method.lower())(path, body)
    turned_away = response.get("Location", "").startswith("/sign-in?")
    return SIGN_IN_REDIRECT if turned_away else response.status_code


def format_row_label(row):
    return f"{row.request} {(row.body or {}).get('do', '')}".strip()


@pytest.mark.parametrize("row", ROWS, ids=format_row_label)
def test_each_caller_gets_what_the_table_says(row, callers, project, make_user, model):
    """Improve starts only with a `model`."""
    member = make_user("corrector", "Member")
    names = {"project": project.id, "member": member.user.id, "outsider": make_user().user.id}
    names |= row.make(project, member) if row.make else {}
    got = {}
    for name in CALLERS:
        with transaction.atomic():
            got[name] = get_outcome(row, name, callers[name], names)
            transaction.set_rollback(True)
    assert got == {name: row.get_expected_status(name) for name in CALLERS}


def iter_routes(patterns=None, prefix=""):
    """Each route: per method in the API, once for a page."""
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(entry.pattern)
        if isinstance(entry, URLResolver):
            yield from iter_routes(entry.url_patterns, route)
        elif operations := get_operations(entry.callback):
            for operation in operations:
                for method in operation.methods:
                    yield method, route
        else:
            yield "", route


def get_operations(view):
    """django-ninja wraps the operations of one path in a closure."""
    held = [cell.cell_contents for cell in getattr(view, "__closure__", None) or ()]
    return next((owner.operations for owner in held if hasattr(owner, "operations")), None)


def test_every_route_has_a_row():
    have = set()
    for row in ROWS:
        path = re.sub(r"\{\w+\}", "1", row.path.partition("?")[0])
        route = resolve(path).route
        have |= {(row.method, route), ("", route)}
    expected = set(iter_routes())
    assert {("PATCH", "v1/projects/<project_id>"), ("", "people")} <= expected
    assert expected - have == set()
