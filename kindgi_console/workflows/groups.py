"""Remove a corrector group, and recompute the queue items that wait for it."""

from uuid import UUID

from corrections.groups.models import CorrectorGroup
from corrections.groups.selectors import get_corrector_group
from corrections.groups.services import unregister_corrector_group
from expert_queue.services.reconciliation import (
    RECONCILE_JOB,
    get_projects_with_open_items,
    release_removed_groups,
)
from kindgi_console.access.caller import Caller
from kindgi_console.core import jobs
from kindgi_console.core.transactions import write_transaction


def remove_group(*, caller: Caller, group_id: UUID | str) -> CorrectorGroup:
    """Remove a corrector group. Queue items that required it then accept any corrector."""
    with write_transaction(get_corrector_group(caller, group_id).project_id or "workspace"):
        group = unregister_corrector_group(caller=caller, group_id=group_id)
        # The job completes the work if the process stops before the loop below does.
        jobs.enqueue_job(RECONCILE_JOB, merge=True)
    for project_id in [group.project_id] if group.project_id else get_projects_with_open_items():
        release_removed_groups(project_id)
    return group
