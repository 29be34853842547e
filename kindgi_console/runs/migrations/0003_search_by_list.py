from django.db import migrations

from kindgi_console.core.migrations._search_index import build_index_drop


class Migration(migrations.Migration):
    dependencies = [("runs", "0002_search_by_filter")]

    operations = [migrations.RunPython(build_index_drop("runs_run"), migrations.RunPython.noop)]
