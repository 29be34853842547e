import uuid

import pytest

from expert_queue.models import Rule, RuleVersion
from kindgi_console.access.models import AuditEvent
from tests.expert_queue.queue_calls import WRONG, QueueClient, create_correction, get_run_ids
from tests.support.actors import assert_error, assert_ok
from tests.support.runs import build_chat_record

OTHER = {"id": "acme.search", "version": "2.0.0"}


def test_a_new_rule_echoes_what_was_given_and_leaves_out_the_rest(queue, expert, project):
    when = {"agentIds": ["acme.refunds"], "status": ["completed"], "includeDryRuns": False}
    rule = assert_ok(expert.post(queue.rules, {"name": "Refunds", "when": when, "maxOpen": 2}), 201)
    assert rule == {
        "ruleId": rule["ruleId"],
        "projectId": str(project.id),
        "version": 1,
        "name": "Refunds",
        "when": when,
        "sample": 1,
        "maxOpen": 2,
        "enabled": True,
        "createdBy": f"user:{expert.user.id}",
        "createdAt": rule["createdAt"],
    }
    assert assert_ok(expert.get(f"{queue.rules}/{rule['ruleId']}")) == rule


def test_a_change_makes_the_next_version_and_null_clears(queue, expert, make_group):
    when = {"agentIds": ["a"], "versions": ["1"]}
    first = queue.create_rule(
        when=when, maxOpen=5, correctorGroupId=make_group(), reviews=2, sample=0.5
    )
    second = queue.create_rule(name="Later")
    change = {"when": {"tools": ["refund"]}, "maxOpen": None, "correctorGroupId": None}
    rule = assert_ok(expert.patch(f"{queue.rules}/{first}", change))
    assert (rule["version"], rule["when"], rule["sample"]) == (2, {"tools": ["refund"]}, 0.5)
    assert rule["reviews"] == 2 and not {"maxOpen", "correctorGroupId"} & set(rule)
    versions = assert_ok(expert.get(f"{queue.rules}/{first}/versions"))["data"]
    assert [(v["version"], v.get("maxOpen")) for v in versions] == [(2, None), (1, 5)]
    page = assert_ok(expert.get(queue.rules, limit=1))
    rest = assert_ok(expert.get(queue.rules, cursor=page["nextCursor"]))
    assert [r["ruleId"] for r in page["data"] + rest["data"]] == [first, second]
    assert assert_ok(expert.patch(f"{queue.rules}/{first}", {"when": {}}))["when"] == {}


def test_a_removed_rule_queues_no_more_and_its_runs_stay(queue, expert, make_run):
    rule, run = queue.create_rule(), make_run()
    assert_ok(expert.patch(f"{queue.rules}/{rule}", {"name": "Renamed"}))
    answers = [assert_ok(expert.post(f"{queue.rules}/{rule}/unregister")) for _ in range(2)]
    assert answers == [{"ruleId": rule, "unregistered": done} for done in (True, False)]
    make_run()
    assert queue.list_run_ids() == get_run_ids(run)
    assert_error(expert.get(f"{queue.rules}/{rule}"), 404, "queue-rule-not-found")
    kinds = AuditEvent.objects.order_by("row").values_list("kind", flat=True)
    assert list(kinds) == ["queue-rule-created", "queue-rule-changed", "queue-rule-removed"]


@pytest.mark.parametrize(
    ("fields", "key"),
    [
        ({"name": " "}, "name"),
        ({"name": "x" * 201}, "name"),
        ({"colour": "red"}, "colour"),
        ({"max_open": 2}, "max_open"),
        ({"when": None}, "when"),
        ({"when": []}, "when"),
        ({"when": {"agentId": ["a"]}}, "when.agentId"),
        ({"when": {"agentIds": []}}, "when.agentIds"),
        ({"when": {"agentIds": None}}, "agentIds"),
        ({"when": {"agentIds": "a"}}, "when.agentIds"),
        ({"when": {"versions": ["v"] * 51}}, "when.versions"),
        ({"when": {"agentIds": ["a"], "flowIds": ["f"]}}, "when.flowIds"),
        ({"when": {"status": ["failed"]}}, "when.status"),
        ({"when": {"toolFailed": "true"}}, "when.toolFailed"),
        ({"when": {"metadata": {"k": "v" * 5000}}}, "when.metadata"),
        ({"sample": 0}, "sample"),
        ({"sample": 1.01}, "sample"),
        ({"sample": "0.5"}, "sample"),
        ({"sample": True}, "sample"),
        ({"sample": 10**400}, "sample"),
        ({"maxOpen": 0}, "maxOpen"),
        ({"maxOpen": 10_001}, "maxOpen"),
        ({"maxOpen": 1.5}, "maxOpen"),
        ({"correctorGroupId": "experts"}, "correctorGroupId"),
        ({"enabled": None}, "enabled"),
        ({"enabled": 1}, "enabled"),
        ({"reviews": 6}, "reviews"),
    ],
)
def test_invalid_rule_is_rejected_by_key_and_not_stored(queue, expert, fields, key):
    rule = queue.create_rule()
    for response in (
        expert.post(queue.rules, {"name": "Bad", **fields}),
        expert.patch(f"{queue.rules}/{rule}", fields),
    ):
        assert assert_error(response, 400, "bad-input")["message"].startswith(f"{key}: ")
    assert [v.is_current for v in RuleVersion.objects.all()] == [True]


