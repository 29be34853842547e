"""The records app's part of a transition.

Call `transition_correction` in `agreement.services.correction_events`, which also updates the
agreement counters. An import-linter contract rejects other imports of this module.
"""

from typing import Any

from corrections.records.models import Correction
from corrections.records.services.state import record_event, update_correction_count
from corrections.records.transitions import CorrectionState
from kindgi_console.core import clock


def write_transition(
    correction: Correction, to: CorrectionState, *, kind: str, by: str, why: str = "", **fields: Any
) -> CorrectionState:
    """Store `to` and `fields`, and return the previous state. Requires a `write_transaction`."""
    before = correction.state
    fields |= {"status": to.status, "sorted_to": to.sorted_to, "updated_at": clock.now()}
    if to.status != "being-fixed":
        fields["link"] = ""
    update_correction_count(correction, -1)
    for name, value in fields.items():
        setattr(correction, name, value)
    correction.save(update_fields=fields)
    update_correction_count(correction, +1)
    record_event(correction, before, kind=kind, by=by, why=why)
    return before
