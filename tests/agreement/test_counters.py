from collections import Counter, defaultdict
from itertools import permutations
from math import nan

import krippendorff
import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from corrections.records.models import LIVE, Correction, Event
from kindgi_console.access.models import Project
from kindgi_console.workflows.counters import rebuild_counters
from kindgi_console.workflows.erasure import erase_run
from tests.agreement.calls import (
    RIGHT,
    WRONG,
    build_item_marks,
    create_correction,
    create_group,
    list_disagreements,
    mark_fixed,
    post_ruling,
)
from tests.support.actors import assert_error, assert_ok
from tests.support.runs import build_ranked_record


def get_trends(actor, project, **query):
    return assert_ok(actor.get(f"/v1/projects/{project.id}/trends", **query))


def get_agreement(actor, project):
    return assert_ok(actor.get(f"/v1/projects/{project.id}/agreement"))


def test_the_share_follows_a_groups_weight_as_it_is_now(project, make_run, admin, expert):
    experts = create_group(admin, project, "experts", 3)
    create_correction(expert, make_run(), RIGHT, correctorGroupId=experts)
    for verdicts in (RIGHT, WRONG, RIGHT):
        create_correction(expert, make_run(), verdicts)
    [version] = get_trends(expert, project)["versions"]
    assert (version["corrections"], version["yes"], version["interval"]) == (4, 3, None)
    assert (version["yesShare"], version["effectiveSize"]) == pytest.approx((5 / 6, 3))
    assert_ok(admin.patch(f"/v1/corrector-groups/{experts}", {"weight": 7}))
    assert_ok(admin.post(f"/v1/corrector-groups/{experts}/unregister"))
    assert get_trends(expert, project)["versions"][0]["yesShare"] == pytest.approx(9 / 10)


def test_the_interval_starts_at_ten_corrections_that_count(project, make_run, admin, app):
    run, ignored = make_run(), create_group(admin, project, "ignored", 0)
    create_correction(admin, run, RIGHT, correctorGroupId=ignored)
    assert get_trends(admin, project)["versions"][0]["yesShare"] is None
    for number in range(10):
        assert get_trends(admin, project)["versions"][0]["interval"] is None
        create_correction(app, run, RIGHT if number % 2 else WRONG, participantId=str(number))
    interval = get_trends(admin, project)["versions"][0]["interval"]
    assert interval == pytest.approx({"low": 0.2366, "high": 0.7634}, abs=5e-5)


def test_a_period_keeps_its_own_days_and_project(
    project, other_project, make_run, admin, advance_clock
):
    for version, days in (("b", 60), ("a", 29), ("c", 1)):
        create_correction(admin, make_run(agent={"id": "acme.refunds", "version": version}), RIGHT)
        advance_clock(days=days)
    create_correction(admin, make_run(project=other_project), RIGHT)
    for query, versions in (({"days": 30}, "c"), ({"days": 90}, "ac"), ({}, "bac")):
        found = get_trends(admin, project, **query)["versions"]
        assert "".join(each["subject"]["version"] for each in found) == versions
    assert_error(admin.get(f"/v1/projects/{project.id}/trends", days=0), 400, "bad-input")


def test_time_to_fix_counts_what_was_wrong_and_is_still_fixed(
    project, make_run, admin, advance_clock
):
    create_correction(admin, make_run(), RIGHT)
    quick, slow, _ = (create_correction(admin, make_run(), WRONG) for _ in range(3))
    advance_clock(hours=12)
    mark_fixed(quick["id"])
    advance_clock(days=40)
    mark_fixed(slow["id"])
    [times] = get_trends(admin, project)["timeToFix"]
    assert (times["fixed"], times["withinDay"], times["withinMonth"]) == (2, 1, 1)
    assert times["meanSeconds"] == pytest.approx(20.5 * 86400, abs=60)
    assert get_trends(admin, project, days=30)["timeToFix"][0]["fixed"] == 1
    advance_clock(days=3)
    assert_ok(
        admin.patch(f"/v1/corrections/{slow['id']}", {"status": "wont-fix", "reason": "Retired."})
    )
    assert get_trends(admin, project)["timeToFix"][0]["meanSeconds"] == pytest.approx(43200, abs=60)
    assert get_trends(admin, project, days=30)["timeToFix"] == []


verdict = st.sampled_from(["right", "wrong"])
save_steps = st.tuples(
    st.just("save"),
    st.integers(0, 1),
    st.integers(0, 4),
    verdict,
    st.dictionaries(st.sampled_from(["a1", "a2"]), verdict),
    st.booleans(),
)
action_steps = st.tuples(
    st.sampled_from(["remove", "re-sort", "fix", "close", "rule", "rule", "switch", "erase"]),
    st.integers(0, 9),
    verdict,
)


