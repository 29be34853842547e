import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import kindgi_console.core.clock
import kindgi_console.core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Agent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("pinned_version", models.CharField(default="", max_length=200)),
                ("pinned_at", models.DateTimeField(null=True)),
                ("deployed_version", models.CharField(default="", max_length=200)),
                ("newest_version", models.CharField(default="", max_length=200)),
                ("newest_run_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="agents",
                        to="access.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AgentVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.CharField(max_length=200)),
                ("display_name", models.CharField(default="", max_length=200)),
                ("instructions", models.TextField(default="")),
                ("prompt_digest", models.CharField(default="", max_length=32)),
                ("last_arrival_at", models.DateTimeField(null=True)),
                ("declared_tools", kindgi_console.core.fields.JsonTextField(default=dict)),
                ("seen_tools", kindgi_console.core.fields.JsonTextField(default=dict)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="runs.agent",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PinChange",
            fields=[
                ("row", models.BigAutoField(primary_key=True, serialize=False)),
                ("id", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
                ("action", models.CharField(max_length=10)),
                ("version", models.CharField(max_length=200)),
                ("previous_version", models.CharField(max_length=200)),
                ("test_run_id", models.UUIDField(null=True)),
                ("reason", models.TextField(default="")),
                ("made_by", models.CharField(max_length=120)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pin_changes",
                        to="runs.agent",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="RunContent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject_kind", models.CharField(max_length=5)),
                ("subject_id", models.CharField(max_length=200)),
                ("subject_version", models.CharField(max_length=200)),
                ("run_id", models.UUIDField()),
                ("set_aside", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
                ("instructions", models.TextField(default="")),
                ("input_json", models.TextField(default="")),
                ("output_json", models.TextField(default="")),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("set_aside", True)), fields=["run_id"], name="set_aside"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("row", models.BigAutoField(primary_key=True, serialize=False)),
                ("id", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
                ("subject_kind", models.CharField(max_length=5)),
                ("subject_id", models.CharField(max_length=200)),
                ("subject_version", models.CharField(max_length=200)),
                ("digest", models.CharField(default="", max_length=32)),
                ("status", models.CharField(max_length=10)),
                ("conversation_id", models.UUIDField(null=True)),
                ("trace_id", models.CharField(default="", max_length=32)),
                ("question", models.CharField(default="", max_length=200)),
                ("call_count", models.PositiveIntegerField(default=0)),
                ("tools_called", kindgi_console.core.fields.JsonTextField(default=list)),
                ("tool_failed", models.BooleanField(default=False)),
                ("metadata", kindgi_console.core.fields.JsonTextField(null=True)),
                ("via_pin", models.BooleanField(default=False)),
                ("updated_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
                ("completed_at", models.DateTimeField(null=True)),
                ("content_erased_at", models.DateTimeField(null=True)),
                ("erased_for_privacy", models.BooleanField(default=False)),
                ("search_text", models.TextField(default="")),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="access.project",
                    ),
                ),
                (
                    "content",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="runs.runcontent",
                    ),
                ),
            ],
            options={
                "base_manager_name": "objects",
            },
        ),
        migrations.AddConstraint(
            model_name="agent",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_agent"),
        ),
        migrations.AddConstraint(
            model_name="agentversion",
            constraint=models.UniqueConstraint(fields=("agent", "version"), name="one_version"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["created_at", "row"], name="runs_run_created_78ba3b_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["project", "created_at", "row"], name="runs_run_project_7d83a7_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["subject_id", "created_at", "row"], name="runs_run_subject_51d453_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["project", "subject_id", "created_at", "row"],
                name="runs_run_project_c86aec_idx",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["project", "subject_id", "subject_version", "created_at", "row"],
                name="runs_run_project_20d64c_idx",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["subject_version", "created_at", "row"], name="runs_run_subject_6b7920_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("status", "completed"), _negated=True),
                fields=["status", "created_at", "row"],
                name="runs_of_status",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("status", "completed"), _negated=True),
                fields=["project", "status", "created_at", "row"],
                name="runs_of_project_status",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("status", "completed"), _negated=True),
                fields=["subject_id", "status", "created_at", "row"],
                name="runs_of_subject_status",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("content_erased_at", None)),
                fields=["project", "created_at"],
                name="unerased_runs",
            ),
        ),
    ]
