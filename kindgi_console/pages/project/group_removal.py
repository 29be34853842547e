"""The dialog that removes a corrector group. It is here because it names the group's rules."""

from django.contrib import messages
from django.http import HttpResponse

from corrections.groups.views import (
    close_dialog,
    get_editable_group,
    render_dialog,
    report_removed_group,
)
from expert_queue.models import OPEN, PartitionCount, RuleVersion
from expert_queue.partitions import WHOLE_QUEUE
from kindgi_console.access.caller import Request
from kindgi_console.access.forms import form_view
from kindgi_console.workflows import groups


@form_view
def remove_group_view(request: Request, project_id: str, group_id: str) -> HttpResponse:
    project, group = get_editable_group(request, project_id, group_id)
    if group.unregistered_at:
        return report_removed_group(request, project, group)
    if request.method == "POST":
        groups.remove_group(caller=request.caller, group_id=group.id)
        messages.success(request, f'Removed the group "{group.name}".')
        return close_dialog(request, project)
    rules = RuleVersion.objects.filter(group=group, is_current=True, rule__unregistered_at=None)
    counters = PartitionCount.objects.filter(state=OPEN, rule_row=WHOLE_QUEUE)
    if group.project_id:
        counters = counters.filter(project=project)
    return render_dialog(
        request,
        project,
        group=group,
        removing=True,
        rules=rules.select_related("rule__project").order_by("rule_id"),
        waiting_count=sum(
            counter.count for counter in counters if str(group.id) in counter.missing_reviews
        ),
    )
