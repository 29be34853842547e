"""Rules for updating an agent's Latest version from incoming runs."""

from datetime import timedelta
from uuid import UUID

from kindgi_console.access.caller import Caller
from kindgi_console.access.models import Token, User
from kindgi_console.core import jobs
from kindgi_console.runs.models import Agent, AgentVersion
from kindgi_console.runs.suggested import get_blocked_versions, get_unreleased_suggestions

# Takes `agent_pk`. The test set registers its handler, which fixes and reopens corrections.
LATEST_MOVED_JOB = "agents.latest-moved"
# Two versions may send runs concurrently, so the job waits until only one has for this long.
DEBOUNCE_INTERVAL = timedelta(minutes=10)


def can_become_latest(agent: Agent, version: AgentVersion, sent_by: str | None) -> bool:
    """Apps fetch Latest's registered instructions, so a corrector's runs never replace those."""
    if version.version == agent.newest_version:
        return True
    if get_unreleased_suggestions(agent).filter(pk=version.pk).exists():
        return False
    if version.version in get_blocked_versions(agent):
        return False
    affected = agent.versions.filter(version__in=[version.version, agent.newest_version])
    has_instructions = affected.exclude(instructions="").exists()
    return not (has_instructions and sent_by and _is_corrector(agent.project_id, sent_by))


def _is_corrector(project_id: UUID, actor_id: str) -> bool:
    """From the actor's id, because a background job stores a trace's run without its caller."""
    kind, _, identity = actor_id.partition(":")
    if kind == "user":
        return Caller(User.objects.filter(id=identity).first()).get_role(project_id) == "corrector"
    tokens = Token.objects.filter(project_id=project_id, service=identity, revoked_at=None)
    return tokens.filter(project_role="corrector").exists()


def enqueue_latest_moved(agent: Agent, delay: timedelta = DEBOUNCE_INTERVAL) -> None:
    if not (agent.pinned_version or agent.deployed_version):
        jobs.enqueue_job(LATEST_MOVED_JOB, delay=delay, merge=True, agent_pk=agent.pk)
