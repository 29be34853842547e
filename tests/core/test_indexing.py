"""How SQLite's search index is merged, and who waits meanwhile."""

import random
import threading
from datetime import timedelta
from string import ascii_lowercase

import pytest
from django.db import connection, transaction

from kindgi_console.core import clock, search
from kindgi_console.core.search import indexing
from kindgi_console.core.transactions import indexing_lock, run_write_transaction, write_transaction
from kindgi_console.runs.models import Run
from kindgi_console.workflows import retention
from tests.support.search_index import check_search_index

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL merges nothing")
PAGES_WITH_ERASED_TEXT = (
    "SELECT 1 FROM runs_run_search_data WHERE instr(block, CAST('~|^' AS blob))"
)


@pytest.fixture
def add_runs(transactional_db, project):
    rng = random.Random(0)
    # Earlier tests leave it empty, but with levels.
    with connection.cursor() as cursor:
        cursor.execute("INSERT INTO runs_run_search (runs_run_search) VALUES ('delete-all')")

    def add(count, ending=""):
        texts = ("".join(rng.choices(ascii_lowercase, k=100)) + ending for _ in range(count))
        return Run.objects.bulk_create(Run(project=project, search_text=text) for text in texts)

    return add


def count_rows(rows):
    with connection.cursor() as cursor:
        return cursor.execute(f"SELECT count(*) FROM ({rows})").fetchone()[0]


def count_segments():
    return count_rows("SELECT DISTINCT segid FROM runs_run_search_idx")


def test_a_write_leaves_merging_to_housekeeping(add_runs):
    runs = add_runs(300)
    check_search_index(Run)
    for run in runs[:8]:
        run.delete()
    assert count_segments() == 9
    check_search_index(Run)
    assert count_segments() == 1
    for _ in range(40):
        add_runs(50)
        indexing.index_pending_rows()
    assert count_segments() < 12


@pytest.mark.parametrize("arrivals", range(6))
def test_a_purge_finishes_though_rows_arrive_meanwhile(add_runs, monkeypatch, arrivals):
    monkeypatch.setattr(indexing, "_MAX_REBUILD_PAGES", 20)
    add_runs(300)
    [erased] = add_runs(1, "~|^")
    check_search_index(Run)
    indexing.purge_indexes()
    erased.delete()
    assert count_rows(PAGES_WITH_ERASED_TEXT)
    merge, left = indexing._merge_segments, [arrivals]

    def merge_then_add(model, **options):
        changed = merge(model, **options)
        if model is Run and left[0]:
            left[0] -= 1
            add_runs(1, "zebra")
            indexing._index_batch(Run)
        return changed

    monkeypatch.setattr(indexing, "_MERGE_PAGES", 5)
    monkeypatch.setattr(indexing, "_merge_segments", merge_then_add)
    indexing.purge_indexes()
    assert not count_rows(PAGES_WITH_ERASED_TEXT)
    assert search.filter_by_query(Run.objects.all(), "zebra").count() == arrivals


def test_purges_go_on_working_past_the_thousandth(project, monkeypatch):
    monkeypatch.setattr(indexing, "_MAX_REBUILD_PAGES", 10)
    runs = [Run(project=project, search_text=f"~|^{number:04} zebra") for number in range(1100)]
    Run.objects.bulk_create([*runs, Run(project=project, search_text="zebra")])
    check_search_index(Run)
    for run in runs:
        run.delete()
        indexing.purge_indexes()
        indexing.index_pending_rows()
    assert not count_rows(PAGES_WITH_ERASED_TEXT)
    assert search.filter_by_query(Run.objects.all(), "zebra").count() == 1
    check_search_index(Run)


@pytest.mark.parametrize("seed", range(12))
def test_a_purge_leaves_nothing_whatever_came_before(add_runs, monkeypatch, seed):
    # The index grows past this size, so it is first rebuilt and later merged.
    monkeypatch.setattr(indexing, "_MAX_REBUILD_PAGES", 40)
    rng, kept = random.Random(seed), 0
    for _ in range(25):
        secrets = add_runs(rng.choice([1, 1, 3, 20]), "~|^")
        kept += len(add_runs(rng.choice([0, 0, 0, 1, 10 * seed]), "zebra"))
        while indexing.index_pending_rows():
            pass
        for run in secrets:
            run.delete()
            if rng.random() < 0.5:
                indexing.index_pending_rows()
        indexing.purge_indexes()
        assert not count_rows(PAGES_WITH_ERASED_TEXT)
        assert search.filter_by_query(Run.objects.all(), "zebra").count() == kept
    check_search_index(Run)


def test_a_purge_does_not_empty_a_large_index(add_runs, monkeypatch):
    monkeypatch.setattr(indexing, "_MAX_REBUILD_PAGES", 20)
    runs = add_runs(400)
    check_search_index(Run)
    for run in runs[:40]:
        run.delete()
        indexing.purge_indexes()
        assert not indexing._index_batch(Run)


def test_retention_merges_between_its_batches(add_runs, project, monkeypatch):
    add_runs(60)
    Run.objects.update(created_at=clock.now() - timedelta(days=9))
    check_search_index(Run)
    project.run_retention_days = 1
    project.save()
    erase, found = retention.erase_content, []

    def count_and_erase(*which, **how):
        found.append(count_segments())
        erase(*which, **how)

    monkeypatch.setattr(retention, "BATCH_SIZE", 4)
    monkeypatch.setattr(retention, "erase_content", count_and_erase)
    retention.apply_retention()
    assert len(found) == 15 and max(found) < 10


@pytest.mark.parametrize(("behind", "expected"), [(500, "save runs"), (501, "save round runs")])
def test_saves_go_between_the_turns_and_runs_too_unless_the_index_is_far_behind(
    add_runs, project, monkeypatch, behind, expected
):
    add_runs(behind)
    order, threads = [], []

    def write(name, turn):
        with turn(project.id):
            order.append(name)
        connection.close()

    def start_writers(model):
        if model is Run:
            for writer in (("save", write_transaction), ("runs", run_write_transaction)):
                threads.append(thread := threading.Thread(target=write, args=writer))
                thread.start()
                while thread.is_alive() and len(indexing_lock._queue) < 2:
                    thread.join(0.001)
            if "runs" not in order:
                order.append("round")
        return False

    with monkeypatch.context() as patched:
        patched.setattr(indexing, "_merge_segments", start_writers)
        indexing.index_pending_rows()
    for thread in threads:
        thread.join()
    assert order == expected.split()


def test_runs_inside_a_transaction_do_not_wait_for_a_round_that_waits_for_them(add_runs, project):
    def store():
        with transaction.atomic(), run_write_transaction(project.id):
            add_runs(1)
        connection.close()

    with indexing_lock:
        (thread := threading.Thread(target=store)).start()
        thread.join(60)
        assert Run.objects.count() == 1
