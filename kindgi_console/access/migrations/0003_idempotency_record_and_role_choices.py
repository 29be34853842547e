"""Renames and choices in the model state only. No table or column changes."""

from django.db import migrations, models

PROJECT_ROLES = [
    ("app", "App"),
    ("viewer", "Viewer"),
    ("corrector", "Corrector"),
    ("editor", "Editor"),
    ("admin", "Admin"),
    ("owner", "Owner"),
]
REVIEWER_ROLES = [("standard", "Standard"), ("senior", "Senior"), ("admin", "Admin")]


class Migration(migrations.Migration):
    dependencies = [("access", "0002_remove_search_text_from_audit_log")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameModel("StoredAnswer", "IdempotencyRecord"),
                migrations.AlterModelTable("idempotencyrecord", "access_storedanswer"),
                migrations.RenameField("idempotencyrecord", "asked", "request_digest"),
                migrations.AlterField(
                    "idempotencyrecord",
                    "request_digest",
                    models.CharField(max_length=32, db_column="asked"),
                ),
                migrations.AlterField(
                    "membership", "role", models.CharField(max_length=10, choices=PROJECT_ROLES)
                ),
                migrations.AlterField(
                    "token",
                    "project_role",
                    models.CharField(max_length=10, choices=PROJECT_ROLES, default=""),
                ),
                migrations.AlterField(
                    "user",
                    "reviewer_role",
                    models.CharField(max_length=10, choices=REVIEWER_ROLES, default=""),
                ),
            ]
        )
    ]
