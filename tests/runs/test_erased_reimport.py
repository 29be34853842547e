"""Importing a file again does not restore what retention erased."""

import pytest

from kindgi_console.runs.ingest import store
from kindgi_console.runs.models import RunContent
from kindgi_console.workflows.erasure import erase_content
from tests.runs.test_importing import import_records
from tests.runs.test_run_identity import make_conversation


@pytest.mark.parametrize("batch_size", [1, 100])
def test_short_and_continued_records_are_both_erased(app, project, monkeypatch, batch_size):
    monkeypatch.setattr(store, "MAX_BATCH_RUNS", batch_size)
    texts = ["Hi", "Hello", "Thanks", "Welcome"]
    records = [make_conversation(*texts[:count], id="chat") for count in (2, 4)]
    erase_content(project.id, import_records(app, *records)["runIds"], for_privacy=False)
    result = import_records(app, *records)
    assert (result.get("erased"), result["updated"], result["errors"]) == (2, 0, [])
    assert not RunContent.objects.exists()
    assert (
        import_records(app, make_conversation(*texts, "Bye", "Goodbye", id="chat"))["updated"] == 1
    )
