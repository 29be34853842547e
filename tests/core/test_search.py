import random
import uuid
from datetime import timedelta

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connection, models

from kindgi_console.core import clock, search
from kindgi_console.core.migrations._search_index import build_index_drop
from kindgi_console.core.pagination import filter_from_cursor
from kindgi_console.core.search import indexes, indexing
from kindgi_console.runs.models import Run
from tests.support.search_index import check_search_index

LETTERS = 'ab1-%_"返金é\x07'
COMMON = {"refund": 0.1, "返金不可": 0.2, "配送": 0.1}
AGENTS = ["x", "返", "", "acme.refunds", "acme.returns"]


def generate_words(rng, most, longest):
    lengths = [rng.randint(1, longest) for _ in range(rng.randint(1, most))]
    words = ["".join(rng.choices(LETTERS, k=length)) for length in lengths]
    return words + [word for word, share in COMMON.items() if rng.random() < share]


def add_runs(project, rng, count):
    """Returns each one's words, by key."""
    texts, now = [generate_words(rng, 3, 5) for _ in range(count)], clock.now()
    spread = rng.choice([2, 10, 100])
    runs = Run.objects.bulk_create(
        Run(
            project=project,
            subject_id=rng.choice(AGENTS),
            status=rng.choice(["completed", "completed", "failed"]),
            created_at=now - timedelta(seconds=rng.randrange(spread) - number // 5),
            search_text=search.build_search_text(words),
        )
        for number, words in enumerate(texts)
    )
    return {run.pk: " ".join(words) for run, words in zip(runs, texts, strict=True)}


@pytest.mark.parametrize("indexed_steps", [0, 2, 99])
@pytest.mark.parametrize("scan_rows", [0, 20, 1000])
def test_pages_of_a_search_hold_exactly_the_matches_in_order(
    project, monkeypatch, scan_rows, indexed_steps
):
    monkeypatch.setattr(search, "_INITIAL_SCAN_ROWS", scan_rows)
    monkeypatch.setattr(search, "_MAX_INDEX_MATCHES", scan_rows)
    monkeypatch.setattr(indexing, "_BATCH_ROWS", 70)
    rng = random.Random(scan_rows + indexed_steps)
    texts = add_runs(project, rng, 300)
    while indexed_steps and indexing.index_pending_rows():
        indexed_steps -= 1
    for key in rng.sample(sorted(texts), 30):
        texts[key] = " ".join(generate_words(rng, 3, 5))
        Run.objects.filter(pk=key).update(search_text=search.build_search_text([texts[key]]))
    Run.objects.filter(pk__in=rng.sample(sorted(texts), 30)).update(subject_id="x", status="failed")
    Run.objects.filter(pk__in=rng.sample(sorted(texts), 10)).delete()

    for _ in range(40):
        rows = Run.objects.filter(project=project, subject_id__in=rng.sample(AGENTS, 2))
        rows = rows.filter(status="failed") if rng.random() < 0.5 else rows
        words = generate_words(rng, 2, 3) if rng.random() < 0.6 else [rng.choice(list(COMMON))]
        expected = [
            row
            for row in filter_from_cursor(rows, "")
            if all(word in texts[row.pk] for word in words)
        ]
        query = " ".join(words)
        pages = [search.paginate_matches(rows, query, size=5)]
        while cursor := pages[-1].next_cursor:
            pages.append(search.paginate_matches(rows, query, size=5, cursor=cursor))
        assert [row for page in pages for row in page.rows] == expected, words
        assert set(search.filter_by_query(rows, query)) == set(expected), words

    check_search_index(Run)


@pytest.mark.parametrize("word", ["zebra", "qz", "宅配", "宅"])
@pytest.mark.parametrize("is_indexed", [False, True])
def test_the_index_selects_only_candidates_and_stops_at_the_limit(project, word, is_indexed):
    runs = Run.objects.bulk_create(
        Run(project=project, search_text=search.build_search_text([text]))
        for text in [word] * 3 + ["invoice"] * 50
    )
    if is_indexed:
        check_search_index(Run)
    assert set(indexes.find_candidate_keys(Run, [word], 4)) == {run.pk for run in runs[:3]}
    assert indexes.find_candidate_keys(Run, [word], 3) is None


def test_an_upgrade_replaces_the_previous_index(transactional_db, project):
    row = Run.objects.create(project=project, search_text=search.build_search_text(["zebra"]))
    call_command("migrate", "core", "0002", verbosity=0)
    with connection.schema_editor() as editor:
        build_index_drop("runs_run")(apps, editor)
        editor.execute(
            "CREATE VIRTUAL TABLE runs_run_search USING fts5(status)"
            if connection.vendor == "sqlite"
            else "CREATE INDEX runs_run_search ON runs_run (status)"
        )
    call_command("migrate", verbosity=0)
    check_search_index(Run)
    assert list(search.filter_by_query(Run.objects.all(), "zebra")) == [row]


def test_a_list_that_can_hold_nothing_has_no_matches(project):
    Run.objects.create(project=project, search_text=search.build_search_text(["zebra"]))
    assert not search.filter_by_query(Run.objects.filter(project__in=[]), "zebra")


@pytest.mark.parametrize("word", ["金", "返金", "返", "gr", "42", "se", "a"])
def test_a_short_word_is_found_whatever_follows_it(project, word):
    row = Run.objects.create(
        project=project, search_text=search.build_search_text(["Größe A-42, ご返金"])
    )
    indexing.index_pending_rows()
    assert list(search.filter_by_query(Run.objects.all(), word)) == [row]


@pytest.mark.parametrize("word", ["\uffff", "a\ufffe", "\ufffd", "xa\ufffe"])
def test_a_noncharacter_is_found_and_told_from_the_replacement_character(project, word):
    texts = ["xa\ufffe", "b\uffffc", "xa\ufffd"]
    rows = [
        Run.objects.create(project=project, search_text=search.build_search_text([t]))
        for t in texts
    ]
    indexing.index_pending_rows()
    expected = [row for row, text in zip(rows, texts, strict=True) if word in text]
    assert list(search.filter_by_query(Run.objects.all(), word)) == expected


def test_a_step_of_indexing_ends_after_a_long_text(project):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL keeps no mark")
    Run.objects.bulk_create(Run(project=project, search_text="x" * 64_000) for _ in range(7))
    assert sum(1 for _ in iter(indexing.index_pending_rows, False)) == 3


def test_postgresqls_pending_list_is_emptied_unless_it_fills_fast(project, monkeypatch):
    if connection.vendor != "postgresql":
        pytest.skip("SQLite has no pending list")

    def count_pages_after_maintenance(count):
        texts = (f"{number} {uuid.uuid4()} {uuid.uuid4()}" for number in range(count))
        Run.objects.bulk_create(Run(project=project, search_text=text) for text in texts)
        indexing.index_pending_rows()
        with connection.cursor() as cursor:
            cursor.execute("SELECT gin_clean_pending_list('runs_run_search')")
            return cursor.fetchone()[0]

    count_pages_after_maintenance(0)
    monkeypatch.setattr(indexing, "_next_flush_times", {})
    assert [bool(count_pages_after_maintenance(n)) for n in (5, 5, 800, 5)] == [False] * 3 + [True]
    monkeypatch.setitem(indexing._next_flush_times, Run, 0)
    assert not count_pages_after_maintenance(5)


def test_a_long_text_keeps_each_word_once_and_a_line_break_ends_a_word(project):
    long = search.build_search_text(["Refund qz\n" * 500])
    assert long.split() == ["refund", "qz"]
    for text in (long, search.build_search_text(["Refund qz\nnow"])):
        Run.objects.create(project=project, search_text=text)
    indexing.index_pending_rows()
    assert search.filter_by_query(Run.objects.all(), "QZ refund").count() == 2


def test_the_index_outlives_a_migration_that_rebuilds_its_table(transactional_db, project):
    kept, changed = (Run.objects.create(project=project, search_text=t) for t in ("zebra", "okapi"))
    indexing.index_pending_rows()
    field = models.CharField(max_length=5, default="")
    field.set_attributes_from_name("extra")
    for change in ("add_field", "remove_field"):
        with connection.schema_editor() as editor:
            getattr(editor, change)(Run, field)
    indexes.install_indexes(apps.get_app_config("runs"), "default")
    Run.objects.filter(pk=changed.pk).update(search_text="zebras")
    assert set(search.filter_by_query(Run.objects.all(), "zebra")) == {kept, changed}
