from django.db import connection

from kindgi_console.core.search.indexes import format_sql
from kindgi_console.core.search.indexing import index_pending_rows

_FRESH = [
    "INSERT INTO {index} ({index}) VALUES ('integrity-check')",
    """CREATE VIRTUAL TABLE temp.fresh USING
    fts5(search_text, content='', tokenize='trigram case_sensitive 1', detail=none)""",
    "INSERT INTO fresh (rowid, search_text) SELECT {key}, search_text FROM {table}",
    "CREATE VIRTUAL TABLE temp.fresh_terms USING fts5vocab(fresh, row)",
    "CREATE VIRTUAL TABLE temp.kept_terms USING fts5vocab(main, {index}, row)",
]


def check_search_index(model):
    """SQLite's, which triggers keep up, has as many rows under each trigram as a new one would."""
    while index_pending_rows():
        pass
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            for statement in _FRESH:
                cursor.execute(format_sql(statement, model))
            stored, fresh = (
                cursor.execute(f"SELECT term, doc FROM {which}_terms").fetchall()
                for which in ("kept", "fresh")
            )
            for table in ("kept_terms", "fresh_terms", "fresh"):
                cursor.execute(f"DROP TABLE temp.{table}")
        assert stored == fresh, set(stored) ^ set(fresh)
