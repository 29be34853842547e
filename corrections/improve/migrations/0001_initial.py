import uuid

import django.db.models.deletion
from django.db import migrations, models

import kindgi_console.core.clock


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
        ("records", "0001_initial"),
        ("runs", "0001_initial"),
        ("test_set", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="ImproveRun",
            fields=[
                ("row", models.BigAutoField(primary_key=True, serialize=False)),
                ("id", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
                ("version", models.CharField(max_length=200)),
                ("group_weights", models.CharField(max_length=12)),
                ("started_by", models.CharField(max_length=120)),
                ("schedule_id", models.UUIDField(null=True)),
                ("max_candidates", models.PositiveIntegerField()),
                ("max_cost_usd", models.FloatField()),
                ("max_model_calls", models.PositiveIntegerField(null=True)),
                ("input_price", models.FloatField(null=True)),
                ("output_price", models.FloatField(null=True)),
                ("status", models.CharField(default="pending", max_length=10)),
                ("stage", models.CharField(default="waiting", max_length=10)),
                ("candidates", models.PositiveIntegerField(default=0)),
                ("replays", models.PositiveIntegerField(default=0)),
                ("model_calls", models.PositiveIntegerField(default=0)),
                ("input_tokens", models.BigIntegerField(default=0)),
                ("output_tokens", models.BigIntegerField(default=0)),
                ("case_count", models.PositiveIntegerField()),
                ("taken_count", models.PositiveIntegerField()),
                ("set_aside_count", models.PositiveIntegerField()),
                ("outcome", models.CharField(default="", max_length=16)),
                ("reason", models.TextField(default="")),
                ("completed_at", models.DateTimeField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="runs.agent"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="access.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ImproveCase",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField()),
                ("taken", models.BooleanField()),
                ("set_aside", models.BooleanField()),
                ("before", models.CharField(default="", max_length=10)),
                ("after", models.CharField(default="", max_length=10)),
                (
                    "correction",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="records.correction",
                    ),
                ),
                (
                    "improve_run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="cases",
                        to="improve.improverun",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                ("row", models.BigAutoField(primary_key=True, serialize=False)),
                ("id", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
                ("cron_expression", models.CharField(max_length=200)),
                ("corrections", models.PositiveIntegerField(default=5)),
                ("source", models.CharField(default="experts", max_length=10)),
                ("run_cap_usd", models.FloatField(default=5)),
                ("month_cap_usd", models.FloatField(default=20)),
                ("created_by", models.CharField(max_length=120)),
                ("next_fire_at", models.DateTimeField(db_index=True, null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="runs.agent"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="access.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Fire",
            fields=[
                ("row", models.BigAutoField(primary_key=True, serialize=False)),
                ("id", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
                ("due_at", models.DateTimeField(null=True)),
                ("reason", models.TextField(default="")),
                (
                    "improve_run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="improve.improverun",
                    ),
                ),
                (
                    "schedule",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="fires",
                        to="improve.schedule",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SuggestedChange",
            fields=[
                ("row", models.BigAutoField(primary_key=True, serialize=False)),
                ("id", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
                ("base_instructions", models.TextField()),
                ("erased", models.BooleanField(default=False)),
                ("status", models.CharField(default="open", max_length=10)),
                ("decided_by", models.CharField(default="", max_length=120)),
                ("decided_at", models.DateTimeField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="runs.agent"
                    ),
                ),
                (
                    "improve_run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="suggestion",
                        to="improve.improverun",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="access.project"
                    ),
                ),
                (
                    "test_run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="test_set.testrun",
                    ),
                ),
                (
                    "version",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, to="runs.agentversion"
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="improverun",
            index=models.Index(
                fields=["agent", "created_at", "row"], name="improve_imp_agent_i_0299f6_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="improverun",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status__in", ("pending", "running"))),
                fields=("agent",),
                name="one_improve_run",
            ),
        ),
        migrations.AddConstraint(
            model_name="schedule",
            constraint=models.UniqueConstraint(fields=("agent",), name="one_schedule"),
        ),
        migrations.AddIndex(
            model_name="fire",
            index=models.Index(
                fields=["schedule", "created_at", "row"], name="improve_fir_schedul_606d33_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="fire",
            constraint=models.UniqueConstraint(fields=("schedule", "due_at"), name="one_fire"),
        ),
        migrations.AddIndex(
            model_name="suggestedchange",
            index=models.Index(
                fields=["agent", "created_at", "row"], name="improve_sug_agent_i_34fe1d_idx"
            ),
        ),
    ]
