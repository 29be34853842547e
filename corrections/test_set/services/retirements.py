"""Case retirement, which a replacing correction with the same checks inherits."""

from uuid import UUID

from corrections.records.models import Correction
from corrections.test_set.models import Retirement
from corrections.test_set.selectors.cases import TestSet
from kindgi_console.access.caller import Caller
from kindgi_console.access.services import audit
from kindgi_console.core.exceptions import not_found_error, parse_id
from kindgi_console.core.transactions import write_transaction


def inherit_retirement(correction: Correction, replaced: Correction | None) -> None:
    if replaced and replaced.case_key == correction.case_key:
        retirements = Retirement.objects.filter(correction=replaced)
        if values := retirements.values("reason", "by", "created_at").first():
            Retirement.objects.create(correction=correction, **values)


def retire_case(
    *, caller: Caller, test_set: TestSet, case_id: UUID | str, reason: str
) -> Correction:
    """Idempotent."""
    caller.require("publish", test_set.project_id)
    with write_transaction(test_set.project_id):
        case = test_set.get_cases().filter(id=parse_id(case_id, "case")).first()
        if case is None:
            raise not_found_error("case")
        if not hasattr(case, "retirement"):
            Retirement.objects.create(correction=case, reason=reason, by=caller.actor_id)
            audit.record_event(caller, "case.retired", test_set.project_id, caseId=str(case.id))
    return case
