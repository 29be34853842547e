"""Restrictions on versions that Improve suggested.

This is the only module of this app that reads the `suggestedchange` reverse relation.
"""

from django.db.models import Case, Exists, OuterRef, QuerySet, Value, When

from kindgi_console.core.exceptions import ApplicationError
from kindgi_console.runs.models import Agent, AgentVersion, PinChange

# An admin named the version in a pin or a deploy. An unpin names no version.
IS_RELEASED = Exists(
    PinChange.objects.filter(
        agent=OuterRef("agent"), version=OuterRef("version"), action__in=["pin", "deploy"]
    )
)
# Why the version can't be pinned or deployed, or "".
BLOCKED_REASON = Case(
    When(suggestedchange__erased=True, then=Value("erased")),
    When(suggestedchange__status="withdrawn", then=Value("withdrawn")),
    default=Value(""),
)


def get_unreleased_suggestions(agent: Agent) -> QuerySet[AgentVersion]:
    return agent.versions.filter(~IS_RELEASED, suggestedchange__isnull=False)


def get_blocked_versions(agent: Agent) -> dict[str, str]:
    """By version: "withdrawn" or "erased"."""
    versions = agent.versions.annotate(blocked_reason=BLOCKED_REASON)
    return dict(versions.exclude(blocked_reason="").values_list("version", "blocked_reason"))


def require_releasable(agent: Agent, version: str) -> None:
    if reason := get_blocked_versions(agent).get(version):
        message = (
            f"{version} is a suggested change that was {reason}, so it can't be released."
            " Pin another version, or make another one Latest."
        )
        raise ApplicationError(409, "suggested-change-not-open", message)
