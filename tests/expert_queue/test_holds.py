from datetime import timedelta

from expert_queue.models import ReviewAssignment
from kindgi_console.core import clock
from tests.expert_queue.queue_calls import WRONG, create_correction, get_run_ids
from tests.support.actors import assert_ok


def test_next_assigns_the_oldest_unheld_run_and_is_idempotent(queue, senior_reviewer, make_run):
    queue.create_rule()
    first, second = get_run_ids(make_run(), make_run())
    assert [queue.assign_next(), queue.assign_next(senior_reviewer), queue.assign_next()] == [
        first,
        second,
        first,
    ]


def test_skip_reorders_only_the_callers_queue(queue, senior_reviewer, make_run):
    queue.create_rule()
    first, second, third = get_run_ids(make_run(), make_run(), make_run())
    seen = [queue.assign_next()]
    for _ in range(4):
        seen.append(queue.assign_next(after=seen[-1]))
    assert seen == [first, second, third, first, second]
    assert queue.assign_next(senior_reviewer) == first


def test_hold_count_is_limited_to_missing_reviews(queue, make_user, make_run):
    queue.create_rule(reviews=3)
    run = make_run()
    done, one, other, late = (make_user("corrector") for _ in range(4))
    queue.assign_next(done)
    create_correction(done, run)
    assert [queue.assign_next(one), queue.assign_next(other)] == get_run_ids(run, run)
    assert (queue.assign_next(late), queue.assign_next(done)) == ("held-by-others", "other-people")


def test_holds_of_one_group_leave_another_groups_slot_free(
    queue, expert, senior_reviewer, make_user, make_group, make_run
):
    queue.create_rule(correctorGroupId=make_group("desk"))
    queue.create_rule(correctorGroupId=make_group("seniors", minReviewerRole="senior"))
    run = make_run()
    assert [queue.assign_next(expert), queue.assign_next(make_user("corrector"))] == [
        str(run.id),
        "held-by-others",
    ]
    assert queue.assign_next(senior_reviewer) == str(run.id)


def test_save_after_hold_expiry_keeps_both_corrections(queue, expert, senior_reviewer, make_run):
    queue.create_rule()
    run = make_run()
    queue.assign_next(expert)
    ReviewAssignment.objects.update(held_until=clock.now() - timedelta(seconds=1))
    assert queue.assign_next(senior_reviewer) == str(run.id)
    saved = {create_correction(expert, run), create_correction(senior_reviewer, run, **WRONG)}
    assert {
        c["id"] for c in assert_ok(expert.get("/v1/corrections", runId=run.id))["data"]
    } == saved


def test_next_returns_the_reason_for_no_item(queue, expert, senior_reviewer, make_group, make_run):
    assert queue.assign_next() == "empty"
    queue.create_rule(correctorGroupId=make_group(minReviewerRole="senior"))
    run = make_run()
    assert queue.assign_next(expert) == "other-groups"
    assert queue.assign_next(senior_reviewer, after=run.id) == "only-skipped"
    assert queue.assign_next(senior_reviewer) == str(run.id)
