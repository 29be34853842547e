"""Credentials and erased text leave the database's copies and the upgrade backups."""

import gzip

from corrections.records.models import Correction
from corrections.test_set.models import Result
from kindgi_console.core import jobs
from kindgi_console.runs.ingest import preparation
from kindgi_console.server import backup
from kindgi_console.workflows.erasure import erase_content
from kindgi_console.workflows.privacy import tasks
from kindgi_console.workflows.privacy.backups import purge_backups
from tests.privacy.markers import MARKER
from tests.privacy.test_columns import save_backup  # noqa: F401
from tests.support.actors import assert_ok
from tests.support.agent_testing import build_result
from tests.support.runs import build_chat_record
from tests.support.tables import find_tables_containing


def test_credentials_are_masked_in_corrections_results_and_backups(
    transactional_db, make_run, expert, agent_tests, settings, tmp_path, monkeypatch
):
    secret = "Zq7Wx9" * 2
    # Long enough for excerpts to truncate it.
    key = f"AIza{secret * 30}"
    monkeypatch.setattr(preparation, "has_credentials", lambda text: False)
    run = make_run(build_chat_record([("fetch", {"key": key}, {})], f"Try {key}", f"Used {key}"))
    calls = [{"tool": "fetch", "args": {"token": key}}]
    body = {"runId": run.id, "decisions": "wrong", "shouldCall": calls}
    case = assert_ok(expert.post("/v1/corrections", body), 201)["id"]
    agent_tests.run_test_set({case: build_result(("fetch", {"key": "other"}), answer="Done")})
    Result.objects.update(error=f"Rejected {key}")
    settings.DATA_DIR = tmp_path
    path = tmp_path / "backups/before-test.backup"
    path.parent.mkdir()
    backup.save_backup(path)
    assert secret.lower() in Correction.objects.get().search_text

    jobs.enqueue_job(tasks.MASK_JOB)
    jobs.run_due_jobs()
    purge_backups()
    for variant in (secret, secret.lower()):
        assert not [
            table for table in find_tables_containing(variant.lower()) if "_search" not in table
        ]
        assert variant.encode() not in gzip.decompress(path.read_bytes())
    assert assert_ok(expert.get("/v1/corrections", q=secret))["data"] == []
    assert Correction.objects.get().should_call[0]["args"] == {"token": "[masked]"}


def test_removed_correction_leaves_the_backup_with_retention_off(
    save_backup,  # noqa: F811
    project,
    make_run,
    expert,
    advance_clock,
):
    run = make_run(build_chat_record(question=MARKER))
    correction = assert_ok(
        expert.post("/v1/corrections", {"runId": run.id, "answer": "right"}), 201
    )
    erase_content(project.id, [run.id], for_privacy=False)
    is_marker_in_backup = save_backup()
    assert_ok(expert.post(f"/v1/corrections/{correction['id']}/remove"))
    advance_clock(days=1)
    assert not is_marker_in_backup()