@settings(max_examples=12)
@given(steps=st.lists(st.one_of(save_steps, save_steps, action_steps), min_size=12, max_size=30))
def test_counters_equal_a_recount(steps, project, make_run, admin, expert, second_expert, app):
    def save_correction(run_index, who, answer, items, in_group):
        if runs[run_index].id not in erased_ids:
            actor = (admin, expert, second_expert, app, app)[who]
            verdicts = (RIGHT if answer == "right" else WRONG) | build_item_marks(**items)
            verdicts |= {"participantId": str(who)} if actor is app else {}
            create_correction(
                actor, runs[run_index], verdicts | ({"correctorGroupId": heavy} if in_group else {})
            )

    def apply_action(action, index, verdict):
        live = list(Correction.objects.filter(LIVE).order_by("row"))
        known = [d for s in ("open", "ruled") for d in list_disagreements(admin, project, state=s)]
        if action == "switch":
            Project.objects.update(sort_end_user_corrections=verdict == "right")
        elif action == "erase" and index > 6:
            erased_ids.append(erase_run(caller=admin.caller, run_id=runs[0].id).id)
        elif action == "rule" and known:
            assert_ok(post_ruling(admin, known[index % len(known)], verdict))
        elif live:
            chosen = live[index % len(live)]
            path = f"/v1/corrections/{chosen.id}"
            if action == "remove":
                assert_ok(admin.post(f"{path}/remove"))
            elif action == "close":
                assert_ok(admin.patch(path, {"status": "wont-fix", "reason": "No."}))
            elif action == "re-sort" and chosen.status == "open":
                assert_ok(admin.patch(path, {"sortedTo": "developer"}))
            elif action == "fix" and chosen.sorted_to and chosen.status == "open":
                mark_fixed(chosen.id)

    with transaction.atomic():
        heavy, erased_ids = create_group(admin, project, "heavy", 3), []
        runs = [make_run(build_ranked_record(), agent={"id": "a", "version": v}) for v in "12"]
        for action, *details in steps:
            save_correction(*details) if action == "save" else apply_action(action, *details)
        live = list(Correction.objects.filter(LIVE))
        check_trends(get_trends(admin, project), live)
        check_agreement(admin, project, live, erased_ids)
        assert rebuild_counters(project.id) == 0
        transaction.set_rollback(True)


def check_trends(found, live):
    shares = {}
    for version in {c.subject_version for c in live}:
        weighed = [(3 if c.group_id else 1, c) for c in live if c.subject_version == version]
        right = sum(weight for weight, c in weighed if not c.has_wrong_verdict)
        shares[version] = (len(weighed), pytest.approx(right / sum(w for w, _ in weighed)))
    got = {v["subject"]["version"]: (v["corrections"], v["yesShare"]) for v in found["versions"]}
    assert got == shares
    fixed = sum(c.has_wrong_verdict and c.status == "fixed" for c in live)
    assert sum(times["fixed"] for times in found["timeToFix"]) == fixed


def check_agreement(admin, project, live, erased):
    fixed_ids = Event.objects.filter(to_status="fixed").values("correction_id")
    ever_fixed = {c.case_key for c in Correction.objects.filter(id__in=fixed_ids)}
    counted = [c for c in live if not c.participant_id or c.sorted_to or c.case_key in ever_fixed]
    who = {c: None if c.participant_id else c.made_by.removeprefix("user:") for c in counted}
    parts = defaultdict(dict)
    for c in counted:
        parts[str(c.run_id), None][c] = c.answer
        for mark in c.items or () if c.run_id not in erased else ():
            parts[str(c.run_id), mark["key"]][c] = mark["verdict"]
    shared = {part: verdicts for part, verdicts in parts.items() if len(verdicts) > 1}
    pairs = Counter(
        (who[one], verdicts[one] == verdicts[other])
        for verdicts in shared.values()
        for one, other in permutations(verdicts, 2)
    )
    found = get_agreement(admin, project)
    assert {
        each["who"] and each["who"]["id"]: (
            each["corrections"],
            each["agreed"],
            each["comparisons"],
        )
        for each in found["correctors"]
    } == {
        each: (made, pairs[each, True], pairs[each, True] + pairs[each, False])
        for each, made in Counter(who.values()).items()
    }

    differing = {part for part, verdicts in shared.items() if len(set(verdicts.values())) > 1}
    unruled, ruled = (
        {(d["runId"], d.get("itemKey")) for d in list_disagreements(admin, project, state=state)}
        for state in ("open", "ruled")
    )
    assert (unruled, found["openDisagreements"]) == (differing - ruled, len(unruled))
    assert found["partsCompared"] == len(shared)
    assert found["partsAgreed"] == len(shared) - len(differing)
    if len({verdict for verdicts in shared.values() for verdict in verdicts.values()}) == 2:
        value = {"right": 1, "wrong": 0, None: nan}
        table = [[value[verdicts.get(c)] for verdicts in shared.values()] for c in counted]
        reference = krippendorff.alpha(table, level_of_measurement="nominal")
        assert found["alpha"] == pytest.approx(reference)
    else:
        assert found["alpha"] is None
