from typing import Any

from django.db import migrations, models
from django.utils import timezone


def queue_backfill(apps: Any, schema_editor: Any) -> None:
    """The job that sets `tool_failed` also sets `turn_count`."""
    jobs, kind = apps.get_model("core", "Job").objects, "runs.backfill-failed-calls"
    if apps.get_model("runs", "Run").objects.exists() and not jobs.filter(kind=kind).exists():
        jobs.create(kind=kind, due_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [("runs", "0012_failed_calls")]

    operations = [
        # On SQLite, AddField would copy the whole table and drop its search triggers.
        migrations.RunSQL(
            "ALTER TABLE runs_run ADD COLUMN turn_count integer NOT NULL DEFAULT 1"
            " CHECK (turn_count >= 0)",
            "ALTER TABLE runs_run DROP COLUMN turn_count",
            state_operations=[
                migrations.AddField(
                    model_name="run",
                    name="turn_count",
                    field=models.PositiveIntegerField(db_default=1, default=1),
                )
            ],
        ),
        migrations.RunPython(queue_backfill, migrations.RunPython.noop),
    ]
