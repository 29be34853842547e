"""What a save with the same checks keeps, and what counts as a fix."""

import re
from datetime import timedelta

import pytest

from corrections.agreement.selectors.trends import get_trends
from corrections.agreement.services.correction_events import transition_correction
from corrections.agreement.verdicts import get_run_verdicts
from corrections.records.models import FIXED_FAULT, NOT_REPLACED, Correction
from corrections.records.selectors.corrections import get_case_metadata
from corrections.records.transitions import CorrectionState
from corrections.test_set.selectors import cases
from corrections.test_set.services.retirements import retire_case
from kindgi_console.core import clock
from kindgi_console.core.transactions import write_transaction
from kindgi_console.runs.models import Run
from kindgi_console.workflows.retention import apply_retention
from tests.records.test_editor_fields import Editor
from tests.support.actors import assert_ok
from tests.support.corrections import (
    create_correction,
    get_correction,
    get_status_counts,
    list_corrections,
    patch_correction,
)

FAULT = {"answer": "wrong", "mustSay": ["30 days"]}
THUMB = {"answer": "wrong", "why": "Thumbs down", "participantId": "user-17"}
WONT_FIX = {"status": "wont-fix", "reason": "The policy changes in May."}
BEING_FIXED = {"status": "being-fixed", "link": "https://example.com/pull/1"}
VERSION = {"how": "pin", "version": "1.1.0"}
STATE_FIELDS = ("status", "sortedTo", "sorted", "fixedIn", "reopenedIn", "statusNote")


def transition_by_version(saved, status):
    """Move a correction as a pin does."""
    correction = Correction.objects.get(id=saved["id"])
    kind = "fixed" if status == "fixed" else "reopened"
    with write_transaction(correction.project_id):
        standing = CorrectionState(status, correction.sorted_to)
        transition_correction(correction, standing, kind=kind, by="", **{f"{kind}_in": VERSION})


def get_state(saved):
    return {name: saved.get(name) for name in STATE_FIELDS}


def test_a_fix_and_its_time_survive_another_why(expert, project, make_run):
    run = make_run()
    first = create_correction(expert, run, **FAULT)
    Correction.objects.update(created_at=clock.now() - timedelta(seconds=90))
    transition_by_version(create_correction(expert, run, **FAULT, why="A typo"), "fixed")
    [fixed], times = list_corrections(expert), get_trends(project.id)["timeToFix"]
    assert times[0]["meanSeconds"] >= 90
    for why in ("Another", "A third"):
        saved = create_correction(expert, run, answer="wrong", mustSay=["30 DAYS"], why=why)
        assert get_state(saved) == get_state(fixed)
        assert get_trends(project.id)["timeToFix"] == times
        assert (
            sum(get_status_counts(expert, project).values())
            == get_status_counts(expert, project)["fixed"]
            == 1
        )
    assert str(Correction.objects.get(FIXED_FAULT, NOT_REPLACED).case_key) == first["id"]

    changed = create_correction(expert, run, answer="wrong", mustSay=["14 days"])
    assert (changed["status"], changed.get("fixedIn")) == ("open", None)
    assert str(Correction.objects.get(NOT_REPLACED).case_key) == changed["id"]
    assert get_trends(project.id)["timeToFix"] == []


def test_wont_fix_keeps_its_note_without_a_warning(expert, developer, make_run):
    run = make_run()
    first = create_correction(expert, run, **FAULT)
    editor = Editor(expert, run)
    closed = assert_ok(patch_correction(developer, first, **WONT_FIX))
    editor.press("save", why="Clearer")
    [saved] = list_corrections(expert, q="policy changes")
    assert (saved["why"], get_state(saved)) == ("Clearer", get_state(closed))


@pytest.mark.parametrize("said", [FAULT, {"decisions": "wrong", "mustNotCall": ["refund"]}])
def test_work_in_progress_starts_again(expert, developer, make_run, said):
    run = make_run()
    first = create_correction(expert, run, **said)
    assert_ok(patch_correction(developer, first, sortedTo="developer", **BEING_FIXED))
    saved = create_correction(expert, run, **said, why="Clearer")
    assert (saved["status"], saved["sortedTo"]) == (first["status"], first["sortedTo"])
    assert "link" not in saved


@pytest.mark.parametrize("progress", [{}, BEING_FIXED])
def test_a_repeated_thumb_keeps_its_sorting(developer, make_run, progress):
    run = make_run()
    sorted_thumb = assert_ok(
        patch_correction(
            developer, create_correction(developer, run, **THUMB), sortedTo="developer"
        )
    )
    if progress:
        assert_ok(patch_correction(developer, sorted_thumb, **progress))
    assert get_state(create_correction(developer, run, **THUMB)) == get_state(sorted_thumb)
    assert "sortedTo" not in create_correction(
        developer, run, answer="right", participantId="user-17"
    )


