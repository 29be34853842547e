from typing import Any

from django.db import migrations
from django.utils import timezone


def queue_repeat_erasure(apps: Any, schema_editor: Any) -> None:
    """The first release left text of erased runs in corrections and test results."""
    if apps.get_model("runs", "Run").objects.exclude(content_erased_at=None).exists():
        jobs = apps.get_model("core", "Job").objects
        jobs.create(kind="runs.repeat-erasure", due_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [("core", "0001_initial"), ("runs", "0005_sender_and_opened_at")]

    operations = [migrations.RunPython(queue_repeat_erasure, migrations.RunPython.noop)]
