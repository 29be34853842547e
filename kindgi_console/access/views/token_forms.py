"""The forms that create, list and revoke both personal and service tokens."""

from typing import Any

from django.contrib import messages
from django.db.models import QuerySet

from kindgi_console.access.caller import Request
from kindgi_console.access.confirmation import require_confirmation
from kindgi_console.access.forms import TokenForm
from kindgi_console.access.models import Token
from kindgi_console.access.selectors import get_manageable_token
from kindgi_console.access.services import tokens
from kindgi_console.access.tables import TokenTable
from kindgi_console.access.views.layout import OneTimeSecret
from kindgi_console.core import clock
from kindgi_console.core.pagination import paginate


def handle_token_forms(
    request: Request, form_class: type[TokenForm], rows: QuerySet[Token], **defaults: Any
) -> dict[str, Any]:
    """Return the template context. `defaults` are `TokenBody` values that the form lacks."""
    form, secret = form_class.from_request(request), None
    if form.is_valid():
        with form.capture_errors():
            _, text = tokens.create_token(caller=request.caller, body=form.parse_body(**defaults))
            note = "Copy it now: it can't be shown again. The CLI reads it from KINDGI_API_TOKEN."
            form, secret = form_class(), OneTimeSecret("Your new token", text, note)
    if request.POST.get("do") == "revoke":
        token = get_manageable_token(request.caller, request.POST.get("tokenId", ""))
        name = token.service or token.label
        require_confirmation(
            request,
            question=f"Revoke the token “{name}”?" if name else "Revoke this token?",
            consequence="Whatever uses it stops working now. This can't be undone.",
            button_label="Revoke",
        )
        tokens.revoke_token(caller=request.caller, token_id=token.id)
        messages.success(request, "Token revoked.")
    page = paginate(rows.filter(revoked_at=None), size=50, cursor=request.GET.get("cursor", ""))
    return {
        "create": form,
        "secret": secret,
        "table": TokenTable(page.rows),
        "next_cursor": page.next_cursor,
        "now": clock.now(),
    }
