from typing import Any

from django.db import migrations


def remove_search_text(apps: Any, schema_editor: Any) -> None:
    exports = apps.get_model("access", "AuditEvent").objects.filter(
        kind__in=["corrections-export-started", "corrections-exported"]
    )
    for event in exports.iterator():
        filters = event.details.get("filters", {})
        if private_names := filters.keys() & {"q", "participantId", "tools"}:
            filters.update(dict.fromkeys(private_names, "(not recorded)"))
            event.save(update_fields=["details"])


class Migration(migrations.Migration):
    dependencies = [("access", "0001_initial")]

    operations = [migrations.RunPython(remove_search_text, migrations.RunPython.noop)]