def test_null_is_rejected_on_create(queue, expert):
    for key in ("maxOpen", "correctorGroupId"):
        error = assert_error(expert.post(queue.rules, {"name": "Bad", key: None}), 400, "bad-input")
        assert error["details"] == {"field": key}


def test_rule_rejects_a_group_outside_its_agent_scope(
    queue, expert, project, other_project, make_group
):
    elsewhere = make_group(scope={"kind": "project", "projectId": str(other_project.id)})
    for group in (elsewhere, str(uuid.uuid4())):
        response = expert.post(queue.rules, {"name": "Bad", "correctorGroupId": group})
        assert_error(response, 404, "corrector-group-not-found")
    of_agent = make_group(scope={"kind": "agent", "projectId": str(project.id), "agentId": "a"})
    response = expert.post(queue.rules, {"name": "Bad", "correctorGroupId": of_agent})
    assert_error(response, 400, "corrector-group-not-applicable")
    assert not Rule.objects.exists()
    queue.create_rule(correctorGroupId=of_agent, when={"agentIds": ["a"]})


def test_a_rule_stays_in_its_project(queue, admin, other_project, make_run):
    rule, elsewhere = queue.create_rule(), QueueClient(other_project, admin)
    make_run(project=other_project)
    assert queue.list_run_ids() == elsewhere.list_run_ids() == []
    make_run()
    assert elsewhere.list_run_ids(ruleId=rule) == []
    for tail in ("", "/versions", "/results"):
        assert_error(admin.get(f"{elsewhere.rules}/{rule}{tail}"), 404, "queue-rule-not-found")


def test_a_run_is_checked_when_it_ends_and_only_by_enabled_rules(queue, make_run):
    rule = queue.create_rule()
    queue.create_rule(enabled=False)
    make_run(status="failed")
    make_run(id="slow", status="running")
    assert queue.list_run_ids() == []
    run = make_run(id="slow")
    assert queue.list_run_ids() == get_run_ids(run)
    assert queue.get_item(run)["rules"] == [{"ruleId": rule, "version": 1}]


def test_pinned_matches_the_version_pinned_at_import(queue, admin, project, make_run):
    queue.create_rule(when={"agentIds": ["acme.refunds"], "versions": ["pinned"]})
    make_run()
    pin = {"version": "1.0.0", "scope": {"kind": "project", "projectId": str(project.id)}}
    assert_ok(admin.post("/v1/agents/acme.refunds/pinned/pin", pin), 201)
    pinned = make_run()
    make_run(agent={"id": "acme.refunds", "version": "2.0.0"})
    assert queue.list_run_ids() == get_run_ids(pinned)


def test_a_thumbs_down_queues_the_run_and_does_not_close_it(queue, app, expert, make_run):
    queue.create_rule(when={"endUserSaidWrong": True})
    liked, disliked, reviewed = make_run(), make_run(), make_run()
    create_correction(app, liked, participantId="customer-1")
    create_correction(expert, reviewed, **WRONG)
    for customer in ("customer-1", "customer-2"):
        create_correction(app, disliked, participantId=customer, **WRONG)
    assert queue.list_run_ids(state="all") == queue.list_run_ids() == get_run_ids(disliked)


def test_max_open_skips_runs_until_an_item_closes(queue, expert, make_run):
    rule = queue.create_rule(maxOpen=2)
    first, second, _ = make_run(), make_run(), make_run()
    create_correction(expert, first)
    fourth, _ = make_run(), make_run()
    assert queue.list_run_ids() == get_run_ids(second, fourth)
    [group] = queue.get_results(rule)
    assert [group[key] for key in ("added", "open", "corrected", "skippedByCap")] == [3, 2, 1, 2]


