from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("runs", "0003_search_by_list")]

    operations = [
        migrations.AlterField(
            model_name="run",
            name="content",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=models.PROTECT,
                related_name="+",
                to="runs.runcontent",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("content__isnull", False)),
                fields=("content",),
                name="own_content",
            ),
        ),
    ]
