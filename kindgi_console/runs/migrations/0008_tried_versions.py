from typing import Any

from django.db import migrations, models


def mark_tried_versions(apps: Any, _schema_editor: Any) -> None:
    test_runs = apps.get_model("test_set", "TestRun").objects.filter(
        project_id=models.OuterRef("agent__project_id"),
        subject_kind="agent",
        subject_id=models.OuterRef("agent__name"),
        subject_version=models.OuterRef("version"),
    )
    versions = apps.get_model("runs", "AgentVersion").objects
    versions.filter(models.Exists(test_runs)).update(was_tried=True)


class Migration(migrations.Migration):
    dependencies = [("runs", "0007_tool_settings_and_trial_runs"), ("test_set", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="agentversion", name="was_tried", field=models.BooleanField(default=False)
        ),
        migrations.RunPython(mark_tried_versions, migrations.RunPython.noop),
    ]
