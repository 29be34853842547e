"""Everything that the database holds, as text."""

from django.db import connection


def dump_tables():
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            # SQLite's search index can't be listed. Its own tables are.
            if table.endswith("_search"):
                continue
            cursor.execute(f'SELECT * FROM "{table}"')
            rows = [
                [bytes(cell) if isinstance(cell, memoryview) else cell for cell in row]
                for row in cursor.fetchall()
            ]
            yield table, repr(rows).lower()


def find_tables_containing(text):
    return {table for table, content in dump_tables() if text in content}
