"""The initial data of an installation: the workspace, the default project and an admin."""

from contextlib import suppress

from kindgi_console.access.authentication import authenticate_token
from kindgi_console.access.caller import Caller
from kindgi_console.access.models import User, create_workspace_if_missing
from kindgi_console.access.schemas import TokenBody
from kindgi_console.access.selectors import get_workspace_admins
from kindgi_console.access.services import tokens
from kindgi_console.core.exceptions import ApplicationError
from kindgi_console.core.schemas import parse_input
from kindgi_console.core.transactions import write_transaction


def get_or_create_first_admin() -> User:
    """Return the oldest admin. A new one has no email or password, and signs in by a link."""
    with write_transaction():
        create_workspace_if_missing()
        return get_workspace_admins().first() or User.objects.create(
            display_name="Admin", is_workspace_admin=True
        )


def get_or_create_dev_token(admin: User, stored_token: str) -> str:
    """Return `stored_token` if it authenticates a workspace admin, else a new token."""
    with suppress(ApplicationError):
        if authenticate_token(stored_token).is_workspace_admin:
            return stored_token
    body = parse_input(TokenBody, {"label": "kindgi dev"})
    return tokens.create_token(caller=Caller(admin), body=body)[1]
