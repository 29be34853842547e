import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("runs", "0006_repeat_erasure")]

    operations = [
        migrations.CreateModel(
            name="ToolSetting",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tool", models.CharField(max_length=200)),
                ("effect", models.CharField(max_length=10)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tool_settings",
                        to="runs.agent",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("agent", "tool"), name="one_tool_setting")
                ]
            },
        ),
        # On SQLite, AddField would copy the whole table and drop its search triggers.
        migrations.RunSQL(
            "ALTER TABLE runs_run ADD COLUMN is_trial boolean NOT NULL DEFAULT false",
            "ALTER TABLE runs_run DROP COLUMN is_trial",
            state_operations=[
                migrations.AddField(
                    model_name="run",
                    name="is_trial",
                    field=models.BooleanField(db_default=False, default=False),
                )
            ],
        ),
    ]
