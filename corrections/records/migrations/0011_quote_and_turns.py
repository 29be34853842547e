from django.db import migrations, models

import kindgi_console.core.fields
from kindgi_console.core.migrations._search_index import build_index_drop


class Migration(migrations.Migration):
    dependencies = [("records", "0010_subject_kind_choices")]

    operations = [
        # SQLite rebuilds the table. The search index is created again after the migrations.
        migrations.RunPython(build_index_drop("records_correction"), migrations.RunPython.noop),
        migrations.AddField(
            model_name="correction", name="quote", field=models.TextField(default="")
        ),
        migrations.AddField(
            model_name="correction",
            name="turns",
            field=kindgi_console.core.fields.JsonTextField(null=True),
        ),
    ]
