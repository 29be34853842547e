from django.db import migrations, models

import kindgi_console.core.fields
from kindgi_console.core.migrations._search_index import build_index_drop


class Migration(migrations.Migration):
    dependencies = [("records", "0005_must_say_and_case_key")]

    operations = [
        # SQLite rebuilds the table. The search index is created again after the migrations.
        migrations.RunPython(build_index_drop("records_correction"), migrations.RunPython.noop),
        migrations.RemoveConstraint(
            model_name="tally",
            name="one_tally",
        ),
        migrations.RemoveIndex(
            model_name="correction",
            name="corrections_mended",
        ),
        migrations.AddField(
            model_name="correction",
            name="case_metadata",
            field=kindgi_console.core.fields.JsonTextField(null=True),
        ),
        migrations.AddField(
            model_name="correction",
            name="is_marked_right",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="correction",
            name="is_trial",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="tally",
            name="is_marked_right",
            field=models.BooleanField(default=False),
        ),
        migrations.AddIndex(
            model_name="correction",
            index=models.Index(
                condition=models.Q(("is_marked_right", False), ("status", "fixed")),
                fields=["made_by", "subject_id", "created_at", "row"],
                name="corrections_mended",
            ),
        ),
        migrations.AddConstraint(
            model_name="tally",
            constraint=models.UniqueConstraint(
                fields=(
                    "project",
                    "subject_kind",
                    "subject_id",
                    "status",
                    "sorted_to",
                    "tools_involved",
                    "trusted",
                    "source",
                    "group",
                    "is_marked_right",
                ),
                name="one_tally",
            ),
        ),
    ]
