"""An update of a stored run, against an open form and against another sender."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from django.db import connection

from kindgi_console.runs.contents import retain_for_form
from kindgi_console.runs.ingest import store
from kindgi_console.runs.models import Run, RunContent
from tests.runs.test_importing import get_import_counts, import_records
from tests.runs.test_run_identity import make_conversation
from tests.support.runs import build_chat_record


@pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has one writer")
def test_opening_a_form_during_an_update_does_not_deadlock(server, make_run, monkeypatch):
    run = make_run(id="changing")
    content, futures = run.content, []

    def open_form():
        try:
            retain_for_form(run.project_id, [content])
        finally:
            connection.close()

    def lock_after_opening_form(project_id):
        monkeypatch.undo()
        futures.append(pool.submit(open_form))
        wait(futures, timeout=0.5)
        store.acquire_transaction_lock(project_id)

    with ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(store, "acquire_transaction_lock", lock_after_opening_form)
        make_run(build_chat_record(answer="No refund."), id="changing")
    futures[0].result()
    assert RunContent.objects.get(pk=content.pk).opened_at


def test_continuing_a_run_with_no_recorded_sender_does_not_allow_replacing_it(admin, app):
    import_records(admin, make_conversation("Hi", "Hello", id="old"))
    Run.objects.update(sent_by=None)
    assert get_import_counts(
        import_records(app, make_conversation("Hi", "Hello", "Bye", id="old"))
    ) == (0, 1, 0, 0)
    assert get_import_counts(import_records(app, make_conversation("Other", "Text", id="old"))) == (
        0,
        0,
        0,
        1,
    )


def test_update_by_an_admin_does_not_lock_out_an_unrecorded_sender(admin, app):
    import_records(app, make_conversation("Hi", "Hello", id="old"))
    Run.objects.update(sent_by=None)
    import_records(admin, make_conversation("Hi", "Hello", id="old", metadata={"team": "support"}))
    assert get_import_counts(
        import_records(app, make_conversation("Hi", "Hello", "Bye", id="old"))
    ) == (0, 1, 0, 0)
