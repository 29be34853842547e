"""The trigram index on a model's `search_text`: its schema and its query, for each database."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.db import connection, connections
from django.db.models import Model

from kindgi_console.core.planner import create_planner_statistics

_FTS_DELETE = (
    "INSERT INTO {index} ({index}, rowid, search_text)"
    " VALUES ('delete', old.{key}, old.search_text)"
)
_SCHEMA = {
    "sqlite": [
        """CREATE VIRTUAL TABLE IF NOT EXISTS {index} USING fts5(search_text, content='',
        tokenize='trigram case_sensitive 1', detail=none, columnsize=0)""",
        # A query can skip only whole pages, so small ones make a rare trigram more selective.
        "INSERT INTO {index} ({index}, rank) VALUES ('pgsz', 500)",
        # `index_pending_rows` merges in short transactions. Otherwise a request's write would.
        "INSERT INTO {index} ({index}, rank) VALUES ('automerge', 0)",
        "CREATE VIRTUAL TABLE IF NOT EXISTS {index}_terms USING fts5vocab({index}, instance)",
        "CREATE TABLE IF NOT EXISTS {index}_mark AS SELECT 0 AS up_to, 0 AS purge_count",
        """CREATE TRIGGER IF NOT EXISTS {index}_drop AFTER DELETE ON {table}
        WHEN old.{key} <= {watermark} BEGIN """
        + _FTS_DELETE
        + "; END",
        """CREATE TRIGGER IF NOT EXISTS {index}_change AFTER UPDATE OF search_text ON {table}
        WHEN old.{key} <= {watermark} AND old.search_text != new.search_text BEGIN """
        + _FTS_DELETE
        + "; INSERT INTO {index} (rowid, search_text) VALUES (new.{key}, new.search_text); END",
        # A table that was emptied or rebuilt reuses its last keys.
        """UPDATE {index}_mark
        SET up_to = (SELECT ifnull(max({key}), 0) FROM {table} WHERE {key} <= up_to)""",
    ],
    "postgresql": [
        "CREATE EXTENSION IF NOT EXISTS pg_trgm",
        "CREATE INDEX IF NOT EXISTS {index} ON {table} USING gin (search_text gin_trgm_ops)",
        """CREATE INDEX IF NOT EXISTS {index}_wide ON {table}
        USING gin ({non_ascii_characters}) WHERE {has_non_ascii}""",
    ],
}
# FTS5's tokenizer reads these two noncharacters as the replacement character.
_TOKENIZER_REPLACEMENTS = str.maketrans("\ufffe\uffff", "\ufffd\ufffd")

type Query = tuple[str, list[Any]]


def get_searchable_models(models: Iterable[type[Model]]) -> list[type[Model]]:
    return [model for model in models if hasattr(model, "search_text")]


def format_sql(statement: str, model: type[Model]) -> str:
    table = model._meta.db_table
    return statement.format(
        table=table,
        key=f'"{model._meta.pk.column}"',
        index=f"{table}_search",
        watermark=f"(SELECT up_to FROM {table}_search_mark)",
        has_non_ascii="octet_length(search_text) > char_length(search_text)",
        non_ascii_characters=(
            "string_to_array(regexp_replace(search_text, '[[:ascii:]]+', '', 'g'), NULL)"
        ),
    )


def install_indexes(app_config: Any, using: str, **_: object) -> None:
    """Call it after `migrate`: Django rebuilds a SQLite table to alter it, which drops triggers."""
    create_planner_statistics(app_config, using)
    database = connections[using]
    for model in get_searchable_models(app_config.get_models()):
        if model._meta.db_table in database.introspection.table_names():
            with database.cursor() as cursor:
                for statement in _SCHEMA[database.vendor]:
                    cursor.execute(format_sql(statement, model))


def find_candidate_keys(model: type[Model], words: list[str], limit: int) -> list[int] | None:
    """Return the keys of all rows that may contain `words`, or None if they reach `limit`."""
    is_sqlite = connection.vendor == "sqlite"
    queries = _build_sqlite_queries(words) if is_sqlite else [_build_postgresql_query(words)]
    with connection.cursor() as cursor:
        for statement, parameters in queries:
            cursor.execute(format_sql(statement + " LIMIT %s", model), [*parameters, limit])
            if len(rows := cursor.fetchall()) < limit:
                return [key for (key,) in rows]
    return None


def _build_sqlite_queries(words: list[str]) -> Iterator[Query]:
    """Yield alternative queries, each of which selects a superset of the matches."""
    unindexed = " UNION ALL SELECT {key} FROM {table} WHERE {key} > {watermark}"
    unindexed += " AND instr(search_text, %s)" * len(words)
    if trigrams := {word[start : start + 3] for word in words for start in range(len(word) - 2)}:
        terms = " ".join('"' + trigram.replace('"', '""') + '"' for trigram in trigrams)
        yield "SELECT rowid FROM {index} WHERE {index} MATCH %s" + unindexed, [terms, *words]
    # A short word is a prefix of trigrams. ASCII is last, because it is the least selective.
    for word in sorted((word for word in words if len(word) < 3), key=str.isascii):
        prefix = word.translate(_TOKENIZER_REPLACEMENTS)
        statement = "SELECT doc FROM {index}_terms WHERE term >= %s AND term <= %s"
        yield statement + unindexed, [prefix, prefix + "\U0010ffff" * 2, *words]


def _build_postgresql_query(words: list[str]) -> Query:
    """pg_trgm can't look up a short word. Two ASCII letters are matched together with the next
    character, and non-ASCII characters have their own index."""
    conditions = ["search_text LIKE %s"] * len(words)
    parameters: list[Any] = [f"%{connection.ops.prep_for_like_query(word)}%" for word in words]
    for word in words:
        if len(word) == 2 and word.isascii() and word.isalnum():
            conditions.append("search_text ~ %s")
            parameters.append(word + r"[\x01-\x7f]")
        elif len(word) < 3 and not word.isascii():
            conditions.append("{has_non_ascii} AND {non_ascii_characters} @> %s::text[]")
            parameters.append([character for character in word if not character.isascii()])
    # MATERIALIZED hides the LIMIT from the planner, which would otherwise choose a table scan.
    statement = "WITH candidates AS MATERIALIZED (SELECT {key} FROM {table} WHERE "
    return statement + " AND ".join(conditions) + ") SELECT * FROM candidates", parameters
