import pytest

from tests.support.actors import assert_error, assert_ok
from tests.support.runs import build_chat_record, build_ranked_record


@pytest.fixture
def search_runs(viewer, make_run, other_project):
    calls = [("offer-credit", {"ref": "ZX-900", "n": 9007199254740993}, {"note": "unsearched"})]
    refund = build_chat_record(
        calls, "返金不可ですか Größe", "100% sorry", metadata={"tier": "gold"}
    )
    newer = build_chat_record(agent={"id": "acme.refunds", "version": "2.0.0"}, status="failed")
    flow = build_ranked_record(agent=None, flow={"id": "match"})
    runs = {
        "refund": make_run(refund, id="Ticket/77", createdAt="2026-01-01"),
        "newer": make_run(newer, createdAt="2026-01-02T09:00:00+09:00"),
        "flow": make_run(flow, createdAt="2026-01-03"),
    }
    make_run(refund, project=other_project)
    names = {str(run.id): name for name, run in runs.items()}
    return lambda **query: [
        names[run["id"]] for run in assert_ok(viewer.get("/v1/runs", **query))["data"]
    ]


def test_filters_narrow_the_readable_runs(search_runs):
    assert search_runs() == ["flow", "newer", "refund"]
    assert (
        search_runs(agentId="acme.refunds")
        == search_runs(flowId="agent.turn")
        == ["newer", "refund"]
    )
    assert search_runs(agentVersion="2.0.0") == search_runs(status="failed,cancelled") == ["newer"]
    assert (
        search_runs(flowId="match") == search_runs(createdAfter="2026-01-02T00:00:01Z") == ["flow"]
    )
    assert search_runs(createdBefore="2026-01-02") == ["refund"]
    assert search_runs(agentId="match") == []


def test_search_finds_words_ids_tools_arguments_and_metadata(search_runs):
    for words in ["不可", "GRÖSSE sorry", "ticket/77", "offer-cr", "zx-900", "0993", "gold", "%"]:
        assert "refund" in search_runs(q=words), words
    assert search_runs(q="gift cards") == ["flow"]
    assert (
        search_runs(q="gold gift") == search_runs(q="unsearched") == search_runs(q='"x" OR *') == []
    )


def test_an_agent_is_listed_from_each_readable_project_that_has_it(
    admin, viewer, make_run, other_project
):
    member = assert_ok(viewer.get("/v1/identity/whoami"))["userId"]
    assert_ok(
        admin.post(
            f"/v1/projects/{other_project.id}/memberships", {"userId": member, "role": "viewer"}
        ),
        201,
    )
    runs = [make_run(), make_run(project=other_project)]
    elsewhere = make_run(build_chat_record(agent={"id": "acme.triage"}), project=other_project)
    for agent, expected in [("acme.refunds", runs), ("acme.triage", [elsewhere]), ("none", [])]:
        found = assert_ok(viewer.get("/v1/runs", agentId=agent))["data"]
        assert {run["id"] for run in found} == {str(run.id) for run in expected}


def test_content_comes_only_when_asked_for_with_every_digit(viewer, make_run):
    run = make_run(build_chat_record([("refund", {"n": 18446744073709551617})]))
    [listed] = assert_ok(viewer.get("/v1/runs"))["data"]
    assert not {"input", "output"} & listed.keys()
    whole = viewer.get(f"/v1/runs/{run.id}")
    assert b'{"n":18446744073709551617}' in whole.content
    assert assert_ok(viewer.get("/v1/runs", include="output"))["data"] == [assert_ok(whole)]


def test_pages_miss_nothing_and_cost_the_same(viewer, make_run, django_assert_num_queries):
    run_ids = [str(make_run(createdAt="2026-01-01").id) for _ in range(7)]
    first = assert_ok(viewer.get("/v1/runs", limit=2))
    make_run()
    with django_assert_num_queries(4):
        rest = assert_ok(viewer.get("/v1/runs", cursor=first["nextCursor"], include="output"))
    assert [run["id"] for run in first["data"] + rest["data"]] == run_ids[::-1]


def test_other_projects_runs_and_bad_filters_are_rejected(viewer, make_run, other_project):
    hidden = make_run(project=other_project)
    for run_id in (hidden.id, "junk"):
        assert_error(viewer.get(f"/v1/runs/{run_id}"), 404, "run-not-found")
    scope = {"scopeKind": "project", "scopeId": other_project.id}
    assert_error(viewer.get("/v1/runs", **scope), 403, "permission-denied")
    for field in ("status", "createdAfter", "include", "cursor"):
        assert (
            field
            in assert_error(viewer.get("/v1/runs", **{field: "x"}), 400, "bad-input")["message"]
        )
