"""A disagreement's page: the run, each side's corrections, and the ruling form."""

from django.contrib import messages
from django.http import HttpResponse
from django.urls import reverse
from django.utils.safestring import mark_safe

from corrections.agreement.forms import RulingForm
from corrections.agreement.models import Disagreement
from corrections.agreement.schemas import NewRuling
from corrections.agreement.selectors.disagreements import (
    get_disagreement,
    get_unhidden_disagreements,
    paginate_disagreements,
)
from corrections.agreement.services.rulings import get_ruling_denial_reason, save_ruling
from corrections.records import items
from corrections.records.mark_details import MarkDetails
from corrections.records.marks import split_part_name
from corrections.records.models import Correction
from corrections.records.rows import build_correction_rows
from corrections.records.selectors.blind_review import is_run_hidden
from corrections.records.views.redirects import redirect_to_review
from kindgi_console.access.caller import Request
from kindgi_console.access.forms import form_view
from kindgi_console.access.selectors import get_actor_names
from kindgi_console.core.shortcuts import redirect_page, render_page
from kindgi_console.runs.conversation import ConversationRenderer
from kindgi_console.runs.models import RunContent
from kindgi_console.runs.selectors.runs import get_run, get_run_content
from kindgi_console.runs.views import get_run_context

MAX_CORRECTIONS_PER_SIDE = 50


@form_view
def disagreement_detail(request: Request, disagreement_id: str) -> HttpResponse:
    disagreement = get_disagreement(request.caller, disagreement_id)
    if is_run_hidden(request.caller, disagreement.project_id, disagreement.run_id):
        return redirect_to_review(request, disagreement.run_id)
    initial = {
        "verdict": disagreement.ruling,
        "reason": disagreement.reason,
        "revision": disagreement.revision,
    }
    form = RulingForm.from_request(request, initial=initial)
    if form.is_valid():
        with form.capture_errors():
            ruling, revision = form.parse_as(NewRuling), form.cleaned_data["revision"]
            save_ruling(
                caller=request.caller,
                disagreement_id=disagreement.id,
                ruling=ruling,
                expected_revision=form.cleaned_data["overwrite"] or revision,
            )
            return _redirect_after_ruling(
                request, disagreement, ruling.verdict, was_open=not revision
            )
        disagreement = get_disagreement(request.caller, disagreement_id)

    newest_ids = [
        correction_id
        for side in disagreement.sides.values()
        for correction_id in list(side)[-MAX_CORRECTIONS_PER_SIDE:]
    ]
    corrections = (
        Correction.objects.filter(id__in=newest_ids).select_related("group").order_by("-row")
    )
    rows = build_correction_rows(request.caller, list(corrections))
    run = get_run(request.caller, disagreement.run_id)
    content = run.content
    if rows and not run.erased_for_privacy:
        content = get_run_content(run, rows[0].correction.content_id)
    for row in rows:
        if content and row.correction.content_id == content.pk:
            # One parsed transcript serves every side.
            row.correction.content = content
    context = get_run_context(run, content) | {
        "section": "corrections",
        "disagreement": disagreement,
        "turn_part": split_part_name(disagreement.part)[1],
        "item": content
        and disagreement.item_key
        and _get_item_context(content, disagreement.item_key),
        "sides": [
            (
                verdict,
                len(side),
                [
                    (row, _get_turn_details(row.correction, disagreement.turn))
                    for row in rows
                    if str(row.correction.id) in side
                ],
            )
            for verdict, side in disagreement.sides.items()
        ],
        "ruled_by": get_actor_names([disagreement.ruled_by])[disagreement.ruled_by],
        "form": form,
        "denial_reason": get_ruling_denial_reason(request.caller, run.project_id),
    }
    return render_page(
        request, "agreement/disagreement.html", context, partial="form", status=form.status_code
    )


def _get_turn_details(correction: Correction, turn: int | None) -> MarkDetails | None:
    """None if the verdict of `correction` is about the whole run."""
    marks = (mark for mark in correction.turn_marks if mark.turn == turn)
    return next((MarkDetails(correction, mark) for mark in marks), None)


def _get_item_context(content: RunContent, key: str) -> dict[str, str] | None:
    """Render the item with `key` in full, because the conversation may show it collapsed."""
    for item in content.transcript.items:
        if item.key == key:
            position_label = f"Number {item.rank + 1} in {items.get_list_title(item)}"
            return {
                "position": position_label,
                "html": mark_safe(ConversationRenderer(content).render_item_value(item.value)),
            }
    return None


def _redirect_after_ruling(
    request: Request, disagreement: Disagreement, verdict: str, *, was_open: bool
) -> HttpResponse:
    """Redirect to the next open disagreement if `was_open` and one exists, else to the list."""
    rows = get_unhidden_disagreements(request.caller, disagreement.project_id)
    url = reverse("project-corrections", args=[disagreement.project_id]) + "?tab=who-corrects"
    message = f"Ruled {verdict}."
    if not was_open:
        url += "&state=ruled"
    elif open_rows := paginate_disagreements(rows, "open", size=1).rows:
        url = reverse("disagreement", args=[open_rows[0].id])
        message += " This is the next disagreement."
    messages.success(request, message)
    return redirect_page(request, url)
