"""Queue items whose group or rule was removed, or whose run was sent again."""

from datetime import timedelta

import pytest

from corrections.groups.models import CorrectorGroup
from expert_queue.models import ReviewAssignment, SkippedBatch
from expert_queue.services.item_states import RUN_NOT_COMPLETED_REASON
from kindgi_console.access.services.members import remove_member
from kindgi_console.core import clock, jobs
from kindgi_console.runs.models import Run, RunContent
from tests.expert_queue.queue_calls import WRONG, create_correction, get_run_ids
from tests.support.actors import assert_error, assert_ok


def remove_group(admin, group_id):
    assert_ok(admin.post(f"/v1/corrector-groups/{group_id}/unregister"))


def get_totals(queue, rule_id):
    """The rule's `(added, skippedByCap)` over all versions."""
    groups = queue.get_results(rule_id)
    return tuple(sum(group[name] for group in groups) for name in ("added", "skippedByCap"))


@pytest.mark.parametrize("scope", [None, {"kind": "tenant"}])
def test_runs_of_a_removed_group_take_anyones_correction(
    queue, admin, expert, make_group, make_run, scope
):
    group_id = make_group(scope=scope, minReviewerRole="senior")
    queue.create_rule(correctorGroupId=group_id)
    reviewed, waiting = make_run(), make_run()
    create_correction(expert, reviewed)
    remove_group(admin, group_id)
    later_run = make_run()

    assert queue.get_item(reviewed)["state"] == "corrected"
    assert queue.list_run_ids(forMe="true") == get_run_ids(waiting, later_run)
    assert (
        queue.get_item(waiting)["anyCorrection"] and not queue.get_item(later_run)["wantedGroupIds"]
    )
    create_correction(expert, waiting)
    assert queue.list_run_ids() == get_run_ids(later_run)


def test_a_run_closed_by_an_end_user_group_stays_closed_after_its_removal(
    queue, admin, app, make_group, make_run
):
    group_id = make_group("customers")
    queue.create_rule(correctorGroupId=group_id)
    run = make_run()
    create_correction(app, run, participantId="a", correctorGroupId=group_id)
    remove_group(admin, group_id)
    create_correction(app, run, participantId="b")
    assert queue.get_item(run)["state"] == "corrected"


def test_the_reconcile_job_repairs_items_from_an_earlier_release(queue, make_group, make_run):
    queue.create_rule(correctorGroupId=make_group(minReviewerRole="senior"))
    waiting, failed = make_run(), make_run()
    CorrectorGroup.objects.update(unregistered_at=clock.now())
    Run.objects.filter(pk=failed.pk).update(status="failed")
    jobs.enqueue_job("queue.reconcile")
    jobs.run_due_jobs()
    assert queue.list_run_ids(forMe="true") == queue.list_run_ids() == get_run_ids(waiting)


def test_the_removal_dialog_names_the_rules_and_counts_their_runs(
    queue, project, admin, make_group, make_run
):
    group_id = make_group()
    queue.create_rule(name="Legal review", correctorGroupId=group_id)
    queue.create_rule(name="Unrelated")
    make_run()
    page = admin.web.get(f"/projects/{project.id}/corrector-groups/{group_id}/remove").text
    assert "Legal review" in page and "Unrelated" not in page and "1 run waits" in page


def test_a_run_sent_again_as_failed_leaves_the_queue_until_it_completes(queue, expert, make_run):
    rule_id = queue.create_rule()
    run = make_run()
    assert queue.assign_next() == str(run.id)
    make_run(id=str(run.id), status="failed")

    item = queue.get_item(run)
    assert (item["state"], item["reason"]) == ("dismissed", RUN_NOT_COMPLETED_REASON)
    assert (
        queue.assign_next() == "empty"
        and not ReviewAssignment.objects.exclude(held_until=None).exists()
    )
    assert not item["can"]["reopen"]
    assert_error(expert.post(f"{queue.path}/{run.id}/reopen"), 409, "run-not-finished")
    make_run(id=str(run.id))
    assert queue.list_run_ids() == get_run_ids(run) and get_totals(queue, rule_id) == (1, 0)


