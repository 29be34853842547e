from django.db.models import QuerySet

from kindgi_console.runs.traces.models import StagedSpans


def get_pending_spans() -> QuerySet[StagedSpans]:
    return StagedSpans.objects.filter(settle_at__isnull=False)
