"""A suggestion may quote the history of a case, so erasing a run of that history withdraws it."""

from tests.improve.support_agent import (
    build_scripted_model,
    build_support_record,
    build_wrong_answer,
)
from tests.improve.test_improving import get_stored_text, rewrite_with_quote
from tests.support.actors import assert_ok
from tests.support.corrections import create_correction


def test_erasing_a_history_run_withdraws_the_suggestion(improve_client, model, admin, make_run):
    earlier = make_run(
        build_support_record("hours", mark="zebra", conversationId="c", createdAt=10**9)
    )
    run = make_run(build_support_record("returns", conversationId="c"))
    correction = create_correction(admin, run, **build_wrong_answer())
    model.replies = [build_scripted_model(rewrite_with_quote)]
    suggestion = improve_client.create_suggestion()
    assert "zebra" in suggestion["instructions"]

    assert_ok(admin.post(f"/v1/runs/{earlier.id}/erase"))
    suggestion = assert_ok(admin.get(f"/v1/suggested-changes/{suggestion['id']}"))
    assert (suggestion["status"], suggestion["erased"]) == ("withdrawn", True)
    assert "zebra" not in get_stored_text()
    assert improve_client.get_statuses(correction) == ["open"]
