import random
from collections import Counter
from operator import attrgetter
from uuid import uuid4

import pytest

from corrections.records.models import TRUSTED, Correction, CorrectionCount
from tests.support.actors import assert_error, assert_ok
from tests.support.corrections import (
    WRONG_DECISIONS,
    create_correction,
    get_correction,
    get_status_counts,
    list_corrections,
    patch_correction,
)

LINK = "https://code.example/pull/42"
REQUEST_BODIES = {
    "re-sort": {"sortedTo": "developer"},
    "being-fixed": {"status": "being-fixed", "link": LINK},
    "open": {"status": "open"},
    "wont-fix": {"status": "wont-fix", "reason": "Policy changed"},
    "fixed": {"status": "fixed"},
    "with-owner": {"status": "with-owner"},
    "removed": {"status": "removed"},
}
# From each status: where each allowed transition ends. Every other transition is rejected.
EXPECTED_STATUSES = {
    "open": {"re-sort": "open", "being-fixed": "being-fixed", "wont-fix": "wont-fix"},
    "with-owner": {"re-sort": "open", "being-fixed": "being-fixed", "wont-fix": "wont-fix"},
    "being-fixed": {"re-sort": "being-fixed", "open": "open", "wont-fix": "wont-fix"},
    "wont-fix": {"open": "open", "wont-fix": "wont-fix"},
    "fixed": {"wont-fix": "wont-fix"},
    "removed": {},
}


@pytest.fixture
def make_correction_with_status(expert, developer, make_run):
    def create_with_status(status):
        said = {"with-owner": WRONG_DECISIONS, "fixed": {"answer": "right"}}.get(status, {})
        correction = create_correction(expert, make_run(), **said)
        if status in ("being-fixed", "wont-fix"):
            assert_ok(patch_correction(developer, correction, **REQUEST_BODIES[status]))
        if status == "removed":
            assert_ok(expert.post(f"/v1/corrections/{correction['id']}/remove"))
        return correction

    return create_with_status


@pytest.mark.parametrize("status", EXPECTED_STATUSES)
def test_every_transition_from_every_status(
    make_correction_with_status, developer, project, status
):
    for move, body in REQUEST_BODIES.items():
        response = patch_correction(developer, make_correction_with_status(status), **body)
        if move in EXPECTED_STATUSES[status]:
            changed = assert_ok(response)
            assert changed["status"] == EXPECTED_STATUSES[status][move]
            assert ("link" in changed) == (changed["status"] == "being-fixed")
            assert "fixedIn" not in changed
        else:
            error = assert_error(response, 409, "correction-status-change-not-allowed")
            assert error["details"]["from"] == status
    for name, number in get_status_counts(developer, project).items():
        kebab = {"beingFixed": "being-fixed", "withOwner": "with-owner", "wontFix": "wont-fix"}
        assert number == len(list_corrections(developer, status=kebab.get(name, name)))


def test_reopening_lands_with_the_owner_and_keeps_or_clears_the_note(
    make_correction_with_status, developer
):
    correction = make_correction_with_status("with-owner")
    assert (
        assert_ok(patch_correction(developer, correction, **REQUEST_BODIES["wont-fix"]))[
            "statusNote"
        ]["text"]
        == "Policy changed"
    )
    reopened = assert_ok(patch_correction(developer, correction, status="open"))
    assert reopened["status"] == "with-owner"
    assert "statusNote" not in reopened


def test_re_sort_and_status_together_are_all_or_nothing(make_correction_with_status, developer):
    correction = make_correction_with_status("with-owner")
    both = patch_correction(developer, correction, sortedTo="developer", status="open")
    assert assert_error(both, 409, "correction-status-change-not-allowed")["details"] == {
        "from": "open",
        "to": "open",
    }
    assert get_correction(developer, correction)["sortedTo"] == "owner"
    changed = assert_ok(
        patch_correction(
            developer,
            correction,
            sortedTo="developer",
            reason="Code",
            **REQUEST_BODIES["being-fixed"],
        )
    )
    assert (changed["sortedTo"], changed["sorted"]["reason"]) == ("developer", "Code")
    assert changed["link"] == {"kind": "pull-request", "url": LINK}


