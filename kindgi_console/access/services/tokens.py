"""Creating and revoking API tokens."""

import re
import secrets
from contextlib import suppress
from datetime import datetime
from uuid import UUID

from kindgi_console.access.authentication import hash_secret
from kindgi_console.access.caller import Caller, permission_denied_error
from kindgi_console.access.models import Token
from kindgi_console.access.schemas import TokenBody
from kindgi_console.access.selectors import get_active_user, get_manageable_token
from kindgi_console.access.services import audit
from kindgi_console.core import clock
from kindgi_console.core.api import omit_empty
from kindgi_console.core.exceptions import ApplicationError, invalid_input_error
from kindgi_console.core.transactions import write_transaction

_SERVICE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")


def create_token(*, caller: Caller, body: TokenBody) -> tuple[Token, str]:
    """Return the token and its secret, which is not stored."""
    secret = "kgi_" + secrets.token_urlsafe(32)
    token = Token(digest=hash_secret(secret), label=body.label, created_by=caller.actor_id)
    kind, _, identity = caller.actor_id.partition(":")
    if body.owner:
        kind, identity = body.owner.kind, body.owner.id
    with write_transaction():
        if kind == "user":
            _assign_to_user(token, caller, identity, body)
        else:
            _assign_to_service(token, caller, identity, body)
        token.expires_at = _resolve_expiry(caller, body.expires_at)
        if body.role and (body.role == "admin") != Caller(token.user, token).is_workspace_admin:
            message = "A token has its owner's rights. Leave this out, and limit it by projectId."
            raise invalid_input_error("role", message)
        token.save(force_insert=True)
        _record_token_event(caller, "token-created", token)
    return token, secret


def revoke_token(*, caller: Caller, token_id: UUID | str) -> Token:
    with write_transaction():
        token = get_manageable_token(caller, token_id)
        if not token.revoked_at:
            token.revoked_at = clock.now()
            token.save(update_fields=["revoked_at"])
            _record_token_event(caller, "token-revoked", token)
    return token


def _assign_to_user(token: Token, caller: Caller, user_id: str, body: TokenBody) -> None:
    if caller.actor_id != f"user:{user_id.lower()}":
        caller.require_workspace_admin()
    if body.project_role:
        raise invalid_input_error(
            "projectRole", "This is for a service: a person's token has their role."
        )
    token.user = get_active_user(user_id)
    if body.project_id or caller.token_project_id:
        token.project = caller.get_project("read", body.project_id)


def _assign_to_service(token: Token, caller: Caller, name: str, body: TokenBody) -> None:
    if not (body.project_id or caller.token_project_id):
        raise invalid_input_error(
            "projectId", "A service token needs the project that it works in."
        )
    # An admin holds every right in the project, so `project_role` can't exceed the caller's.
    token.project = caller.get_project("admin", body.project_id)
    token.service, token.project_role = name, body.project_role or "app"
    if not _SERVICE_NAME.fullmatch(name):
        raise invalid_input_error(
            "for.id", "Use letters, digits, dots and dashes, such as shop-app."
        )
    with suppress(ValueError):
        UUID(name)
        # A corrector group lists people's ids and services' names together.
        raise invalid_input_error(
            "for.id", "Use a name, not a UUID: it could pass for a person's id."
        )
    # Records are owned by service name, so the name stays reserved after its tokens are revoked.
    if Token.objects.filter(service=name).exclude(project=token.project).exists():
        message = "Another project has a service with this name. Choose another."
        raise ApplicationError(409, "service-name-taken", message, field="for.id")


def _resolve_expiry(caller: Caller, requested_expiry: datetime | None) -> datetime | None:
    max_expiry = caller.token.expires_at if caller.token else None
    if requested_expiry is None:
        return max_expiry
    requested_expiry = clock.truncate_to_milliseconds(requested_expiry)
    if requested_expiry <= clock.now():
        raise invalid_input_error("expiresAt", "This must be in the future.")
    if max_expiry and requested_expiry > max_expiry:
        expires_at = clock.format_timestamp(max_expiry)
        reason = f"A token can't outlive the one that makes it, which ends {expires_at}."
        raise permission_denied_error("admin", "workspace", reason)
    return requested_expiry


def _record_token_event(caller: Caller, kind: str, token: Token) -> None:
    details = omit_empty(
        userId=token.user_id, service=token.service, role=token.project_role, label=token.label
    )
    audit.record_event(caller, kind, token.project_id, tokenId=token.id, **details)
