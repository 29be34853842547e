from django.db import migrations, models

from kindgi_console.core.migrations._search_index import build_index_drop


class Migration(migrations.Migration):
    dependencies = [
        ("access", "0001_initial"),
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="run",
            name="runs_of_status",
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("status", "completed"), _negated=True),
                fields=["status", "created_at", "row"],
                include=("project",),
                name="runs_of_status",
            ),
        ),
        migrations.RunPython(build_index_drop("runs_run"), migrations.RunPython.noop),
    ]
