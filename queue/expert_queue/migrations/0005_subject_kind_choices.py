from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("expert_queue", "0004_standard_names"),
    ]

    operations = [
        migrations.AlterField(
            model_name="item",
            name="subject_kind",
            field=models.CharField(choices=[("agent", "Agent"), ("flow", "Flow")], max_length=5),
        ),
    ]
