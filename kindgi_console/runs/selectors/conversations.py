"""A conversation is a project's runs with one `conversationId`, in order of their start."""

from collections.abc import Collection, Hashable
from uuid import UUID

from django.db.models import Exists, Q, QuerySet, Subquery, Value
from django.db.models.functions import Concat

from kindgi_console.access.models import Token
from kindgi_console.access.roles import ProjectRole
from kindgi_console.runs.history.membership import build_membership_condition
from kindgi_console.runs.models import Run


def filter_conversation_runs(project_id: UUID, conversation_ids: Collection[UUID]) -> QuerySet[Run]:
    return Run.objects.filter(build_membership_condition(conversation_ids), project_id=project_id)


def get_conversation_runs(project_id: UUID, conversation_id: UUID) -> QuerySet[Run]:
    """Includes trial runs, and the run whose own id is `conversation_id`."""
    return filter_conversation_runs(project_id, [conversation_id]).order_by("created_at", "row")


def get_related_runs_key(run: Run) -> Hashable:
    """Runs with equal keys have the same `get_related_runs`."""
    trial_version = run.subject_version if run.is_trial else None
    return run.project_id, run.effective_conversation_id, trial_version, run.sent_by


def get_related_runs(run: Run) -> QuerySet[Run]:
    """The runs of the conversation that can be context for `run`, including `run`.

    Trial runs relate only to the trial runs of their version. An `app` token's run relates only
    to its service's runs, and is context for other runs only if that service sent the first run.
    """
    runs = get_conversation_runs(run.project_id, run.effective_conversation_id)
    runs = runs.filter(is_trial=run.is_trial)
    if run.is_trial:
        runs = runs.filter(subject_version=run.subject_version)
    app_tokens = Token.objects.filter(project_id=run.project_id, project_role=ProjectRole.APP)
    apps = app_tokens.annotate(actor_id=Concat(Value("service:"), "service")).values("actor_id")
    first_sender = Subquery(runs.order_by("row").values("sent_by")[:1])
    is_trusted = ~Q(sent_by__in=apps) | Q(sent_by=first_sender)
    is_from_app = Exists(apps.filter(actor_id=run.sent_by or ""))
    return runs.filter(Q(sent_by=run.sent_by) | Q(sent_by=None) | (~is_from_app & is_trusted))
