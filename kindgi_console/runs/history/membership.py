"""The condition that selects the runs of conversations."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q

from kindgi_console.runs.models import Run


def build_membership_condition(conversation_ids: Collection[UUID]) -> Q:
    is_member = Q(conversation_id__in=conversation_ids) | Q(
        id__in=conversation_ids, conversation_id=None
    )
    # A subquery, or a planner may scan the project's runs on an index that has the right order.
    return Q(row__in=Run.objects.filter(is_member).values("row"))
