import uuid
from typing import Any

from django.db import migrations, models

import kindgi_console.core.fields
from kindgi_console.core.migrations._search_index import build_index_drop


def set_case_keys(apps: Any, schema_editor: Any) -> None:
    corrections = apps.get_model("records", "Correction").objects
    corrections.using(schema_editor.connection.alias).update(case_key=models.F("id"))


class Migration(migrations.Migration):
    dependencies = [("records", "0004_contrast_count")]

    operations = [
        # SQLite rebuilds the table. The search index is created again after the migrations.
        migrations.RunPython(build_index_drop("records_correction"), migrations.RunPython.noop),
        migrations.AddField(
            model_name="correction",
            name="must_say",
            field=kindgi_console.core.fields.JsonTextField(null=True),
        ),
        migrations.AddField(
            model_name="correction",
            name="case_key",
            field=models.UUIDField(db_index=True, default=uuid.uuid4),
        ),
        migrations.RunPython(set_case_keys, migrations.RunPython.noop),
    ]
