import uuid

import django.db.models.deletion
from django.db import migrations, models

import kindgi_console.core.clock
import kindgi_console.core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="CorrectorGroup",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("agent_id", models.CharField(default="", max_length=200)),
                ("name", models.CharField(max_length=100)),
                ("weight", models.FloatField()),
                ("description", models.TextField(default="")),
                ("assertable_by", kindgi_console.core.fields.JsonTextField(null=True)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
                ("updated_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
                ("unregistered_at", models.DateTimeField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, to="access.project"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("unregistered_at", None)),
                        fields=("project", "agent_id", "name"),
                        name="one_live_group_name",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("project", None), ("unregistered_at", None)),
                        fields=("name",),
                        name="one_live_workspace_group_name",
                    ),
                ],
            },
        ),
    ]
