"""Rule, group and item forms that are submitted twice, or with invalid values."""

import pytest

from tests.support.actors import assert_ok

RULE_FORM = {"name": "Refunds", "sample": "100", "enabled": "on", "reviews": "1"}


def test_submitting_a_new_rule_twice_creates_one(queue, project, expert):
    path = f"/projects/{project.id}/rules/new"
    locations = {expert.web.post(path, RULE_FORM)["Location"] for _ in range(2)}
    assert len(locations) == len(assert_ok(expert.get(queue.rules))["data"]) == 1


def test_submitting_a_rule_edit_twice_makes_one_version(queue, project, expert):
    rule_id = queue.create_rule()
    for _ in range(2):
        form = RULE_FORM | {"version": "1", "sample": "5"}
        assert expert.web.post(f"/projects/{project.id}/rules/{rule_id}", form).status_code == 302
    assert assert_ok(expert.get(f"{queue.rules}/{rule_id}"))["version"] == 2


def test_edits_to_different_conditions_of_a_rule_are_both_kept(
    queue, project, expert, senior_reviewer
):
    rule_id = queue.create_rule()
    path, form = f"/projects/{project.id}/rules/{rule_id}", RULE_FORM | {"version": "1"}
    expert.web.post(path, form | {"tools": "refund"})
    senior_reviewer.web.post(path, form | {"toolFailed": "yes"})
    rule = assert_ok(expert.get(f"{queue.rules}/{rule_id}"))
    assert rule["when"] == {"tools": ["refund"], "toolFailed": True}


def test_pause_and_resume_are_idempotent(queue, project, expert):
    rule_id = queue.create_rule()
    for action, expected in [("pause", (False, 2)), ("pause", (False, 2)), ("resume", (True, 3))]:
        expert.web.post(f"/projects/{project.id}/rules/{rule_id}/{action}")
        rule = assert_ok(expert.get(f"{queue.rules}/{rule_id}"))
        assert (rule["enabled"], rule["version"]) == expected


def test_a_second_dismissal_keeps_the_first_and_says_so(queue, expert, senior_reviewer, make_run):
    queue.create_rule()
    run = make_run()
    path = f"/runs/{run.id}/queue/dismiss?tab=to-review"
    expert.web.post(path, {"reason": "First"})
    assert (
        "already dismissed"
        in senior_reviewer.web.post(path, {"reason": "Second"}, follow=True).text
    )
    assert queue.get_item(run)["reason"] == "First"


@pytest.mark.parametrize("suffix", ["", "/remove"])
def test_a_stale_form_says_that_its_group_was_removed(project, admin, make_group, suffix):
    path = f"/projects/{project.id}/corrector-groups/{make_group()}"
    admin.web.post(f"{path}/remove")
    assert "has been removed" in admin.web.post(path + suffix, {"weight": "2"}, follow=True).text


@pytest.mark.parametrize(
    ("form", "fields", "message"),
    [
        ("rules", {"agentIds": "a", "flowIds": "b"}, "Choose agents or flows, not both."),
        ("rules", {"maxOpen": "20000"}, "10,000"),
        ("corrector-groups", {"weight": "nan"}, "Use a number from 0 to 1,000,000"),
        ("corrector-groups", {"weight": "-1"}, "Use a number from 0 to 1,000,000"),
    ],
)
def test_invalid_values_get_plain_messages(project, admin, form, fields, message):
    data = RULE_FORM | {"scope": "project"} | fields
    response = admin.web.post(f"/projects/{project.id}/{form}/new", data)
    assert response.status_code == 400 and message in response.text
    assert "Input should" not in response.text
