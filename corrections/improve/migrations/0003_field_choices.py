from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("improve", "0002_reset_unreleased_latest"),
    ]

    operations = [
        migrations.AlterField(
            model_name="improvecase",
            name="after",
            field=models.CharField(
                choices=[
                    ("fail", "Failed"),
                    ("unchecked", "Unchecked"),
                    ("error", "Error"),
                    ("pass", "Passed"),
                ],
                default="",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="improvecase",
            name="before",
            field=models.CharField(
                choices=[
                    ("fail", "Failed"),
                    ("unchecked", "Unchecked"),
                    ("error", "Error"),
                    ("pass", "Passed"),
                ],
                default="",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="improverun",
            name="group_weights",
            field=models.CharField(
                choices=[("as-recorded", "As Recorded"), ("experts-only", "Experts Only")],
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="improverun",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("suggested", "Suggested"),
                    ("nothing-better", "Nothing Better"),
                    ("capped", "Capped"),
                ],
                default="",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="improverun",
            name="stage",
            field=models.CharField(
                choices=[
                    ("waiting", "Waiting"),
                    ("searching", "Searching"),
                    ("proving", "Proving"),
                    ("ended", "Ended"),
                ],
                default="waiting",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="improverun",
            name="status",
            field=models.CharField(
                choices=[
                    ("pending", "Pending"),
                    ("running", "Running"),
                    ("completed", "Completed"),
                    ("failed", "Failed"),
                    ("cancelled", "Cancelled"),
                ],
                default="pending",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="schedule",
            name="source",
            field=models.CharField(
                choices=[("experts", "Experts"), ("everyone", "Everyone")],
                default="experts",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="suggestedchange",
            name="status",
            field=models.CharField(
                choices=[("open", "Open"), ("pinned", "Pinned"), ("withdrawn", "Withdrawn")],
                default="open",
                max_length=10,
            ),
        ),
    ]
