from typing import Any

from django.db import migrations
from django.utils import timezone


def enqueue_reconciliation(apps: Any, schema_editor: Any) -> None:
    """Open items may wait for a removed group, have a failed run, or lack their blind rows."""
    if apps.get_model("expert_queue", "Item").objects.filter(state="open").exists():
        apps.get_model("core", "Job").objects.create(kind="queue.reconcile", due_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0001_initial"),
        ("expert_queue", "0002_review_filters_and_skipped_runs"),
        ("groups", "0002_blind_review"),
    ]

    operations = [migrations.RunPython(enqueue_reconciliation, migrations.RunPython.noop)]
