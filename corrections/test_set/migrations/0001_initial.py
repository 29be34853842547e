import uuid

import django.db.models.deletion
from django.db import migrations, models

import kindgi_console.core.clock
import kindgi_console.core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
        ("records", "0001_initial"),
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Retirement",
            fields=[
                (
                    "correction",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="records.correction",
                    ),
                ),
                ("reason", models.TextField()),
                ("by", models.CharField(default="", max_length=120)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
            ],
        ),
        migrations.CreateModel(
            name="FrozenCase",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField()),
                ("status", models.CharField(max_length=12)),
                ("fixed_in", models.CharField(default="", max_length=200)),
                ("weight", models.FloatField()),
                ("ungraded", kindgi_console.core.fields.JsonTextField(null=True)),
                ("outcome", models.CharField(default="", max_length=10)),
                (
                    "correction",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="records.correction",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TestRun",
            fields=[
                ("row", models.BigAutoField(primary_key=True, serialize=False)),
                ("id", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
                ("subject_kind", models.CharField(max_length=5)),
                ("subject_id", models.CharField(max_length=200)),
                ("subject_version", models.CharField(max_length=200)),
                ("runner", models.CharField(max_length=10)),
                ("repetitions", models.PositiveSmallIntegerField()),
                ("k", models.PositiveSmallIntegerField()),
                ("group_weights", models.CharField(max_length=12)),
                ("started_by", models.CharField(max_length=120)),
                ("status", models.CharField(default="pending", max_length=10)),
                ("error", models.TextField(default="")),
                ("case_count", models.PositiveIntegerField(default=0)),
                ("received", models.PositiveIntegerField(default=0)),
                ("completed_at", models.DateTimeField(null=True)),
                ("summary", kindgi_console.core.fields.JsonTextField(null=True)),
                ("moved", kindgi_console.core.fields.JsonTextField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="access.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("repetition", models.PositiveSmallIntegerField()),
                ("output_json", models.TextField(default="")),
                ("source_run_id", models.UUIDField(db_index=True, null=True)),
                ("error", models.TextField(default="")),
                ("diverged", models.BooleanField(default=False)),
                ("rulings", kindgi_console.core.fields.JsonTextField(null=True)),
                ("outcome", models.CharField(max_length=10)),
                ("reasons", kindgi_console.core.fields.JsonTextField()),
                ("counts", kindgi_console.core.fields.JsonTextField()),
                (
                    "case",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="test_set.frozencase",
                    ),
                ),
                (
                    "judge_for",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="to_judge",
                        to="test_set.testrun",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Release",
            fields=[
                (
                    "agent",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="runs.agent",
                    ),
                ),
                ("version", models.CharField(max_length=200)),
                ("how", models.CharField(max_length=10)),
                ("by", models.CharField(max_length=120)),
                (
                    "test_run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="test_set.testrun",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="frozencase",
            name="test_run",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="cases",
                to="test_set.testrun",
            ),
        ),
        migrations.AddIndex(
            model_name="testrun",
            index=models.Index(
                fields=["project", "created_at", "row"], name="test_set_te_project_b8bee6_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="testrun",
            index=models.Index(
                fields=["project", "subject_id", "created_at", "row"],
                name="test_set_te_project_440e70_idx",
            ),
        ),
        migrations.AddConstraint(
            model_name="result",
            constraint=models.UniqueConstraint(fields=("case", "repetition"), name="one_result"),
        ),
        migrations.AddIndex(
            model_name="frozencase",
            index=models.Index(
                fields=["test_run", "created_at", "id"], name="test_set_fr_test_ru_c6303a_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="frozencase",
            index=models.Index(
                fields=["test_run", "outcome", "created_at", "id"],
                name="test_set_fr_test_ru_b6f576_idx",
            ),
        ),
        migrations.AddConstraint(
            model_name="frozencase",
            constraint=models.UniqueConstraint(
                fields=("test_run", "correction"), name="one_frozen_case"
            ),
        ),
    ]
