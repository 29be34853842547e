from django.db import migrations, models

import kindgi_console.core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=60)),
                ("arguments", kindgi_console.core.fields.JsonTextField(default=dict)),
                ("key", models.CharField(max_length=200, null=True, unique=True)),
                ("due_at", models.DateTimeField(db_index=True)),
                ("holder", models.UUIDField(null=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
            ],
        ),
    ]
