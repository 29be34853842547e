"""What a client of the real server sees when an export is slow, abandoned or broken."""

import csv
import http.client
import io
import time
from urllib.parse import urlsplit

import httpx
import pytest
from django.db import connection

from corrections.records.export.stream import BATCH_SIZE
from corrections.records.models import Correction
from kindgi_console.access.models import AuditEvent
from tests.support.actors import assert_ok
from tests.support.corrections_in_bulk import duplicate_correction

EXPORT = "/v1/corrections/export?agentId=acme.refunds"


@pytest.fixture
def api(server, expert):
    headers = {"Authorization": f"Bearer {expert.secret}"}
    with httpx.Client(base_url=server, headers=headers, timeout=30) as client:
        yield client


@pytest.fixture
def original(server, expert, make_run):
    body = {"runId": make_run().id, "answer": "wrong", "why": "Too late"}
    return Correction.objects.get(id=assert_ok(expert.post("/v1/corrections", body), 201)["id"])


def wait_for_export_end_event():
    for _ in range(300):
        if event := AuditEvent.objects.filter(kind="corrections-exported").first():
            return event.outcome, event.details["rows"]
        time.sleep(0.05)
    raise AssertionError("the export's end was not audited")


def test_saves_go_on_during_an_export_and_hanging_up_is_audited(api, original):
    # Far more than the sockets and the server can buffer.
    original.why = original.should_say = "返" * 2000
    duplicate_correction(original, 6 * BATCH_SIZE)
    with api.stream("GET", EXPORT) as response:
        chunks = response.iter_raw()
        next(chunks)
        body = {"runId": str(original.run_id), "answer": "right"}
        assert api.post("/v1/corrections", json=body).status_code == 201
    outcome, rows = wait_for_export_end_event()
    assert outcome == "interrupted"
    assert rows < 6 * BATCH_SIZE


@pytest.fixture
def corrupt_correction(original):
    """The oldest correction, in the second batch, can't be read."""
    duplicate_correction(original, BATCH_SIZE)
    with connection.cursor() as cursor:
        cursor.execute("UPDATE records_correction SET fixed_in = '{' WHERE row = %s", [original.pk])


def test_a_broken_export_is_an_error_to_the_client(api, corrupt_correction):
    with pytest.raises(httpx.RemoteProtocolError):
        api.get(EXPORT)
    assert wait_for_export_end_event() == ("failed", BATCH_SIZE)


def test_a_broken_export_is_not_valid_csv_over_http_1_0(server, expert, corrupt_correction):
    class OldProxy(http.client.HTTPConnection):
        _http_vsn, _http_vsn_str = 10, "HTTP/1.0"

    proxy = OldProxy(urlsplit(server).netloc)
    proxy.request("GET", EXPORT, headers={"Authorization": f"Bearer {expert.secret}"})
    with proxy.getresponse() as response, pytest.raises(csv.Error, match="unexpected end"):
        list(csv.reader(io.StringIO(response.read().decode()), strict=True))
