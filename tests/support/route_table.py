"""Who may call what. Each app lists its routes as `ROWS` in tests/<app>/route_rows.py, and
tests/access/test_route_table.py tries every row as every kind of caller."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

ROLE_ORDER = ["non-member", "viewer", "corrector", "editor", "project admin", "workspace admin"]
OTHER_PROJECT_TOKEN = "another project's service token"
CALLERS = [*ROLE_ORDER, "app token", OTHER_PROJECT_TOKEN, "revoked token", "signed out"]
SIGN_IN_REDIRECT = "sent to sign in"


@dataclass
class RouteRow:
    """`RouteRow("PATCH /v1/projects/{project}", "project admin", 204, {"name": "New"})`

    `minimum_role` is the first of `ROLE_ORDER` that gets `status`, or "anyone". Others get 403;
    a non-member and an app get 404 instead if the object is `hidden`. `{names}` in the path
    and the body are `project`, `member` (a corrector's id), `outsider` (a person in no project),
    and those that `make(project, member)` returns. `app` says that an app's token may call it.
    Another project's service token, an admin there, is a non-member here.
    """

    request: str
    minimum_role: str
    status: int = 200
    body: dict | None = None
    make: Callable[..., dict] | None = None
    hidden: bool = False
    app: bool = False
    exceptions: dict[str, int] = field(default_factory=dict)

    def __post_init__(self):
        self.method, self.path = self.request.split()
        self.is_api = self.path.startswith("/v1/")

    def get_expected_status(self, caller):
        if caller in self.exceptions:
            return self.exceptions[caller]
        if self.minimum_role == "anyone":
            return self.status
        if caller not in ROLE_ORDER and not self.is_api:
            return SIGN_IN_REDIRECT
        if caller in ("revoked token", "signed out"):
            return 401
        if caller == OTHER_PROJECT_TOKEN:
            return self.get_expected_status("non-member")
        if (
            self.app
            if caller == "app token"
            else ROLE_ORDER.index(caller) >= ROLE_ORDER.index(self.minimum_role)
        ):
            return self.status
        return 404 if self.hidden and caller in ("non-member", "app token") else 403


def collect_rows():
    return [
        row
        for path in sorted(Path(__file__).parents[1].glob("*/route_rows.py"))
        for row in import_module(f"tests.{path.parent.name}.route_rows").ROWS
    ]


def substitute_placeholders(value, names):
    if isinstance(value, dict):
        return {key: substitute_placeholders(inner, names) for key, inner in value.items()}
    if isinstance(value, list):
        return [substitute_placeholders(inner, names) for inner in value]
    if isinstance(value, str):
        return re.sub(r"\{(\w+)\}", lambda match: str(names[match[1]]), value)
    return value
