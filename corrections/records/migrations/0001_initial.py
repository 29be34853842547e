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
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("thread", models.UUIDField(db_index=True)),
                ("correction_id", models.UUIDField()),
                ("kind", models.CharField(max_length=12)),
                ("by", models.CharField(max_length=120)),
                ("created_at", models.DateTimeField()),
                ("from_status", models.CharField(default="", max_length=12)),
                ("from_sorted_to", models.CharField(default="", max_length=10)),
                ("to_status", models.CharField(max_length=12)),
                ("to_sorted_to", models.CharField(default="", max_length=10)),
                ("why", models.TextField(default="")),
                ("link", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="Correction",
            fields=[
                ("row", models.BigAutoField(primary_key=True, serialize=False)),
                ("id", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
                ("subject_kind", models.CharField(max_length=5)),
                ("subject_id", models.CharField(max_length=200)),
                ("subject_version", models.CharField(max_length=200)),
                ("made_by", models.CharField(max_length=120)),
                ("participant_id", models.CharField(default="", max_length=200)),
                ("expert", models.BooleanField(default=False)),
                ("decisions", models.CharField(default="", max_length=5)),
                ("should_call", kindgi_console.core.fields.JsonTextField(null=True)),
                ("must_not_call", kindgi_console.core.fields.JsonTextField(null=True)),
                ("must_not_call_with", kindgi_console.core.fields.JsonTextField(null=True)),
                ("no_other_calls", kindgi_console.core.fields.JsonTextField(null=True)),
                ("answer", models.CharField(default="", max_length=5)),
                ("should_say", models.TextField(default="")),
                ("why", models.TextField(default="")),
                ("items", kindgi_console.core.fields.JsonTextField(null=True)),
                ("call_marks", kindgi_console.core.fields.JsonTextField(null=True)),
                ("tools_involved", models.CharField(default="", max_length=200)),
                ("contrasts", kindgi_console.core.fields.JsonTextField(null=True)),
                ("search_text", models.TextField(default="")),
                ("status", models.CharField(max_length=12)),
                ("sorted_to", models.CharField(default="", max_length=10)),
                ("link", models.TextField(default="")),
                ("sorted", kindgi_console.core.fields.JsonTextField(null=True)),
                ("fixed_in", kindgi_console.core.fields.JsonTextField(null=True)),
                ("reopened_in", kindgi_console.core.fields.JsonTextField(null=True)),
                ("status_note", kindgi_console.core.fields.JsonTextField(null=True)),
                ("updated_at", models.DateTimeField()),
                ("unregistered_at", models.DateTimeField(null=True)),
                ("superseded_by", models.UUIDField(null=True)),
                ("thread", models.UUIDField()),
                (
                    "content",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="corrections",
                        to="runs.runcontent",
                    ),
                ),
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
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="corrections",
                        to="runs.run",
                        to_field="id",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("superseded_by", None)),
                        fields=["created_at", "row"],
                        name="corrections_newest",
                    ),
                    models.Index(
                        condition=models.Q(("superseded_by", None)),
                        fields=["project", "created_at", "row"],
                        name="corrections_of_project",
                    ),
                    models.Index(
                        condition=models.Q(("superseded_by", None)),
                        fields=["subject_id", "created_at", "row"],
                        name="corrections_of_subject",
                    ),
                    models.Index(
                        condition=models.Q(("superseded_by", None)),
                        fields=["project", "subject_id", "created_at", "row"],
                        name="corrections_of_project_subject",
                    ),
                    models.Index(
                        condition=models.Q(("superseded_by", None)),
                        fields=["subject_id", "subject_version", "created_at", "row"],
                        name="corrections_of_version",
                    ),
                    models.Index(
                        condition=models.Q(("superseded_by", None)),
                        fields=["project", "status", "sorted_to", "created_at", "row"],
                        name="corrections_to_fix",
                    ),
                    models.Index(
                        condition=models.Q(("superseded_by", None)),
                        fields=[
                            "project",
                            "subject_id",
                            "status",
                            "sorted_to",
                            "created_at",
                            "row",
                        ],
                        name="corrections_of_subject_to_fix",
                    ),
                    models.Index(
                        condition=models.Q(("expert", True)),
                        fields=["project", "status", "sorted_to", "created_at", "row"],
                        name="experts_to_fix",
                    ),
                    models.Index(
                        condition=models.Q(("expert", True)),
                        fields=[
                            "project",
                            "subject_id",
                            "status",
                            "sorted_to",
                            "created_at",
                            "row",
                        ],
                        name="experts_of_subject_to_fix",
                    ),
                    models.Index(
                        condition=models.Q(("expert", False), ("participant_id__gt", "")),
                        fields=["project", "status", "sorted_to", "created_at", "row"],
                        name="end_users_to_fix",
                    ),
                    models.Index(
                        condition=models.Q(("expert", False), ("participant_id__gt", "")),
                        fields=[
                            "project",
                            "subject_id",
                            "status",
                            "sorted_to",
                            "created_at",
                            "row",
                        ],
                        name="end_users_of_subject_to_fix",
                    ),
                    models.Index(
                        condition=models.Q(("tools_involved__gt", "")),
                        fields=[
                            "project",
                            "tools_involved",
                            "status",
                            "sorted_to",
                            "created_at",
                            "row",
                        ],
                        name="corrections_of_tools",
                    ),
                    models.Index(
                        condition=models.Q(
                            ("status", "fixed"),
                            models.Q(("updated_at", models.F("created_at")), _negated=True),
                        ),
                        fields=["made_by", "subject_id", "created_at", "row"],
                        name="corrections_mended",
                    ),
                    models.Index(
                        condition=models.Q(("superseded_by", None)),
                        fields=["made_by", "created_at", "row"],
                        name="corrections_of_author",
                    ),
                    models.Index(
                        condition=models.Q(("participant_id__gt", "")),
                        fields=["participant_id", "created_at", "row"],
                        name="corrections_of_participant",
                    ),
                    models.Index(
                        condition=models.Q(("group__isnull", False)),
                        fields=["group", "created_at", "row"],
                        name="corrections_of_group",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("unregistered_at", None)),
                        fields=("run", "made_by", "participant_id"),
                        name="one_live",
                    )
                ],
            },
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
                ("subject_kind", models.CharField(max_length=5)),
                ("subject_id", models.CharField(max_length=200)),
                ("status", models.CharField(max_length=12)),
                ("sorted_to", models.CharField(max_length=10)),
                ("tools_involved", models.CharField(max_length=200)),
                ("trusted", models.BooleanField()),
                ("source", models.CharField(max_length=10)),
                ("group", models.CharField(max_length=36)),
                ("count", models.IntegerField()),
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
                        fields=(
                            "project",
                            "subject_kind",
                            "subject_id",
                            "status",
                            "sorted_to",
                            "tools_involved",
                            "trusted",
                            "source",
                            "group",
                        ),
                        name="one_tally",
                    )
                ],
            },
        ),
    ]
