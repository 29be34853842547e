import uuid

import pytest

from kindgi_console.access.models import AuditEvent
from kindgi_console.workflows import pins
from tests.support.actors import assert_error, assert_ok

AGENT = "/v1/agents/acme.refunds"


@pytest.fixture
def make_version_run(make_run):
    def create_version_run(version):
        return make_run(agent={"id": "acme.refunds", "version": version})

    create_version_run("1")
    create_version_run("2")
    return create_version_run


@pytest.fixture
def post_pin(admin, project, make_version_run):
    scope = {"kind": "project", "projectId": str(project.id)}
    return lambda version, by=admin, **fields: by.post(
        f"{AGENT}/pinned/pin", {"version": version, "scope": scope, **fields}
    )


def test_a_pin_overrides_latest_until_it_is_removed(admin, project, post_pin, make_version_run):
    assert assert_ok(admin.get(f"{AGENT}/pinned"))["via"] == "latest"
    pin_change = assert_ok(post_pin("1", reason="2 refunds twice"), 201)["pin"]
    assert (pin_change["version"], pin_change["previousVersion"]) == ("1", "2")
    make_version_run("3")
    assert project.agents.get(name="acme.refunds").running_version == "1"
    assert assert_ok(admin.post(f"{AGENT}/pinned/unpin", {}))["pin"]["version"] == "3"
    assert_error(admin.post(f"{AGENT}/pinned/unpin", {}), 409, "agent-not-pinned")
    history = assert_ok(admin.get(f"{AGENT}/pin-history"))["data"]
    assert [each["action"] for each in history] == ["unpin", "pin"]
    assert history[1] == pin_change
    kinds = AuditEvent.objects.order_by("row").values_list("kind", flat=True)
    assert list(kinds) == ["agent-pinned", "agent-unpinned"]


def test_runs_that_arrive_with_the_pinned_version_say_so(admin, post_pin, make_version_run):
    earlier = make_version_run("1")
    assert_ok(post_pin("1"), 201)
    assert not make_version_run("2").via_pin
    assert assert_ok(admin.get(f"{AGENT}/pinned"))["runSeenSincePin"] is False
    assert assert_ok(admin.get(f"/v1/runs/{make_version_run('1').id}"))["agent"]["via"] == "pinned"
    assert "via" not in assert_ok(admin.get(f"/v1/runs/{earlier.id}"))["agent"]
    assert assert_ok(admin.get(f"{AGENT}/pinned"))["runSeenSincePin"] is True


def test_after_a_deploy_runs_no_longer_move_latest(admin, make_version_run):
    assert_ok(admin.post(f"{AGENT}/deploy", {"version": "1"}))
    make_version_run("2")
    assert assert_ok(admin.get(f"{AGENT}/pinned"))["version"] == "1"
    assert [each["version"] for each in assert_ok(admin.get("/v1/agents"))["data"]] == ["1"]


def test_only_an_admin_pins_and_only_a_known_version(developer, post_pin):
    assert_error(post_pin("1", by=developer), 403, "permission-denied")
    assert_error(developer.post(f"{AGENT}/deploy", {"version": "1"}), 403, "permission-denied")
    assert_error(post_pin("9"), 404, "agent-version-not-found")


def test_only_a_change_of_the_running_version_is_released(admin, post_pin, monkeypatch):
    releases, fixed = [], uuid.uuid4()

    def release_version(caller, agent, version, action, test_run_id):
        releases.append((action, version))
        return [fixed], []

    monkeypatch.setattr(pins, "release_version", release_version)
    assert assert_ok(post_pin("2"), 201)["fixed"] == [str(fixed)]
    assert assert_ok(admin.post(f"{AGENT}/deploy", {"version": "1"}))["fixed"] == []
    assert_ok(admin.post(f"{AGENT}/pinned/unpin", {}))
    assert_ok(admin.post(f"{AGENT}/deploy", {"version": "2"}))
    assert releases == [("pin", "2"), ("unpin", "1"), ("deploy", "2")]


def test_an_unknown_test_run_rolls_back_the_pin(admin, post_pin):
    assert_error(post_pin("1", testRunId=str(uuid.uuid4())), 404, "test-run-not-found")
    assert assert_ok(admin.get(f"{AGENT}/pinned"))["via"] == "latest"
    assert assert_ok(admin.get(f"{AGENT}/pin-history"))["data"] == []
