"""`kindgi.users` and `kindgi.tokens`."""

from typing import Literal

from kindgi_console.client.transport import Listing, Resource
from kindgi_console.client.wire import Id, Time
from kindgi_console.shapes import access as shapes


class Users(Resource):
    def whoami(self) -> shapes.Whoami:
        return self._get("identity", "whoami")

    def list(self, *, limit: int | None = None, cursor: str | None = None) -> Listing[shapes.User]:
        return self._list("identity", "users", limit=limit, cursor=cursor)

    def create(self, *, display_name: str, primary_email: str | None = None) -> shapes.InvitedUser:
        """The response's `inviteUrl`, where they set a password, is shown only this once."""
        return self._post(
            "identity", "users", display_name=display_name, primary_email=primary_email
        )

    def remove(self, user_id: Id) -> shapes.RemovedUser:
        """Ends their sign-ins, tokens and roles. Their corrections stay."""
        return self._post("identity", "users", user_id, "unregister")

    def reviewers(
        self, *, limit: int | None = None, cursor: str | None = None
    ) -> Listing[shapes.Reviewer]:
        return self._list("approvals", "reviewers", limit=limit, cursor=cursor)

    def set_reviewer_role(
        self, user_id: Id, role: Literal["standard", "senior", "admin"]
    ) -> shapes.Reviewer:
        return self._post("approvals", "reviewers", user_id=user_id, role=role)

    def remove_reviewer_role(self, user_id: Id) -> shapes.RemovedReviewer:
        return self._post("approvals", "reviewers", user_id, "unregister")


class Tokens(Resource):
    def list(self, *, limit: int | None = None, cursor: str | None = None) -> Listing[shapes.Token]:
        return self._list("tokens", limit=limit, cursor=cursor)

    def create(
        self,
        *,
        user_id: Id | None = None,
        service: str | None = None,
        label: str | None = None,
        expires_at: Time | None = None,
        project_id: Id | None = None,
        project_role: str | None = None,
    ) -> shapes.NewToken:
        """A token of your own, another person's or a service's. `token` is shown only this once."""
        if user_id is not None and service is not None:
            raise ValueError("A token is for a person or for a service, not both.")
        kind, principal_id = ("user", user_id) if service is None else ("service-account", service)
        principal = None if principal_id is None else {"kind": kind, "id": principal_id}
        scope = {"project_id": project_id, "project_role": project_role}
        return self._post("tokens", for_=principal, label=label, expires_at=expires_at, **scope)

    def revoke(self, token_id: Id) -> shapes.RevokedToken:
        return self._post("tokens", token_id, "revoke")
