"""Adding and changing a group in the console: a dialog with htmx, else a page."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django_htmx.http import trigger_client_event

from corrections.groups.forms import GroupCreateForm, GroupUpdateForm
from corrections.groups.models import CorrectorGroup
from corrections.groups.selectors import (
    build_group_rows,
    build_project_scope_filter,
)
from corrections.groups.services import create_corrector_group, update_corrector_group
from kindgi_console.access.caller import Request
from kindgi_console.access.forms import form_view
from kindgi_console.access.models import Project
from kindgi_console.core.shortcuts import get_row_or_404, is_partial_request, render_page
from kindgi_console.core.transactions import write_transaction


@form_view
def group_create_view(request: Request, project_id: str) -> HttpResponse:
    project = request.caller.get_project("admin", project_id)
    form = GroupCreateForm.from_request(
        request, project=project, is_workspace_admin=request.caller.is_workspace_admin
    )
    if form.is_valid():
        with form.capture_errors():
            group = create_corrector_group(caller=request.caller, body=form.parse_body())
            messages.success(request, f'Added the group "{group.name}".')
            return close_dialog(request, project)
    return render_dialog(request, project, form.status_code, form=form)


@form_view
def group_update_view(request: Request, project_id: str, group_id: str) -> HttpResponse:
    """Only the fields edited in this form are saved, so another admin's edits stay."""
    project, group = get_editable_group(request, project_id, group_id)
    if group.unregistered_at:
        return report_removed_group(request, project, group)
    form = GroupUpdateForm.from_request(request, project=project, group=group)
    if form.is_valid():
        with form.capture_errors(), write_transaction(group.project_id or "workspace"):
            group.refresh_from_db()
            change, conflicts = form.merge_into(group)
            if not conflicts or request.POST.get("overwrite") == group.updated_at.isoformat():
                update_corrector_group(caller=request.caller, group_id=group.id, change=change)
                messages.success(request, f'Saved the group "{group.name}".')
                return close_dialog(request, project)
            rows = build_group_rows(request.caller, project)
            conflict = next((row for row in rows if row.group == group), None)
            return render_dialog(request, project, 409, form=form, group=group, conflict=conflict)
    return render_dialog(request, project, form.status_code, form=form, group=group)


def get_editable_group(
    request: Request, project_id: str, group_id: str
) -> tuple[Project, CorrectorGroup]:
    """Includes removed groups, because a stale page may still link to one."""
    project = request.caller.get_project("admin", project_id)
    groups = CorrectorGroup.objects.filter(build_project_scope_filter(project))
    group = get_row_or_404(groups, group_id, "corrector group")
    if not group.project_id:
        request.caller.require_workspace_admin()
    return project, group


def _get_return_url(project: Project) -> str:
    return reverse("project-corrections", args=[project.id], query={"tab": "who-corrects"})


def report_removed_group(request: Request, project: Project, group: CorrectorGroup) -> HttpResponse:
    messages.info(request, f'Nothing changed: the group "{group.name}" has been removed.')
    return close_dialog(request, project)


def close_dialog(request: Request, project: Project) -> HttpResponse:
    if is_partial_request(request):
        return trigger_client_event(HttpResponse(status=204), "corrections-changed")
    return redirect(_get_return_url(project))


def render_dialog(
    request: Request, project: Project, status: int = 200, **context: Any
) -> HttpResponse:
    context |= {"project": project, "section": "corrections", "back": _get_return_url(project)}
    return render_page(request, "agreement/group.html", context, partial="dialog", status=status)
