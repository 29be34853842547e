"""Renames in the model state only: tables, columns, indexes and constraints keep their names."""

from django.db import migrations

STATE_OPERATIONS = [
    migrations.RenameModel("Tally", "CorrectionCount"),
    migrations.AlterModelTable("CorrectionCount", "records_tally"),
]


class Migration(migrations.Migration):
    dependencies = [("records", "0007_count_marked_right")]
    operations = [migrations.SeparateDatabaseAndState(state_operations=STATE_OPERATIONS)]
