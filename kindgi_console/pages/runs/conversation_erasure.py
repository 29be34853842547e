from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from kindgi_console.access.caller import Request
from kindgi_console.core.shortcuts import render_page
from kindgi_console.workflows.erasure import erase_conversation, get_runs_to_erase


@require_http_methods(["GET", "POST"])
def erase_conversation_view(request: Request, conversation_id: str) -> HttpResponse:
    """`?projectId=` is needed only if several projects have a conversation with this id."""
    project_id = request.GET.get("projectId")
    runs = get_runs_to_erase(request.caller, conversation_id, project_id)
    first_run = runs[0]
    if request.method == "POST":
        erase_conversation(
            caller=request.caller, conversation_id=conversation_id, project_id=project_id
        )
        messages.success(request, "The conversation's text is erased.")
        return redirect("runs", first_run.project_id)
    context = {"project": first_run.project, "first_run": first_run, "run_count": runs.count()}
    return render_page(request, "runs/erase_conversation.html", context)
