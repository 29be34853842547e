"""Makes stored marks reusable, and flags the stored passes that an error text could have got."""

from itertools import batched
from typing import Any

from django.db import migrations

BATCH_SIZE = 500


def copy_marks(apps: Any, schema_editor: Any) -> None:
    """Marks had no timestamp, so they are ordered by test run."""
    mark_model = apps.get_model("test_set", "ResultMark")
    results = apps.get_model("test_set", "Result").objects.filter(rulings__isnull=False)
    rows = results.order_by("case__test_run_id", "pk").values_list(
        "pk", "case__correction__id", "rulings"
    )
    marks = [
        mark_model(
            result_id=result_id,
            case_key=case_key,
            digest="",
            part=part,
            verdict="right" if ruling["outcome"] == "pass" else "wrong",
            by=ruling["by"],
        )
        for result_id, case_key, rulings in rows.iterator()
        for part, ruling in (rulings or {}).items()
        if ruling["by"] != "judge"
    ]
    mark_model.objects.bulk_create(marks, batch_size=BATCH_SIZE)


def requires_content(correction: Any) -> bool:
    """Whether a result had to contain something to pass `correction`."""
    if correction.answer or correction.should_call:
        return True
    if any(mark["verdict"] == "right" for mark in correction.items or ()):
        return True
    return correction.decisions == "right" and '"toolCalls"' in correction.content.output_json


def flag_vacuous_passes(apps: Any, schema_editor: Any) -> None:
    """Outcomes and statuses stay. A flagged pass fixes nothing at a later pin."""
    passes = apps.get_model("test_set", "FrozenCase").objects.filter(outcome="pass")
    results = apps.get_model("test_set", "Result").objects.filter(outcome="pass", rulings=None)
    corrections = apps.get_model("records", "Correction").objects.filter(
        answer="", pk__in=passes.values("correction_id")
    )
    rows = [
        correction.pk
        for correction in corrections.select_related("content").iterator(20)
        if not requires_content(correction)
    ]
    for batch in batched(rows, BATCH_SIZE, strict=False):
        vacuous_results = results.filter(case__correction_id__in=batch)
        vacuous_results.update(is_vacuous=True)
        passes.filter(pk__in=vacuous_results.values("case_id")).update(is_vacuous=True)


class Migration(migrations.Migration):
    dependencies = [("test_set", "0003_result_marks")]
    operations = [
        migrations.RunPython(copy_marks, migrations.RunPython.noop),
        migrations.RunPython(flag_vacuous_passes, migrations.RunPython.noop),
    ]
