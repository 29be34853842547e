from collections import Counter
from itertools import batched
from typing import Any

from django.db import migrations, models

TALLY_FIELDS = ("project_id", "subject_kind", "subject_id", "status", "sorted_to", "tools_involved")


def set_marked_right(apps: Any, schema_editor: Any) -> None:
    corrections = apps.get_model("records", "Correction").objects
    corrections = corrections.using(schema_editor.connection.alias)
    candidates = corrections.exclude(decisions="wrong").exclude(answer="wrong")
    candidates.filter(items__isnull=True).update(is_marked_right=True)
    rows = [
        row
        for row, marks in candidates.filter(items__isnull=False)
        .values_list("row", "items")
        .iterator()
        if all(mark["verdict"] == "right" for mark in marks)
    ]
    for batch in batched(rows, 500, strict=False):
        corrections.filter(row__in=batch).update(is_marked_right=True)


def split_tallies(apps: Any, schema_editor: Any) -> None:
    """Move the counts of corrections marked right to tallies of their own."""
    database = schema_editor.connection.alias
    corrections = apps.get_model("records", "Correction").objects.using(database)
    marked_right = corrections.filter(is_marked_right=True, superseded_by=None).values_list(
        *TALLY_FIELDS, "participant_id", "expert", "fixed_in", "group_id", named=True
    )
    counts: Counter[tuple[Any, ...]] = Counter()
    for row in marked_right.iterator():
        source = "experts" if row.expert else "end-users" if row.participant_id else "members"
        trusted = source != "end-users" or bool(row.sorted_to) or row.fixed_in is not None
        counts[*row[: len(TALLY_FIELDS)], trusted, source, str(row.group_id or "")] += 1
    tallies = apps.get_model("records", "Tally").objects.using(database)
    for values, count in counts.items():
        key = dict(zip((*TALLY_FIELDS, "trusted", "source", "group"), values, strict=True))
        tallies.filter(**key).update(count=models.F("count") - count)
        tallies.create(**key, is_marked_right=True, count=count)


class Migration(migrations.Migration):
    dependencies = [("records", "0006_marked_right_and_case_metadata")]

    operations = [
        migrations.RunPython(set_marked_right, migrations.RunPython.noop),
        migrations.RunPython(split_tallies, migrations.RunPython.noop),
    ]
