from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from kindgi_console.access.caller import Caller
from kindgi_console.core.exceptions import ApplicationError, not_found_error, parse_id
from kindgi_console.core.prepared_queries import first_or_none, prepared_query
from kindgi_console.runs.models import (
    Agent,
    AgentVersion,
    Run,
    RunContent,
    SubjectKind,
    SubjectModel,
)


def get_run(caller: Caller, run_id: UUID | str) -> Run:
    """A run that the caller may read, with its project and content."""
    return get_run_unscoped(id=parse_id(run_id, "run"), **caller.get_scope_lookups())


def get_run_unscoped(**lookups: Any) -> Run:
    """Performs no authorization check."""
    if run := first_or_none(_filter_runs_with_content(**lookups)):
        return run
    raise not_found_error("run")


@prepared_query
def _filter_runs_with_content(**lookups: Any) -> QuerySet[Run]:
    return Run.objects.select_related("project", "content__shared_instructions").filter(**lookups)


def restrict_to_agent_projects(agent_id: str, lookups: dict[str, Any]) -> dict[str, Any]:
    """Restrict `project_id__in` in `lookups` to the projects that have `agent_id`.

    If none has it, PostgreSQL may scan a whole index, expecting to reach the LIMIT early.
    """
    project_ids = lookups.get("project_id__in", ())
    if not agent_id or "project_id" in lookups or len(project_ids) < 2:
        return lookups
    agents = Agent.objects.filter(name=agent_id, project_id__in=project_ids)
    return lookups | {"project_id__in": list(agents.values_list("project_id", flat=True))}


def get_run_content(run: Run, content_id: int | str) -> RunContent:
    """The run's content, or an earlier one that a page or a correction still references."""
    if run.content and str(content_id) == str(run.content_id):
        return run.content
    contents = RunContent.objects.filter(run_id=run.id)
    if str(content_id).isdecimal() and (
        content := contents.filter(pk=str(content_id)[:20]).first()
    ):
        return content
    raise ApplicationError(404, "run-not-found", "That copy of the run is gone. Reload the page.")


def get_subject_version(project_id: UUID, subject: SubjectModel) -> AgentVersion | None:
    if subject.subject_kind != SubjectKind.AGENT:
        return None
    lookups = {"agent__name": subject.subject_id, "version": subject.subject_version}
    return filter_versions(agent__project_id=project_id, **lookups).first()


def filter_versions(**lookups: Any) -> QuerySet[AgentVersion]:
    return AgentVersion.objects.select_related("agent").filter(**lookups)
