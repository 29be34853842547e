"""Renames in the model state only: tables, columns, indexes and constraints keep their names."""

from django.db import migrations, models

import kindgi_console.core.fields

STATE_OPERATIONS = [
    migrations.RenameModel("Tally", "PartitionCount"),
    migrations.AlterModelTable("PartitionCount", "expert_queue_tally"),
    migrations.RenameModel("Turn", "ReviewAssignment"),
    migrations.AlterModelTable("ReviewAssignment", "expert_queue_turn"),
    migrations.RenameModel("TurnedAway", "SkippedBatch"),
    migrations.AlterModelTable("SkippedBatch", "expert_queue_turnedaway"),
    migrations.RenameField("item", "wanted", "required_groups"),
    migrations.RenameField("item", "lacking", "missing_reviews"),
    migrations.RenameField("item", "said", "verdicts"),
    migrations.RenameField("item", "lane", "partition_key"),
    migrations.RenameField("partitioncount", "wanted", "required_groups"),
    migrations.RenameField("partitioncount", "lacking", "missing_reviews"),
    migrations.RenameField("partitioncount", "lane", "partition_key"),
    migrations.RenameField("reviewassignment", "who", "actor_id"),
    migrations.RenameField("reviewassignment", "seat", "slot"),
    migrations.RemoveConstraint(
        model_name="partitioncount",
        name="one_lane_tally",
    ),
    migrations.RemoveConstraint(
        model_name="reviewassignment",
        name="one_turn",
    ),
    migrations.RemoveIndex(
        model_name="item",
        name="queue_of_lane",
    ),
    migrations.RemoveIndex(
        model_name="reviewassignment",
        name="turns_of_person",
    ),
    migrations.RemoveIndex(
        model_name="reviewassignment",
        name="turns_skipped",
    ),
    migrations.AlterField(
        model_name="entry",
        name="state",
        field=models.CharField(
            choices=[
                ("open", "Waiting"),
                ("corrected", "Corrected"),
                ("dismissed", "Dismissed"),
                ("erased", "Erased"),
            ],
            max_length=10,
        ),
    ),
    migrations.AlterField(
        model_name="item",
        name="missing_reviews",
        field=kindgi_console.core.fields.JsonTextField(db_column="lacking"),
    ),
    migrations.AlterField(
        model_name="item",
        name="partition_key",
        field=models.BigIntegerField(db_column="lane"),
    ),
    migrations.AlterField(
        model_name="item",
        name="required_groups",
        field=kindgi_console.core.fields.JsonTextField(db_column="wanted"),
    ),
    migrations.AlterField(
        model_name="item",
        name="state",
        field=models.CharField(
            choices=[
                ("open", "Waiting"),
                ("corrected", "Corrected"),
                ("dismissed", "Dismissed"),
                ("erased", "Erased"),
            ],
            max_length=10,
        ),
    ),
    migrations.AlterField(
        model_name="item",
        name="verdicts",
        field=kindgi_console.core.fields.JsonTextField(db_column="said", null=True),
    ),
    migrations.AlterField(
        model_name="partitioncount",
        name="missing_reviews",
        field=kindgi_console.core.fields.JsonTextField(db_column="lacking"),
    ),
    migrations.AlterField(
        model_name="partitioncount",
        name="partition_key",
        field=models.BigIntegerField(db_column="lane"),
    ),
    migrations.AlterField(
        model_name="partitioncount",
        name="required_groups",
        field=kindgi_console.core.fields.JsonTextField(db_column="wanted"),
    ),
    migrations.AlterField(
        model_name="partitioncount",
        name="state",
        field=models.CharField(
            choices=[
                ("open", "Waiting"),
                ("corrected", "Corrected"),
                ("dismissed", "Dismissed"),
                ("erased", "Erased"),
            ],
            max_length=10,
        ),
    ),
    migrations.AlterField(
        model_name="reviewassignment",
        name="actor_id",
        field=models.CharField(db_column="who", max_length=120),
    ),
    migrations.AlterField(
        model_name="reviewassignment",
        name="item",
        field=models.ForeignKey(
            db_index=False,
            on_delete=models.CASCADE,
            related_name="assignments",
            to="expert_queue.item",
        ),
    ),
    migrations.AlterField(
        model_name="reviewassignment",
        name="slot",
        field=models.CharField(db_column="seat", default="", max_length=36),
    ),
    migrations.AddIndex(
        model_name="item",
        index=models.Index(fields=["partition_key", "added_at", "run"], name="queue_of_lane"),
    ),
    migrations.AddIndex(
        model_name="reviewassignment",
        index=models.Index(fields=["project", "actor_id", "id"], name="turns_of_person"),
    ),
    migrations.AddIndex(
        model_name="reviewassignment",
        index=models.Index(fields=["project", "actor_id", "skipped_at"], name="turns_skipped"),
    ),
    migrations.AddConstraint(
        model_name="partitioncount",
        constraint=models.UniqueConstraint(
            fields=("project", "rule_row", "partition_key"), name="one_lane_tally"
        ),
    ),
    migrations.AddConstraint(
        model_name="reviewassignment",
        constraint=models.UniqueConstraint(fields=("item", "actor_id"), name="one_turn"),
    ),
]


class Migration(migrations.Migration):
    dependencies = [("expert_queue", "0003_reconcile_stored_items")]
    operations = [migrations.SeparateDatabaseAndState(state_operations=STATE_OPERATIONS)]
