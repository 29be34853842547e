from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("records", "0009_choices"),
    ]

    operations = [
        migrations.AlterField(
            model_name="correction",
            name="subject_kind",
            field=models.CharField(choices=[("agent", "Agent"), ("flow", "Flow")], max_length=5),
        ),
    ]
