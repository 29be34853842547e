"""The sender of runs, and its permission to update stored runs."""

from dataclasses import dataclass
from uuid import UUID

from kindgi_console.access.authentication import find_token
from kindgi_console.access.caller import Caller
from kindgi_console.access.models import User
from kindgi_console.core.exceptions import ApplicationError

OTHER_SENDER_MESSAGE = (
    "This id belongs to a run that this token's service did not send. Use another id."
)


@dataclass(frozen=True, slots=True)
class Sender:
    caller: Caller
    # True for the `app` role, which updates only the runs that its own service created.
    is_restricted: bool

    @classmethod
    def from_caller(cls, caller: Caller, project_id: UUID) -> Sender:
        return cls(caller, is_restricted=not caller.can("write", project_id))

    def require_access(self, project_id: UUID) -> None:
        """Authorize again from the database: access can end while a long upload is stored."""
        token, user = self.caller.token, self.caller.user
        if token:
            token = find_token(token.digest)
            if token is None or token.revoked_at or (token.user and not token.user.is_active):
                raise ApplicationError(
                    401, "auth-revoked", "This token was revoked during the upload."
                )
            user = token.user
        elif user and not (user := User.objects.filter(id=user.id, is_active=True).first()):
            raise ApplicationError(
                403, "permission-denied", "Your account was removed during the upload."
            )
        Caller(user, token).require("send", project_id)