def test_saving_again_does_not_fix_a_reopened_run_marked_right(expert, make_run):
    run = make_run()
    transition_by_version(create_correction(expert, run, answer="right"), "open")
    saved = create_correction(expert, run, answer="right", why="Still right")
    assert (saved["status"], saved["reopenedIn"]) == ("open", VERSION)


def test_a_closed_thumbs_up_keeps_its_say_and_reopens_as_fixed(developer, project, make_run):
    project.sort_end_user_corrections = True
    project.save()
    run, thumb = make_run(), {"answer": "right", "participantId": "user-17"}
    assert_ok(patch_correction(developer, create_correction(developer, run, **thumb), **WONT_FIX))
    repeated = create_correction(developer, run, **thumb)
    assert (repeated["status"], list(get_run_verdicts(run.id))) == ("wont-fix", ["answer"])
    assert assert_ok(patch_correction(developer, repeated, status="open"))["status"] == "fixed"


def test_a_changed_ruling_reopens_a_correction_saved_again(admin, expert, project, make_run):
    run = make_run()
    create_correction(expert, run, **FAULT)
    create_correction(admin, run, answer="right")
    [dispute] = assert_ok(admin.get(f"/v1/projects/{project.id}/disagreements"))["data"]
    path = f"/v1/disagreements/{dispute['id']}/rule"
    assert_ok(admin.post(path, {"verdict": "right"}))
    saved = create_correction(expert, run, **FAULT, why="Clearer")
    assert saved["status"] == "wont-fix"
    assert_ok(admin.post(path, {"verdict": "wrong"}))
    assert get_correction(expert, saved)["status"] == "open"


def test_my_fixes_and_a_retirement_survive_another_why(admin, make_run):
    run = make_run()
    first = create_correction(admin, run, **FAULT)
    transition_by_version(first, "fixed")
    test_set = cases.TestSet.from_subject(Correction.objects.get())
    retire_case(caller=admin.caller, test_set=test_set, case_id=first["id"], reason="Old")
    saved = create_correction(admin, run, **FAULT, why="Clearer")
    assert str(test_set.get_fixed_corrections(admin.caller.actor_id).get().id) == saved["id"]
    assert test_set.get_retired_cases().get().retirement.reason == "Old"
    create_correction(admin, run, answer="wrong", mustSay=["14 days"])
    assert test_set.count_cases() == {"active": 1, "retired": 0}


def test_to_fix_lists_runs_marked_right_apart_from_fixes(expert, project, make_run):
    fault = create_correction(expert, make_run(), **FAULT)
    transition_by_version(fault, "fixed")
    right_ids = {create_correction(expert, make_run(), answer="right")["id"] for _ in range(2)}
    for status, expected_ids in (("fixed", {fault["id"]}), ("marked-right", right_ids)):
        query = {"tab": "to-fix", "status": status}
        html = expert.web.get(f"/projects/{project.id}/corrections", query).text
        assert set(re.findall(r'href="/corrections/([0-9a-f-]{36})"', html)) == expected_ids
        assert re.search(rf'id="status-{status}".*?"count">(\d+)', html)[1] == str(
            len(expected_ids)
        )
    assert get_status_counts(expert, project)["fixed"] == 3


def test_trends_leave_out_trial_runs(expert, project, make_run):
    create_correction(expert, make_run(), answer="right")
    trial = make_run()
    Run.objects.filter(id=trial.id).update(is_trial=True)
    transition_by_version(create_correction(expert, trial, **FAULT), "fixed")
    result = get_trends(project.id)
    assert ([v["corrections"] for v in result["versions"]], result["timeToFix"]) == ([1], [])


@pytest.mark.parametrize("erasure", ["privacy", "removal"])
def test_case_metadata_outlasts_retention_only(admin, project, make_run, erasure):
    metadata = {"ticket": 9007199254740993}
    run = make_run(metadata=metadata)
    saved = create_correction(admin, run, **FAULT)
    Run.objects.update(created_at=clock.now() - timedelta(days=90))
    project.run_retention_days = 30
    project.save()
    apply_retention()
    assert Run.objects.get().metadata is None
    assert get_case_metadata(Correction.objects.get()) == metadata
    assert get_correction(admin, saved)["mustSay"] == FAULT["mustSay"]

    is_privacy = erasure == "privacy"
    assert_ok(
        admin.post(
            f"/v1/runs/{run.id}/erase" if is_privacy else f"/v1/corrections/{saved['id']}/remove"
        )
    )
    assert get_case_metadata(Correction.objects.get()) == {}
    assert "mustSay" not in get_correction(admin, saved)
