"""The corrections that a caller may see."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from corrections.records.models import Correction, Event
from kindgi_console.access.caller import Caller
from kindgi_console.core.exceptions import not_found_error, parse_id


def get_listable_corrections(caller: Caller) -> QuerySet[Correction]:
    return Correction.objects.filter(**get_permission_lookups(caller))


def is_app_token(caller: Caller) -> bool:
    return bool(caller.token_project_id and caller.get_role(caller.token_project_id) == "app")


def get_permission_lookups(caller: Caller) -> dict[str, Any]:
    """An app token can read only the corrections that it recorded for its end users."""
    if is_app_token(caller):
        return {
            "made_by": caller.actor_id,
            "participant_id__ne": "",
            **caller.get_scope_lookups(right="send"),
        }
    return caller.get_scope_lookups()


def get_correction_or_404(
    corrections: QuerySet[Correction], correction_id: UUID | str
) -> Correction:
    try:
        return corrections.get(id=parse_id(correction_id, "correction"))
    except Correction.DoesNotExist:
        raise not_found_error("correction") from None


def get_correction(caller: Caller, correction_id: UUID | str) -> Correction:
    """Return the correction with its `content` loaded, even if it is replaced or removed."""
    return get_correction_or_404(
        caller.filter_visible(Correction.objects.select_related("content")), correction_id
    )


def get_thread_events(correction: Correction) -> QuerySet[Event]:
    """Return the events of `correction.thread`, up to the replacement of `correction`."""
    events = Event.objects.filter(thread=correction.thread)
    if correction.superseded_by:
        replacement = events.filter(correction_id=correction.superseded_by).order_by("id")
        return events.filter(id__lte=replacement.values("id")[:1])
    return events


def get_case_events(correction: Correction) -> QuerySet[Event]:
    """The events of `correction` and of the other saves that share its `case_key`."""
    saves = Correction.objects.filter(case_key=correction.case_key)
    return Event.objects.filter(thread=correction.thread, correction_id__in=saves.values("id"))


def was_ever_fixed(correction: Correction) -> bool:
    return get_case_events(correction).filter(to_status="fixed").exists()


def get_case_metadata(correction: Correction) -> dict[str, Any]:
    """The corrected run's metadata. It outlasts retention while `correction` is live."""
    return correction.run.metadata or correction.case_metadata or {}
