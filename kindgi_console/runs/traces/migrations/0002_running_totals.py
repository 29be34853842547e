from typing import Any

from django.db import migrations, models
from django.db.models import Exists, OuterRef, Subquery, Sum
from django.db.models.functions import Coalesce


def compute_running_totals(apps: Any, schema_editor: Any) -> None:
    rows = apps.get_model("traces", "StagedSpans").objects
    earlier = rows.filter(
        project_id=OuterRef("project_id"), trace_id=OuterRef("trace_id"), id__lte=OuterRef("id")
    )

    def sum_sizes(queryset: Any) -> Coalesce:
        totals = queryset.values("trace_id").annotate(total=Sum("size")).values("total")
        return Coalesce(Subquery(totals), 0)

    rows.update(
        total_size=sum_sizes(earlier),
        settled_size=sum_sizes(earlier.filter(settle_at=None)),
        has_root=Exists(earlier.filter(has_root=True)),
    )


class Migration(migrations.Migration):
    dependencies = [("traces", "0001_initial")]

    operations = [
        migrations.AddField("stagedspans", "sent_by", models.CharField(default="", max_length=120)),
        migrations.AddField("stagedspans", "total_size", models.PositiveIntegerField(default=0)),
        migrations.AddField("stagedspans", "settled_size", models.PositiveIntegerField(default=0)),
        migrations.RunPython(compute_running_totals, migrations.RunPython.noop),
    ]