def test_sending_a_run_again_keeps_a_persons_dismissal(queue, expert, make_run):
    queue.create_rule()
    run = make_run()
    assert_ok(expert.post(f"{queue.path}/{run.id}/dismiss", {"reason": "A test"}))
    make_run(id=str(run.id), status="failed")
    make_run(id=str(run.id))
    assert (queue.get_item(run)["state"], queue.get_item(run)["reason"]) == ("dismissed", "A test")


def test_a_waiting_run_sent_again_is_counted_under_its_new_version(queue, make_run):
    rule_id = queue.create_rule()
    run = make_run()
    make_run(id=str(run.id), agent={"id": "acme.refunds", "version": "2.0.0"})
    assert queue.get_item(run)["agentVersion"] == "2.0.0"
    assert [(g["agentVersion"], g["open"]) for g in queue.get_results(rule_id)] == [("2.0.0", 1)]


@pytest.mark.parametrize("has_run_rows", [True, False])
def test_queueing_recent_runs_moves_them_out_of_the_skipped_count(
    queue, expert, make_run, has_run_rows
):
    make_run()
    RunContent.objects.update(created_at=clock.now() - timedelta(hours=1))
    rule_id = queue.create_rule(maxOpen=1)
    for _ in range(4):
        make_run()
    if not has_run_rows:
        SkippedBatch.objects.update(run_rows=None, max_run_row=None)
    assert get_totals(queue, rule_id) == (1, 3)
    for last, expected in [(2, (3, 1)), (2, (3, 1)), (10, (5, 0))]:
        assert_ok(expert.post(f"{queue.rules}/{rule_id}/queue-recent", {"last": last}))
        assert get_totals(queue, rule_id) == expected


def test_a_run_that_two_end_users_mark_wrong_is_skipped_once(queue, app, make_run):
    rule_id = queue.create_rule(maxOpen=1, when={"endUserSaidWrong": True})
    queued, skipped = make_run(), make_run()
    for run, participant in [(queued, "a"), (skipped, "a"), (skipped, "b")]:
        create_correction(app, run, participantId=participant, **WRONG)
    assert get_totals(queue, rule_id) == (1, 1)


def test_a_removed_rule_keeps_its_filter_page_and_results(queue, project, expert, make_run):
    make_run()
    queue.create_rule(name="All")
    make_run()
    rule_id = queue.create_rule(name="Old rule")
    make_run()
    assert_ok(expert.post(f"{queue.rules}/{rule_id}/unregister"))
    tab, page = (
        f"/projects/{project.id}/corrections?tab=",
        f"/projects/{project.id}/rules/{rule_id}",
    )

    listed = expert.web.get(f"{tab}to-review&ruleId={rule_id}").text
    assert 'Waiting <span class="count">1<' in listed
    assert "Stop filtering by Removed rule: Old rule" in listed
    assert page in expert.web.get(f"{tab}rules").text
    assert "This rule was removed" in expert.web.get(page).text
    assert "<td>1</td>" in expert.web.get(f"{page}/results").text
    refusal = expert.web.post(page, {"name": "New", "sample": "100"})
    assert refusal.status_code == 409 and "has been removed" in refusal.text


def test_state_counts_follow_the_agent_filter(queue, project, expert, make_run):
    queue.create_rule()
    make_run()
    make_run(agent={"id": "acme.search", "version": "1"})
    page = expert.web.get(f"/projects/{project.id}/corrections?tab=to-review&agentId=acme.search")
    assert 'Waiting <span class="count">1<' in page.text and "Agent: acme.search" in page.text


def test_a_group_marks_a_named_person_who_was_removed(project, admin, senior_reviewer, make_group):
    make_group(principalIds=[str(senior_reviewer.user.id)])
    assert_ok(admin.post(f"/v1/identity/users/{senior_reviewer.user.id}/unregister"))
    page = admin.web.get(f"/projects/{project.id}/corrections?tab=who-corrects").text
    assert "Only Senior (removed)" in page


def test_a_hold_ends_when_its_holder_leaves_the_project(
    queue, project, admin, senior_reviewer, make_run
):
    queue.create_rule()
    run = make_run()
    assert (queue.assign_next(senior_reviewer), queue.assign_next()) == (
        str(run.id),
        "held-by-others",
    )
    remove_member(caller=admin.caller, project_id=project.id, user_id=senior_reviewer.user.id)
    assert "Held by" not in admin.web.get(f"/projects/{project.id}/corrections?tab=to-review").text
    assert queue.assign_next() == str(run.id)
