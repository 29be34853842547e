"""In the first release, a run of a suggested version made it Latest without a pin or a deploy."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import Exists, F, OuterRef


def reset_unreleased_latest(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    alias = schema_editor.connection.alias
    releases = apps.get_model("runs", "PinChange").objects.filter(
        agent=OuterRef("agent"), version=OuterRef("version__version"), action__in=["pin", "deploy"]
    )
    suggestions = apps.get_model("improve", "SuggestedChange").objects.using(alias)
    unreleased = suggestions.filter(~Exists(releases))
    for suggestion in list(unreleased.filter(version__version=F("agent__newest_version"))):
        agent = suggestion.agent
        versions = agent.versions.exclude(pk__in=unreleased.values("version"))
        newest = versions.order_by(F("last_arrival_at").desc(nulls_last=True), "-pk")[0]
        agent.newest_version = newest.version
        agent.save(update_fields=["newest_version"])


class Migration(migrations.Migration):
    dependencies = [("improve", "0001_initial")]

    operations = [migrations.RunPython(reset_unreleased_latest, migrations.RunPython.noop)]
