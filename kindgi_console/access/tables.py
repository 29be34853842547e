"""The tables of the settings pages. Their cells are the partials of access/cells.html."""

from typing import Any

import django_tables2 as tables
from django.utils.html import format_html

from kindgi_console.core.tables import make_column_factory

_make_column = make_column_factory("access/cells.html")


def _make_actions_column(partial: str) -> Any:
    return _make_column(partial, format_html('<span class="unseen">{}</span>', "Actions"))


class MemberTable(tables.Table):
    person = _make_column("member", "Member")
    role = _make_column("member-role", "Role")
    actions = _make_actions_column("member-actions")


class PeopleTable(tables.Table):
    person = _make_column("person", "Person")
    reviewer = _make_column("reviewer-role", "Reviewer role")
    actions = _make_actions_column("person-actions")


class TokenTable(tables.Table):
    token = _make_column("token", "Token")
    scope = _make_column("token-scope", "Access")
    created = _make_column("created", "Made")
    expiry = _make_column("token-expiry", "Expires")
    actions = _make_actions_column("token-actions")


class AuditTable(tables.Table):
    created = _make_column("created", "When")
    actor = _make_column("actor", "Who")
    kind = _make_column("event-kind", "What")
    details = _make_column("event-details", "Details")
