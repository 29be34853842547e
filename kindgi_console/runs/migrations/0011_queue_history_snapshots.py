from typing import Any

from django.db import migrations
from django.db.models import Max
from django.utils import timezone


def queue_history_snapshots(apps: Any, schema_editor: Any) -> None:
    """Stored corrections have no history."""
    corrections = apps.get_model("records", "Correction").objects
    in_conversation = corrections.filter(run__conversation_id__isnull=False)
    if last_row := in_conversation.aggregate(last=Max("row"))["last"]:
        apps.get_model("core", "Job").objects.create(
            kind="records.snapshot-histories",
            arguments={"last_row": last_row},
            due_at=timezone.now(),
        )


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0001_initial"),
        ("records", "0001_initial"),
        ("runs", "0010_conversation_history"),
    ]

    operations = [migrations.RunPython(queue_history_snapshots, migrations.RunPython.noop)]
