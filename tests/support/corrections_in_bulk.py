"""Many corrections, quickly."""

import uuid
from datetime import timedelta
from itertools import islice

from corrections.records.models import Correction


def duplicate_correction(correction, count, *, step=timedelta()):
    """Store `count` copies of a saved correction, each by another participant and `step` older."""
    fields = {field.attname for field in Correction._meta.concrete_fields} - {"row"}
    original = {name: getattr(correction, name) for name in fields}

    def build_copy(number):
        new_id, timestamp = uuid.uuid4(), correction.created_at - step * number
        changed = {"id": new_id, "thread": new_id, "case_key": new_id, "participant_id": new_id.hex}
        return Correction(**original | changed | {"created_at": timestamp, "updated_at": timestamp})

    copies = map(build_copy, range(count, 0, -1))
    while batch := list(islice(copies, 2000)):
        Correction.objects.bulk_create(batch)
