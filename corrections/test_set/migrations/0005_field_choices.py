from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("test_set", "0004_upgrade_stored_results"),
    ]

    operations = [
        migrations.AlterField(
            model_name="frozencase",
            name="outcome",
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
            model_name="release",
            name="how",
            field=models.CharField(
                choices=[
                    ("pin", "Pin"),
                    ("unpin", "Unpin"),
                    ("went-back", "Rollback"),
                    ("latest", "Latest"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="result",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("fail", "Failed"),
                    ("unchecked", "Unchecked"),
                    ("error", "Error"),
                    ("pass", "Passed"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="resultmark",
            name="part",
            field=models.CharField(
                choices=[("decisions", "Decisions"), ("answer", "Answer"), ("items", "Items")],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="resultmark",
            name="verdict",
            field=models.CharField(choices=[("right", "Right"), ("wrong", "Wrong")], max_length=5),
        ),
        migrations.AlterField(
            model_name="testrun",
            name="group_weights",
            field=models.CharField(
                choices=[("as-recorded", "As Recorded"), ("experts-only", "Experts Only")],
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="testrun",
            name="runner",
            field=models.CharField(
                choices=[("external", "External"), ("server", "Server"), ("recorded", "Recorded")],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="testrun",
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
    ]
