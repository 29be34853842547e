from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0008_tried_versions"),
    ]

    operations = [
        migrations.AlterField(
            model_name="pinchange",
            name="action",
            field=models.CharField(
                choices=[("pin", "Pin"), ("unpin", "Unpin"), ("deploy", "Deploy")], max_length=10
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="status",
            field=models.CharField(
                choices=[
                    ("running", "Running"),
                    ("completed", "Completed"),
                    ("failed", "Failed"),
                    ("cancelled", "Cancelled"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="subject_kind",
            field=models.CharField(choices=[("agent", "Agent"), ("flow", "Flow")], max_length=5),
        ),
        migrations.AlterField(
            model_name="runcontent",
            name="subject_kind",
            field=models.CharField(choices=[("agent", "Agent"), ("flow", "Flow")], max_length=5),
        ),
        migrations.AlterField(
            model_name="toolsetting",
            name="effect",
            field=models.CharField(
                choices=[("read-only", "Read Only"), ("writes", "Writes"), ("unknown", "Unknown")],
                max_length=10,
            ),
        ),
    ]
