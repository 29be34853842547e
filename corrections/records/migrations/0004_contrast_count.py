from typing import Any

from django.db import migrations, models
from django.utils import timezone


def enqueue_backfill(apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection.alias
    if apps.get_model("records", "Correction").objects.using(database).exists():
        apps.get_model("core", "Job").objects.using(database).create(
            kind="records.backfill", due_at=timezone.now()
        )


class Migration(migrations.Migration):
    dependencies = [("core", "0001_initial"), ("records", "0003_search_by_list")]

    operations = [
        migrations.AddField(
            model_name="correction",
            name="contrast_count",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.RunPython(enqueue_backfill, migrations.RunPython.noop),
    ]
