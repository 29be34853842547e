from django.db import migrations

from kindgi_console.core.search.indexes import dropping_index


class Migration(migrations.Migration):
    dependencies = [("records", "0002_search_by_filter")]

    operations = [
        migrations.RunPython(dropping_index("records_correction"), migrations.RunPython.noop)
    ]
