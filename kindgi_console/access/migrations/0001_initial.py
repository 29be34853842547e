import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import kindgi_console.core.clock
import kindgi_console.core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="User",
            fields=[
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("display_name", models.CharField(max_length=200)),
                ("email", models.EmailField(blank=True, max_length=254, null=True, unique=True)),
                ("is_workspace_admin", models.BooleanField(default=False)),
                ("reviewer_role", models.CharField(default="", max_length=10)),
                ("is_active", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Workspace",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("sets_password", models.BooleanField()),
                ("landing", models.TextField(default="")),
                ("expires_at", models.DateTimeField()),
                (
                    "issued_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Project",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=200)),
                ("slug", models.CharField(max_length=100, unique=True)),
                ("description", models.TextField(default="")),
                ("is_default", models.BooleanField(default=False)),
                ("sort_end_user_corrections", models.BooleanField(default=False)),
                ("run_retention_days", models.PositiveIntegerField(null=True)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
                ("updated_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("is_default", True)),
                        fields=("is_default",),
                        name="one_default",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="StoredAnswer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=32)),
                ("asked", models.CharField(max_length=32)),
                ("roles", kindgi_console.core.fields.JsonTextField()),
                ("status", models.PositiveSmallIntegerField()),
                ("body", models.TextField(null=True)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("key",), name="one_answer")],
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("label", models.CharField(default="", max_length=200)),
                ("service", models.CharField(default="", max_length=100)),
                ("project_role", models.CharField(default="", max_length=10)),
                ("created_by", models.CharField(default="", max_length=120)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
                ("expires_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to="access.project",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("role", models.CharField(max_length=10)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="access.project",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "user"), name="one_membership")
                ],
            },
        ),
        migrations.CreateModel(
            name="AuditEvent",
            fields=[
                ("row", models.BigAutoField(primary_key=True, serialize=False)),
                ("id", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("created_at", models.DateTimeField(default=kindgi_console.core.clock.now)),
                ("kind", models.CharField(max_length=60)),
                ("actor", models.CharField(max_length=120)),
                ("outcome", models.CharField(default="", max_length=20)),
                ("details", kindgi_console.core.fields.JsonTextField(default=dict)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="access.project",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["created_at", "row"], name="access_audi_created_bad991_idx"
                    ),
                    models.Index(
                        fields=["project", "created_at", "row"],
                        name="access_audi_project_62ddbb_idx",
                    ),
                    models.Index(
                        fields=["kind", "created_at", "row"], name="access_audi_kind_098da3_idx"
                    ),
                    models.Index(
                        fields=["project", "kind", "created_at", "row"],
                        name="access_audi_project_65d25b_idx",
                    ),
                ],
            },
        ),
    ]