def test_preview_counts_recent_runs(queue, viewer, app, make_run):
    make_run(agent=OTHER, metadata={"tier": "gold"})
    create_correction(
        app, make_run(build_chat_record(calls=[])), participantId="customer-1", **WRONG
    )
    make_run()

    def preview(**query):
        answer = assert_ok(viewer.get(f"{queue.rules}/preview", **query))
        return answer["matched"], answer["considered"]

    assert preview() == (3, 3)
    assert preview(agentIds="acme.search,unknown") == (1, 3)
    assert preview(agentIds="acme.search", last=2) == (0, 2)
    assert preview(tools="refund", versions="1.0.0") == (1, 3)
    assert preview(metadata='{"tier": "gold"}') == preview(endUserSaidWrong="true") == (1, 3)
    for bad in ({"last": 501}, {"sample": "nan"}, {"metadata": "{"}, {"status": "failed"}):
        error = assert_error(viewer.get(f"{queue.rules}/preview", **bad), 400, "bad-input")
        assert error["details"]["field"] in bad


def test_preview_with_a_rule_id_is_what_queue_recent_then_queues(queue, expert, make_run):
    for _ in range(30):
        make_run()
    rule = queue.create_rule(sample=0.5, maxOpen=1)
    matched = assert_ok(expert.get(f"{queue.rules}/preview", ruleId=rule))["matched"]
    assert 1 < matched < 30
    assert (
        assert_ok(expert.post(f"{queue.rules}/{rule}/queue-recent", {"last": 100}))["queued"]
        == matched
    )


def test_queue_recent_counts_new_queued_and_reviewed_runs(queue, expert, make_run):
    make_run(createdAt="2020-01-01T00:00:00Z")
    reviewed, by_hand, new = make_run(), make_run(), make_run()
    create_correction(expert, reviewed)
    assert_ok(expert.post(queue.path, {"runIds": get_run_ids(by_hand)}))
    path = f"{queue.rules}/{queue.create_rule()}/queue-recent"
    answer = assert_ok(expert.post(path, {"since": "2021-01-01"}))
    assert answer == {"queued": 1, "alreadyQueued": 1, "alreadyReviewed": 1}
    answer = assert_ok(expert.post(path, {"last": 3}))
    assert answer == {"queued": 0, "alreadyQueued": 2, "alreadyReviewed": 1}
    assert queue.list_run_ids() == get_run_ids(by_hand, new)
    assert assert_ok(expert.post(path, {"since": "2999-01-01"})) == dict.fromkeys(answer, 0)
    assert_error(expert.post(path, {}), 400, "bad-input")


def test_results_weigh_each_correction_by_its_group(queue, expert, make_user, make_group, make_run):
    rule, group, run = queue.create_rule(), make_group(weight=3), make_run()
    create_correction(expert, run, **WRONG)
    create_correction(expert, run, correctorGroupId=group)
    for said in ({}, WRONG, {}):
        create_correction(make_user("corrector"), run, **said)
    assert_ok(expert.patch(f"{queue.rules}/{rule}", {"name": "Renamed"}))
    make_run(agent=OTHER)
    newer, older = queue.get_results(rule)
    assert (newer["ruleVersion"], newer["agentVersion"], newer["yesShare"]) == (2, "2.0.0", None)
    assert older["yesShare"] == pytest.approx(5 / 6)
    assert (older["corrections"], older["runsWithCorrections"], older["added"]) == (4, 1, 1)
    assert older["byGroup"] == [
        {"correctorGroupId": None, "corrections": 3, "yes": 2},
        {"correctorGroupId": group, "corrections": 1, "yes": 1},
    ]
    assert queue.get_results(rule, since="2999-01-01") == []


def test_results_count_a_wrong_item_as_wrong_and_omit_a_flows_version(queue, expert, make_run):
    rule = queue.create_rule()
    run = make_run({"flow": {"id": "acme.match", "version": "3"}, "output": {"matches": [1]}})
    create_correction(expert, run, items=[{"key": "1", "verdict": "wrong"}])
    [group] = queue.get_results(rule)
    assert (group["agentVersion"], group["yesShare"]) == (None, 0)
    assert queue.get_item(run)["flowId"] == "acme.match" and "agentId" not in queue.get_item(run)
