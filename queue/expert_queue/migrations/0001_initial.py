import uuid

import django.db.models.deletion
from django.db import migrations, models

import kindgi_console.core.clock
import kindgi_console.core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
        ("groups", "0001_initial"),
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Item",
            fields=[
                ("subject_kind", models.CharField(max_length=5)),
                ("subject_id", models.CharField(max_length=200)),
                ("subject_version", models.CharField(max_length=200)),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="queue_item",
                        serialize=False,
                        to="runs.run",
                    ),
                ),
                ("by_hand", models.BooleanField(default=False)),
                ("added_at", models.DateTimeField()),
                ("state", models.CharField(max_length=10)),
                ("wanted", kindgi_console.core.fields.JsonTextField()),
                ("lacking", kindgi_console.core.fields.JsonTextField()),
                ("said", kindgi_console.core.fields.JsonTextField(null=True)),
                ("lane", models.BigIntegerField()),
                ("closed_at", models.DateTimeField(null=True)),
                ("closed_by", models.CharField(db_default="", max_length=120)),
                ("reason", models.TextField(db_default="")),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="access.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Rule",
            fields=[
                ("row", models.BigAutoField(primary_key=True, serialize=False)),
                ("id", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
                ("unregistered_at", models.DateTimeField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="access.project",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="RuleVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField()),
                ("is_current", models.BooleanField(default=True)),
                ("name", models.CharField(max_length=200)),
                ("when", kindgi_console.core.fields.JsonTextField(default=dict)),
                ("awaits_end_user", models.BooleanField(default=False)),
                ("sample", models.FloatField(default=1)),
                ("max_open", models.PositiveIntegerField(null=True)),
                ("enabled", models.BooleanField(default=True)),
                ("reviews", models.PositiveSmallIntegerField(null=True)),
                ("blind", models.BooleanField(null=True)),
                ("instructions", models.TextField(default="")),
                ("created_by", models.CharField(max_length=120)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
                (
                    "group",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="groups.correctorgroup",
                    ),
                ),
                (
                    "rule",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="expert_queue.rule",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("state", models.CharField(max_length=10)),
                ("added_at", models.DateTimeField()),
                (
                    "item",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entries",
                        to="expert_queue.item",
                    ),
                ),
                (
                    "rule",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="expert_queue.rule",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="expert_queue.ruleversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("rule_row", models.BigIntegerField()),
                ("lane", models.BigIntegerField()),
                ("state", models.CharField(max_length=10)),
                ("agent_id", models.CharField(max_length=200)),
                ("wanted", kindgi_console.core.fields.JsonTextField()),
                ("lacking", kindgi_console.core.fields.JsonTextField()),
                ("count", models.IntegerField()),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="access.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("who", models.CharField(max_length=120)),
                ("seat", models.CharField(default="", max_length=36)),
                ("held_until", models.DateTimeField(null=True)),
                ("skipped_at", models.DateTimeField(null=True)),
                (
                    "item",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="turns",
                        to="expert_queue.item",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="access.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TurnedAway",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("agent_version", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField()),
                ("count", models.PositiveIntegerField()),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="expert_queue.ruleversion",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                fields=["project", "state", "added_at", "run"], name="queue_of_state"
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(fields=["lane", "added_at", "run"], name="queue_of_lane"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("closed_at__isnull", False)),
                fields=["project", "state", "closed_at", "run", "added_at"],
                name="queue_closed",
            ),
        ),
        migrations.AddConstraint(
            model_name="ruleversion",
            constraint=models.UniqueConstraint(fields=("rule", "version"), name="one_rule_version"),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(fields=["rule", "state", "added_at", "id"], name="queue_of_rule"),
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=models.UniqueConstraint(fields=("item", "rule"), name="one_entry"),
        ),
        migrations.AddConstraint(
            model_name="tally",
            constraint=models.UniqueConstraint(
                fields=("project", "rule_row", "lane"), name="one_lane_tally"
            ),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["project", "who", "id"], name="turns_of_person"),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["project", "held_until"], name="turns_held"),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["project", "who", "skipped_at"], name="turns_skipped"),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.UniqueConstraint(fields=("item", "who"), name="one_turn"),
        ),
        migrations.AddIndex(
            model_name="turnedaway",
            index=models.Index(fields=["version", "created_at"], name="turned_away_when"),
        ),
    ]
