import uuid

import django.db.models.deletion
from django.db import migrations, models

import kindgi_console.core.clock
import kindgi_console.core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Comparison",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="runs.run",
                        to_field="id",
                    ),
                ),
                ("figures", kindgi_console.core.fields.JsonTextField()),
            ],
        ),
        migrations.CreateModel(
            name="Disagreement",
            fields=[
                ("row", models.BigAutoField(primary_key=True, serialize=False)),
                ("id", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
                ("part", models.TextField()),
                ("item_title", models.TextField(default="")),
                ("sides", kindgi_console.core.fields.JsonTextField()),
                ("ruling", models.CharField(default="", max_length=5)),
                ("reason", models.TextField(default="")),
                ("ruled_by", models.CharField(default="", max_length=120)),
                ("ruled_at", models.DateTimeField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="access.project",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="runs.run",
                        to_field="id",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("ruled_at__isnull", True)),
                        fields=["project", "created_at", "row"],
                        name="disagreements_open",
                    ),
                    models.Index(
                        condition=models.Q(("ruled_at__isnull", False)),
                        fields=["project", "ruled_at", "row"],
                        name="disagreements_ruled",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("run", "part"), name="one_disagreement")
                ],
            },
        ),
        migrations.CreateModel(
            name="Figure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=30)),
                ("day", models.DateField()),
                ("about", kindgi_console.core.fields.JsonTextField()),
                ("count", models.BigIntegerField()),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="access.project",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("project", "kind", "day", "about"), name="one_figure"
                    )
                ],
            },
        ),
    ]
