"""The rights of each role."""

from typing import Literal

from django.db.models import TextChoices

# `send` covers sending runs and recording end users' corrections: all that an app's token may do.
Right = Literal["read", "send", "write", "publish", "admin"]


class ProjectRole(TextChoices):
    APP = "app"
    VIEWER = "viewer"
    CORRECTOR = "corrector"
    EDITOR = "editor"
    ADMIN = "admin"
    OWNER = "owner"


class ReviewerLevel(TextChoices):
    """The reviewer roles, in ascending order."""

    STANDARD = "standard"
    SENIOR = "senior"
    ADMIN = "admin"


# The roles that the console offers for a member, with their descriptions.
ASSIGNABLE_ROLES = {
    ProjectRole.VIEWER: "reads and exports",
    ProjectRole.CORRECTOR: "also sends and corrects runs",
    ProjectRole.EDITOR: "also sorts corrections and tracks fixes",
    ProjectRole.ADMIN: "also manages members and settings",
}
RIGHTS: dict[str, frozenset[Right]] = {
    "app": frozenset({"send"}),
    "viewer": frozenset({"read"}),
    "corrector": frozenset({"read", "send", "write"}),
    "editor": frozenset({"read", "send", "write", "publish"}),
    "admin": frozenset({"read", "send", "write", "publish", "admin"}),
    "owner": frozenset({"read", "send", "write", "publish", "admin"}),
}
MINIMUM_ROLE: dict[Right, str] = {
    "read": "viewer",
    "send": "corrector",
    "write": "corrector",
    "publish": "editor",
    "admin": "admin",
}
REVIEWER_ROLES = tuple(ReviewerLevel.values)