def test_a_link_may_name_an_improve_run(make_correction_with_status, developer):
    run = str(uuid4())
    changed = assert_ok(
        patch_correction(
            developer, make_correction_with_status("open"), status="being-fixed", link=f"ir-{run}"
        )
    )
    assert changed["link"] == {"kind": "improve-run", "id": run}


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "sortedTo"),
        ({"status": "being-fixed"}, "link"),
        ({"status": "being-fixed", "link": "javascript:alert(1)"}, "link"),
        ({"status": "being-fixed", "link": "ir-1"}, "link"),
        ({"sortedTo": "owner", "link": LINK}, "link"),
        ({"status": "wont-fix", "reason": " "}, "reason"),
        ({"sortedTo": "owner", "why": "x"}, "why"),
    ],
)
def test_a_bad_change_is_rejected_by_field(make_correction_with_status, developer, body, field):
    error = assert_error(
        patch_correction(developer, make_correction_with_status("open"), **body), 400, "bad-input"
    )
    assert error["details"] == {"field": field}


def test_authors_may_hand_over_their_own_but_not_take_it_from_the_owner(
    make_correction_with_status, expert, make_user
):
    correction = make_correction_with_status("open")
    assert_error(
        patch_correction(make_user("corrector"), correction, sortedTo="owner"),
        403,
        "permission-denied",
    )
    assert_error(
        patch_correction(expert, correction, **REQUEST_BODIES["wont-fix"]), 403, "permission-denied"
    )
    assert (
        assert_ok(patch_correction(expert, correction, sortedTo="owner"))["status"] == "with-owner"
    )
    assert_error(patch_correction(expert, correction, sortedTo="improve"), 403, "permission-denied")


def test_only_its_author_or_an_admin_removes_it_and_only_once(
    make_correction_with_status, developer, admin, non_member
):
    correction = make_correction_with_status("open")
    path = f"/v1/corrections/{correction['id']}/remove"
    assert_error(non_member.post(path), 404, "correction-not-found")
    assert_error(developer.post(path), 403, "permission-denied")
    assert assert_ok(admin.post(path)) == {"correctionId": correction["id"], "unregistered": True}
    assert_error(admin.post(path), 404, "correction-not-found")
    assert list_corrections(admin) == []
    assert get_correction(admin, correction)["status"] == "removed"
    assert assert_ok(admin.get("/v1/audit", kind="correction-removed"))["data"]


def test_the_counters_follow_every_transition(developer, expert, make_run):
    rng, runs = random.Random(0), [make_run() for _ in range(4)]
    sayings = [{"answer": "right"}, {"answer": "wrong", "why": "Rude"}, WRONG_DECISIONS]
    moves = [{"sortedTo": "developer"}, {"status": "wont-fix", "reason": "No."}, {"status": "open"}]
    for _ in range(30):
        whose = rng.choice([{}, {"participantId": "p1"}])
        made = create_correction(expert, rng.choice(runs), **rng.choice(sayings), **whose)
        for move in rng.sample(moves, rng.randrange(3)):
            patch_correction(developer, made, **move)
    key = ("status", "sorted_to", "tools_involved", "trusted", "source", "is_marked_right")
    current = Correction.objects.filter(superseded_by=None).annotate(trusted_now=TRUSTED)
    assert all(each.trusted == bool(each.trusted_now) for each in current)
    tallies = CorrectionCount.objects.exclude(count=0).values_list(*key, "count")
    counted = Counter(map(attrgetter(*key), current))
    assert {tally[:-1]: tally[-1] for tally in tallies} == counted
