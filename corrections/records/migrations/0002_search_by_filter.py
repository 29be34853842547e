from django.db import migrations, models

from kindgi_console.core.migrations._search_index import build_index_drop


class Migration(migrations.Migration):
    dependencies = [
        ("access", "0001_initial"),
        ("groups", "0001_initial"),
        ("records", "0001_initial"),
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="correction",
            index=models.Index(
                condition=models.Q(
                    ("superseded_by", None), ("status__in", ("open", "being-fixed", "with-owner"))
                ),
                fields=["project", "sorted_to", "created_at", "row"],
                name="corrections_not_fixed",
            ),
        ),
        migrations.RunPython(build_index_drop("records_correction"), migrations.RunPython.noop),
    ]
