"""Marks the records that repeat an id of the same file.

The server detects a repeat within one request. A file that is split into several requests needs
this mark for the same result.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from uuid import UUID

import msgspec

from kindgi_console.core.stable_ids import derive_stable_id
from kindgi_console.core.text import sanitize_json_escapes


class _RecordWithId(msgspec.Struct):
    id: str | int | None = None


_decode = msgspec.json.Decoder(_RecordWithId).decode
_NAMESPACE = UUID(int=0)


def mark_repeated_ids(numbered_records: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
    """Add `"continuesRun": true` to each record whose id is in an earlier record."""
    # A temporary database on disk keeps memory constant for a file of any size.
    with closing(sqlite3.connect("", check_same_thread=False)) as seen:
        seen.execute("CREATE TABLE ids (id BLOB PRIMARY KEY) WITHOUT ROWID")
        for line, data in numbered_records:
            key = _get_id_key(data)
            if key and not seen.execute("INSERT OR IGNORE INTO ids VALUES (?)", [key]).rowcount:
                yield line, data.rstrip()[:-1] + b',"continuesRun":true}'
            else:
                yield line, data


def _get_id_key(data: bytes) -> bytes | None:
    """None if the record has no id, or is invalid: the server reports that."""
    try:
        record_id = _decode(sanitize_json_escapes(data.decode()) if b"\\u" in data else data).id
    except ValueError, RecursionError:
        return None
    return None if record_id in (None, "") else derive_stable_id(_NAMESPACE, str(record_id)).bytes
