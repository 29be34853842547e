from django.db import migrations

from kindgi_console.core.migrations._search_index import build_index_drop


class Migration(migrations.Migration):
    """Drop the indexes that held filter columns. `install_indexes` creates their replacements."""

    dependencies = [("core", "0002_form_submission")]

    operations = [
        operation
        for table in ("runs_run", "records_correction")
        for operation in (
            migrations.RunPython(build_index_drop(table), build_index_drop(table)),
            migrations.RunSQL(
                f"DROP INDEX IF EXISTS {table}_search_blocks", migrations.RunSQL.noop
            ),
        )
    ]
