"""Masks the credentials in an upgrade backup that was made before intake masked them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any
from uuid import UUID

import msgspec
from django.apps import apps

from kindgi_console.workflows.privacy.masking import (
    MASKED_FIELDS,
    RUN_LOOKUPS,
    find_row_credentials,
    mask_row,
)

# By run id. The key of rows that have no run is None.
CredentialsByRun = dict[UUID | None, set[str]]


def find_backup_credentials(lines: Iterable[bytes]) -> CredentialsByRun:
    credentials: CredentialsByRun = defaultdict(set)
    for line in lines:
        for label, _, run_id, row in _read_rows(msgspec.json.decode(line)):
            if found := find_row_credentials(label, row):
                credentials[run_id] |= found
    return credentials


def mask_lines(lines: Iterable[bytes], credentials: CredentialsByRun) -> Iterator[bytes]:
    for line in lines:
        part = msgspec.json.decode(line)
        for index, (label, pk, run_id, row) in enumerate(_read_rows(part)):
            if run_id in credentials:
                row |= mask_row(label, pk, row, credentials[run_id])
                part["rows"][index] = list(row.values())
        yield msgspec.json.encode(part) + b"\n"


def _read_rows(part: dict[str, Any]) -> Iterator[tuple[str, int, UUID | None, dict[str, Any]]]:
    """Yield each row's model label, primary key, run id and columns, if its table is masked."""
    models = {model._meta.db_table: model for model in map(apps.get_model, MASKED_FIELDS)}
    if not (model := models.get(part.get("table"))):
        return
    label, key = model._meta.label, model._meta.pk.attname
    rows = [dict(zip(part["columns"], values, strict=True)) for values in part["rows"]]
    lookup, run_ids = RUN_LOOKUPS.get(label), {}
    if lookup in part["columns"]:
        run_ids = {row[key]: UUID(row[lookup]) for row in rows}
    elif lookup:
        stored = model._base_manager.filter(pk__in=[row[key] for row in rows])
        run_ids = dict(stored.values_list("pk", lookup))
    for row in rows:
        yield label, row[key], run_ids.get(row[key]), row
