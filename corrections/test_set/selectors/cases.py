"""Test set queries. A test set is a filtered view of corrections, not a copy."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import OuterRef, Q, QuerySet, Sum

from corrections.records.models import FIXED_FAULT, LIVE, TRUSTED, Correction, CorrectionCount
from corrections.records.selectors.search import find_by_id_prefix
from corrections.test_set.models import Retirement, Status, TestRun
from kindgi_console.access.caller import Caller
from kindgi_console.access.roles import Right
from kindgi_console.core.exceptions import ApplicationError, not_found_error, parse_id
from kindgi_console.runs.models import Agent, Run
from kindgi_console.runs.selectors.agents import get_agent
from kindgi_console.shapes.test_set import CaseCounts

_NOT_CLOSED = ~Q(status__in=["wont-fix", "removed"])
IS_CASE = LIVE & TRUSTED & _NOT_CLOSED
IS_ACTIVE_CASE = IS_CASE & Q(retirement=None)


@dataclass(frozen=True)
class TestSet:
    project_id: UUID
    kind: str
    subject_id: str

    @classmethod
    def from_subject(cls, row: Correction | CorrectionCount | TestRun) -> TestSet:
        return cls(row.project_id, row.subject_kind, row.subject_id)

    @classmethod
    def from_agent(cls, agent: Agent) -> TestSet:
        return cls(agent.project_id, "agent", agent.name)

    @property
    def id(self) -> str:
        return f"{self.kind}.{self.subject_id}.{self.project_id}"

    @property
    def subject_filter(self) -> Q:
        return Q(project_id=self.project_id, subject_kind=self.kind, subject_id=self.subject_id)

    def get_agent(self) -> Agent | None:
        """Return None for a flow."""
        agents = Agent.objects.filter(project_id=self.project_id, name=self.subject_id)
        return agents.first() if self.kind == "agent" else None

    def get_corrections(self) -> QuerySet[Correction]:
        return Correction.objects.filter(self.subject_filter, superseded_by=None)

    def get_cases(self) -> QuerySet[Correction]:
        """Include retired cases."""
        return self.get_corrections().filter(IS_CASE).select_related("retirement")

    def get_active_cases(self) -> QuerySet[Correction]:
        return self.get_corrections().filter(IS_ACTIVE_CASE)

    def get_retired_cases(self) -> QuerySet[Correction]:
        """Retirements are few, so the query is driven by their table."""
        return self.get_cases().filter(pk__in=Retirement.objects.values("pk"))

    def count_cases(self) -> CaseCounts:
        tallies = CorrectionCount.objects.filter(self.subject_filter, _NOT_CLOSED, trusted=True)
        cases = tallies.aggregate(cases=Sum("count", default=0))["cases"]
        retired = self.get_retired_cases().count()
        return {"active": cases - retired, "retired": retired}

    def get_test_runs(self) -> QuerySet[TestRun]:
        return TestRun.objects.filter(self.subject_filter)

    def get_runs(self) -> QuerySet[Run]:
        return Run.objects.filter(self.subject_filter)

    def get_completed_test_runs(self) -> QuerySet[TestRun]:
        """Newest first."""
        return self.get_test_runs().filter(status=Status.COMPLETED).order_by("-created_at", "-row")

    def get_test_runs_by_precedence(self, version: str | OuterRef) -> QuerySet[TestRun]:
        """Completed ones, newest first. Recorded ones come last: they grade earlier runs."""
        completed = self.get_completed_test_runs().filter(subject_version=version)
        ranked = completed.alias(is_recorded=Q(runner="recorded"))
        return ranked.order_by("is_recorded", "-created_at", "-row")

    def get_fixed_corrections(self, actor_id: str) -> QuerySet[Correction]:
        """Return the corrections by `actor_id` that have a wrong verdict and were fixed."""
        return self.get_corrections().filter(FIXED_FAULT, made_by=actor_id)


def get_test_set(
    caller: Caller, right: Right, kind: str, subject_id: str, project_id: UUID | None
) -> TestSet:
    if kind == "agent":
        return TestSet.from_agent(get_agent(caller, right, subject_id, project_id))
    test_set = TestSet(caller.get_project(right, project_id).id, kind, subject_id)
    if not test_set.get_runs().exists():
        raise not_found_error("flow")
    return test_set


def get_test_set_by_id(caller: Caller, right: Right, test_set_id: str) -> TestSet:
    kind, _, rest = test_set_id.partition(".")
    subject_id, _, project_id = rest.rpartition(".")
    if kind not in ("agent", "flow") or not subject_id:
        raise not_found_error("test set")
    return get_test_set(caller, right, kind, subject_id, parse_id(project_id, "test set"))


def resolve_cases(
    test_set: TestSet, case_ids: Sequence[str], *, subject_version: str | None = None
) -> list[Correction]:
    """Return the active case of each id, replaced correction's id or unique prefix, once each.

    With `subject_version`, every case must have been made on that version.
    """
    cases = (_resolve_case(test_set, key, subject_version) for key in dict.fromkeys(case_ids))
    return list(dict.fromkeys(cases))


def _resolve_case(test_set: TestSet, case_id: str, subject_version: str | None) -> Correction:
    with_replaced = Correction.objects.filter(test_set.subject_filter)
    keys = find_by_id_prefix(with_replaced, case_id)
    if not keys:
        message = (
            f"{test_set.subject_id} has no case {case_id}."
            " Give a case's id, or at least its first 8 characters."
        )
        raise ApplicationError(404, "case-not-found", message)
    if len(keys) > 1:
        message = f"More than one case's id starts with {case_id}. Give the whole id."
        raise ApplicationError(400, "case-id-ambiguous", message)
    case = test_set.get_active_cases().filter(pk=keys[0]).first()
    if case is None:
        reason = _get_exclusion_reason(with_replaced.get(pk=keys[0]))
    elif subject_version not in (None, case.subject_version):
        reason = (
            f"it was made on {case.subject_version}, so {subject_version} has no recorded run of it"
        )
    else:
        return case
    raise ApplicationError(409, "case-not-active", f"Case {case_id} can't be run: {reason}.")


def _get_exclusion_reason(correction: Correction) -> str:
    if Retirement.objects.filter(correction=correction).exists():
        return "it is retired"
    if correction.unregistered_at or correction.status == "removed":
        return "its correction was removed"
    if correction.status == "wont-fix":
        return "its correction is wont-fix"
    return "it is an end user's correction that nobody has sorted"
