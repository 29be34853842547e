import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="StagedSpans",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("trace_id", models.CharField(max_length=32)),
                ("spans", models.TextField()),
                ("size", models.PositiveIntegerField()),
                ("has_root", models.BooleanField()),
                ("received_at", models.DateTimeField()),
                ("settle_at", models.DateTimeField(null=True)),
                ("importer", models.CharField(default="", max_length=120)),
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
            options={
                "indexes": [
                    models.Index(
                        fields=["trace_id", "project"], name="traces_stag_trace_i_a74a5f_idx"
                    ),
                    models.Index(
                        condition=models.Q(("settle_at__isnull", False)),
                        fields=["project", "importer"],
                        name="unsettled_spans",
                    ),
                ],
            },
        ),
    ]
