from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("test_set", "0005_field_choices"),
    ]

    operations = [
        migrations.AlterField(
            model_name="testrun",
            name="subject_kind",
            field=models.CharField(choices=[("agent", "Agent"), ("flow", "Flow")], max_length=5),
        ),
    ]
