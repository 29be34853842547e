from importlib import import_module
from types import SimpleNamespace

from django.db import connection
from django.db.migrations.loader import MigrationLoader

from corrections.records.models import NOT_REPLACED, Correction, CorrectionCount
from corrections.records.services.state import update_correction_count
from tests.support.corrections import create_correction

migration = import_module("corrections.records.migrations.0007_count_marked_right")


def get_correction_counts():
    fields = [
        field.attname for field in CorrectionCount._meta.concrete_fields if not field.primary_key
    ]
    return sorted(CorrectionCount.objects.exclude(count=0).values_list(*fields))


def test_stored_corrections_get_the_counters_of_new_ones(developer, make_run):
    replaced_run = make_run()
    create_correction(developer, replaced_run, decisions="right")
    create_correction(developer, replaced_run, answer="right")
    for verdict in ("right", "wrong"):
        create_correction(developer, make_run(), items=[{"key": "a", "verdict": verdict}])
        create_correction(
            developer, make_run(), answer=verdict, why="Thumb", participantId="user-17"
        )
    expected_counts = get_correction_counts()
    Correction.objects.update(is_marked_right=False)
    CorrectionCount.objects.all().delete()
    for correction in Correction.objects.filter(NOT_REPLACED):
        update_correction_count(correction, +1)

    apps = MigrationLoader(None).project_state(("records", "0007_count_marked_right")).apps
    schema_editor = SimpleNamespace(connection=connection)
    migration.set_marked_right(apps, schema_editor)
    migration.split_tallies(apps, schema_editor)
    assert get_correction_counts() == expected_counts
    assert all(c.is_marked_right != c.has_wrong_verdict for c in Correction.objects.all())
