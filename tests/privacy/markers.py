"""Plants a marker string through every input, and finds it in columns and files."""

import gzip
from datetime import timedelta

from django.apps import apps
from django.contrib.sessions.models import Session
from django.db import models

from kindgi_console.core import clock
from tests.support.runs import build_chat_record

MARKER = "zqxjkvw"
_NON_TEXT_FIELDS = (
    *(models.IntegerField, models.FloatField, models.DecimalField, models.BooleanField),
    *(models.DateField, models.DurationField, models.UUIDField, models.ForeignKey),
)


def get_text_fields():
    """By model. A field of an unknown type counts as text."""
    return {
        model: [f for f in model._meta.local_concrete_fields if not isinstance(f, _NON_TEXT_FIELDS)]
        for model in apps.get_models(include_auto_created=True)
    }


def find_columns(marker=MARKER):
    """The columns that contain `marker`, as `app.Model.field`."""
    columns = {
        f"{model._meta.label}.{field.name}"
        for model, fields in get_text_fields().items()
        for field in fields
        if marker in repr(list(model._base_manager.values_list(field.name))).lower()
    }
    if any(marker in repr(session.get_decoded()).lower() for session in Session.objects.all()):
        columns.add("sessions.Session.session_data")
    return columns


def find_files(directory, marker=MARKER):
    """The names of the files that contain `marker`. Backups are decompressed."""
    names = set()
    for path in directory.rglob("*"):
        try:
            data = path.read_bytes()
        except IsADirectoryError, FileNotFoundError:
            continue
        if marker.encode() in (gzip.decompress(data) if path.suffix == ".backup" else data):
            names.add(path.name)
    return names


def build_record(marker=MARKER, tool_name=f"find-{MARKER}", **overrides):
    """A 90-day-old run with `marker` in every part."""
    calls = [(tool_name, {"name": marker}, {"name": marker})]
    record = build_chat_record(calls, f"I am {marker}", f"Hi {marker}")
    record["messages"].insert(0, {"role": "system", "content": f"The customer is {marker}. " * 10})
    return record | {
        "id": f"ticket-{marker}",
        "conversationId": f"chat-{marker}",
        "createdAt": clock.format_timestamp(clock.now() - timedelta(days=90)),
        "history": build_chat_record([], f"Ask {marker}")["messages"],
        "metadata": {marker: marker},
        "output": {"orders": [{"id": marker, "title": marker}, {"id": "other"}]},
        **overrides,
    }


def build_correction(marker=MARKER, tool_name=f"find-{MARKER}", why=f"Not {MARKER}"):
    fields = {
        "decisions": "wrong",
        "shouldCall": [{"tool": f"{tool_name}-2", "args": {marker: marker}}],
        "noOtherCalls": [f"{tool_name}-2"],
        "mustNotCall": [tool_name],
        "mustNotCallWith": [{"tool": f"{tool_name}-2", "args": {"name": marker}}],
        "answer": "wrong",
        "shouldSay": f"Hello {marker}",
        "mustSay": [marker],
        "quote": f"Hi {marker}",
        "why": why,
    }
    return fields | {
        "items": [{"key": marker, "verdict": "wrong"}],
        "turns": [{"turn": 1, **fields}],
    }
