"""An id from a project in which the caller has no role behaves like an unknown id."""

import re
from uuid import UUID, uuid4

import pytest
from django.db import transaction

from tests.support.route_table import collect_rows, substitute_placeholders

UUID_PATTERN = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
# `shared` is a corrector group of the whole workspace.
OBJECT_PARAMETER = re.compile(r"\{(?!project|member|outsider|shared)\w+\}")
ROWS = [row for row in collect_rows() if OBJECT_PARAMETER.search(f"{row.path} {row.body}")]


def is_uuid(value):
    return isinstance(value, UUID) or bool(UUID_PATTERN.fullmatch(str(value)))


def send_request(row, actor, names):
    path, body = substitute_placeholders(row.path, names), substitute_placeholders(row.body, names)
    with transaction.atomic():
        if row.is_api:
            response = actor.call(row.method, path, body)
        else:
            response = getattr(actor.web, row.method.lower())(path, body)
        text = response.getvalue().decode()
        transaction.set_rollback(True)
    return response.status_code, text


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.request)
def test_foreign_id_is_indistinguishable_from_unknown_id(
    row, project, other_project, make_user, admin, model
):
    """The caller administers `other_project`, which fills the route's project parameter."""
    member, caller = make_user("corrector"), make_user("admin", project=other_project)
    assert caller.web
    foreign = row.make(project, member) if row.make else {}
    unknown = {name: uuid4() if is_uuid(value) else value for name, value in foreign.items()}
    own = {"project": other_project.id, "member": member.user.id, "outsider": make_user().user.id}
    status, text = send_request(row, caller, foreign | own)
    expected_status, expected_text = send_request(row, caller, unknown | own)
    assert status == expected_status
    if str(project.id) not in str(substitute_placeholders([row.path, row.body], foreign | own)):
        assert str(project.id) not in text
    if row.is_api and status >= 400:
        assert UUID_PATTERN.sub("", text) == UUID_PATTERN.sub("", expected_text)
