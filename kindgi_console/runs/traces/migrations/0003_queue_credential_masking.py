from typing import Any

from django.db import migrations
from django.utils import timezone


def queue_masking_job(apps: Any, schema_editor: Any) -> None:
    stored = (apps.get_model("runs", "Run"), apps.get_model("traces", "StagedSpans"))
    if any(model.objects.exists() for model in stored):
        jobs = apps.get_model("core", "Job").objects
        jobs.create(kind="runs.mask-credentials", due_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0001_initial"),
        ("runs", "0005_sender_and_opened_at"),
        ("traces", "0002_running_totals"),
    ]

    operations = [migrations.RunPython(queue_masking_job, migrations.RunPython.noop)]
