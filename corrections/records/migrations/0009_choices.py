from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("records", "0008_rename_correction_count"),
    ]

    operations = [
        migrations.AlterField(
            model_name="correction",
            name="answer",
            field=models.CharField(
                choices=[("right", "Right"), ("wrong", "Wrong")], default="", max_length=5
            ),
        ),
        migrations.AlterField(
            model_name="correction",
            name="decisions",
            field=models.CharField(
                choices=[("right", "Right"), ("wrong", "Wrong")], default="", max_length=5
            ),
        ),
        migrations.AlterField(
            model_name="correction",
            name="sorted_to",
            field=models.CharField(
                choices=[
                    ("", "Nobody yet"),
                    ("developer", "Developer"),
                    ("owner", "Owner"),
                    ("improve", "Improve"),
                ],
                default="",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="correction",
            name="status",
            field=models.CharField(
                choices=[
                    ("open", "Open"),
                    ("being-fixed", "Being fixed"),
                    ("with-owner", "With the owner"),
                    ("fixed", "Fixed"),
                    ("wont-fix", "Won't fix"),
                    ("removed", "Removed"),
                ],
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="correctioncount",
            name="sorted_to",
            field=models.CharField(
                choices=[
                    ("", "Nobody yet"),
                    ("developer", "Developer"),
                    ("owner", "Owner"),
                    ("improve", "Improve"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="correctioncount",
            name="source",
            field=models.CharField(
                choices=[
                    ("experts", "Experts"),
                    ("members", "Members"),
                    ("end-users", "End Users"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="correctioncount",
            name="status",
            field=models.CharField(
                choices=[
                    ("open", "Open"),
                    ("being-fixed", "Being fixed"),
                    ("with-owner", "With the owner"),
                    ("fixed", "Fixed"),
                    ("wont-fix", "Won't fix"),
                    ("removed", "Removed"),
                ],
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="event",
            name="from_sorted_to",
            field=models.CharField(
                choices=[
                    ("", "Nobody yet"),
                    ("developer", "Developer"),
                    ("owner", "Owner"),
                    ("improve", "Improve"),
                ],
                default="",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="event",
            name="from_status",
            field=models.CharField(
                choices=[
                    ("open", "Open"),
                    ("being-fixed", "Being fixed"),
                    ("with-owner", "With the owner"),
                    ("fixed", "Fixed"),
                    ("wont-fix", "Won't fix"),
                    ("removed", "Removed"),
                ],
                default="",
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="event",
            name="kind",
            field=models.CharField(
                choices=[
                    ("saved", "saved it"),
                    ("replaced", "replaced their earlier correction"),
                    ("re-sorted", "handed it over"),
                    ("status-set", "changed its status"),
                    ("removed", "removed it"),
                    ("fixed", "released a version that passes it"),
                    ("reopened", "released a version that fails it"),
                    ("overruled", "overruled it"),
                    ("upheld", "changed the ruling in its favour"),
                    ("taken", "started Improve on it"),
                    ("suggested", "suggested a change that passes it"),
                    ("put-back", "took it back from Improve"),
                ],
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="event",
            name="to_sorted_to",
            field=models.CharField(
                choices=[
                    ("", "Nobody yet"),
                    ("developer", "Developer"),
                    ("owner", "Owner"),
                    ("improve", "Improve"),
                ],
                default="",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="event",
            name="to_status",
            field=models.CharField(
                choices=[
                    ("open", "Open"),
                    ("being-fixed", "Being fixed"),
                    ("with-owner", "With the owner"),
                    ("fixed", "Fixed"),
                    ("wont-fix", "Won't fix"),
                    ("removed", "Removed"),
                ],
                max_length=12,
            ),
        ),
    ]
