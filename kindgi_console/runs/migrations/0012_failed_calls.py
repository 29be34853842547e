from typing import Any

from django.db import migrations, models
from django.utils import timezone


def queue_failed_calls_backfill(apps: Any, schema_editor: Any) -> None:
    """Stored runs have `tool_failed` only if the sender flagged a call."""
    if apps.get_model("runs", "Run").objects.filter(tool_failed=False, call_count__gt=0).exists():
        jobs = apps.get_model("core", "Job").objects
        jobs.create(kind="runs.backfill-failed-calls", due_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [("runs", "0011_queue_history_snapshots")]

    operations = [
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(tool_failed=True),
                fields=["project", "created_at", "row"],
                name="runs_with_failed_call",
            ),
        ),
        migrations.RunPython(queue_failed_calls_backfill, migrations.RunPython.noop),
    ]
