"""Renames in the model state only: tables, columns, indexes and constraints keep their names."""

from django.db import migrations, models

import kindgi_console.core.fields

STATE_OPERATIONS = [
    migrations.RenameModel("Figure", "DailyCounter"),
    migrations.AlterModelTable("DailyCounter", "agreement_figure"),
    migrations.RenameField("dailycounter", "about", "dimensions"),
    migrations.RenameField("comparison", "figures", "counts"),
    migrations.RemoveConstraint(
        model_name="dailycounter",
        name="one_figure",
    ),
    migrations.AlterField(
        model_name="comparison",
        name="counts",
        field=kindgi_console.core.fields.JsonTextField(db_column="figures"),
    ),
    migrations.AlterField(
        model_name="dailycounter",
        name="dimensions",
        field=kindgi_console.core.fields.JsonTextField(db_column="about"),
    ),
    migrations.AlterField(
        model_name="disagreement",
        name="ruling",
        field=models.CharField(
            choices=[("right", "Right"), ("wrong", "Wrong")], default="", max_length=5
        ),
    ),
    migrations.AddConstraint(
        model_name="dailycounter",
        constraint=models.UniqueConstraint(
            fields=("project", "kind", "day", "dimensions"), name="one_figure"
        ),
    ),
]


class Migration(migrations.Migration):
    dependencies = [("agreement", "0001_initial")]
    operations = [migrations.SeparateDatabaseAndState(state_operations=STATE_OPERATIONS)]
