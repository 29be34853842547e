"""Only an admin releases a suggested change, and never a withdrawn or erased one."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from corrections.improve.models import SuggestedChange
from kindgi_console.runs.models import Agent
from tests.improve.support_agent import AGENT, PROMPT, build_support_record
from tests.support.actors import assert_error, assert_ok

AGENT_URL = f"/v1/agents/{AGENT['id']}"
SUGGESTED = "1.0.0-improve.1"


@pytest.fixture
def suggestion(improve_client):
    improve_client.create_wrong_correction()
    return improve_client.create_suggestion()


@pytest.fixture
def pin(admin, project):
    scope = {"kind": "project", "projectId": str(project.id)}
    return lambda version: admin.post(
        f"{AGENT_URL}/pinned/pin", {"version": version, "scope": scope}
    )


def build_record(version):
    return build_support_record("hours", agent=AGENT | {"version": version})


def get_served_version(person):
    return assert_ok(person.get(f"{AGENT_URL}/pinned/instructions"))["version"]


def test_runs_make_a_suggestion_latest_only_after_its_release(suggestion, admin, make_run, pin):
    make_run(build_record(SUGGESTED))
    assert assert_ok(admin.get(AGENT_URL))["version"] == get_served_version(admin) == "1.0.0"
    assert_ok(pin(SUGGESTED), 201)
    make_run(build_record(SUGGESTED))
    assert_ok(admin.post(f"{AGENT_URL}/pinned/unpin", {}))
    assert get_served_version(admin) == SUGGESTED


def test_a_suggestion_that_the_first_release_made_latest_is_not_served(suggestion, admin):
    Agent.objects.update(newest_version=SUGGESTED)
    assert assert_ok(admin.get(f"{AGENT_URL}/pinned/instructions"))["instructions"] == PROMPT
    migration = import_module("corrections.improve.migrations.0002_reset_unreleased_latest")
    migration.reset_unreleased_latest(apps, SimpleNamespace(connection=connection))
    assert assert_ok(admin.get(AGENT_URL))["version"] == "1.0.0"


def test_a_correctors_import_does_not_change_the_served_instructions(
    improve_client, admin, expert, app
):
    improve_client.create_right_correction()
    for version in ("1.0.0", "2.0.0"):
        body = {"id": AGENT["id"], "version": version, "instructions": f"Version {version}"}
        assert_ok(admin.post("/v1/agents", body), 201)
    for version in ("2.0.0", "unregistered"):
        assert_ok(expert.post("/v1/runs/import", build_record(version)))
        assert get_served_version(app) == "1.0.0"
    assert_ok(app.post("/v1/runs/import", build_record("2.0.0") | {"id": "live"}))
    assert get_served_version(app) == "2.0.0"


@pytest.mark.parametrize("reason", ["withdrawn", "erased"])
def test_a_blocked_suggestion_is_marked_and_no_route_releases_it(
    suggestion, improve_client, admin, pin, reason
):
    if reason == "withdrawn":
        assert_ok(admin.post(f"/v1/suggested-changes/{suggestion['id']}/withdraw"))
    else:
        assert_ok(pin(SUGGESTED), 201)
        SuggestedChange.objects.update(erased=True)
    assert_ok(pin("1.0.0"), 201)
    for response in (
        pin(SUGGESTED),
        admin.post(f"{AGENT_URL}/deploy", {"version": SUGGESTED}),
        admin.post(f"/v1/suggested-changes/{suggestion['id']}/pin"),
    ):
        assert_error(response, 409, "suggested-change-not-open")
    page = admin.web.get(improve_client.tab.replace("suggested-changes", "pins")).text
    assert f">{reason.capitalize()}<" in page and f"version={SUGGESTED}" not in page
    assert assert_ok(admin.get(f"{AGENT_URL}/versions/{SUGGESTED}"))["blockedReason"] == reason


def test_a_suggestion_that_no_longer_runs_does_not_say_pinned(
    suggestion, improve_client, admin, pin
):
    assert_ok(pin(SUGGESTED), 201)
    assert_ok(pin("1.0.0"), 201)
    for url in (improve_client.tab, f"/suggested-changes/{suggestion['id']}"):
        page = admin.web.get(url).text.replace("Pinned versions", "")
        assert "No longer running" in page and "Pinned" not in page


def test_the_replay_of_the_current_instructions_reopens_what_it_fails(
    improve_client, admin, make_run
):
    right = improve_client.create_right_correction()
    body = {"id": AGENT["id"], "version": "1.0.0", "instructions": "You are a help desk."}
    assert_ok(admin.post("/v1/agents", body), 201)
    improve_client.create_wrong_correction()
    improve_client.improve(maxCandidates=1)
    assert (
        assert_ok(admin.get(f"/v1/corrections/{right['id']}"))["reopenedIn"]["version"] == "1.0.0"
    )
