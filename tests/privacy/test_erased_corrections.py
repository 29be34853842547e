from collections import Counter
from importlib import import_module
from pkgutil import iter_modules

import pytest
from django.apps import apps

from corrections.records.models import Correction, CorrectionCount
from kindgi_console.access.models import AuditEvent
from kindgi_console.core import clock, jobs
from kindgi_console.runs.models import Run, RunContent
from tests.agreement.calls import list_disagreements
from tests.improve.conftest import improve_client  # noqa: F401
from tests.privacy.markers import MARKER, build_correction, build_record, find_columns
from tests.support.actors import assert_ok
from tests.support.corrections import (
    create_correction,
    get_correction,
    get_status_counts,
    list_corrections,
)
from tests.support.runs import build_tool_definition

RECORD = build_record(tool_name="find")
CORRECTION = build_correction(tool_name="find", why="Too late.")


@pytest.fixture
def apply_retention(project, advance_clock):
    def run_retention():
        project.run_retention_days = 30
        project.save()
        advance_clock(minutes=2)

    return run_retention


def remove_correction(actor, correction):
    assert_ok(actor.post(f"/v1/corrections/{correction['id']}/remove"))


def run_data_migration(app_label, suffix):
    package = import_module(f"kindgi_console.{app_label}.migrations")
    [name] = [m.name for m in iter_modules(package.__path__) if m.name.endswith(suffix)]
    [operation] = import_module(f"{package.__name__}.{name}").Migration.operations
    operation.code(apps, None)


@pytest.mark.parametrize("order", ["removed first", "retention first", "first release"])
def test_retention_erases_the_copy_of_a_removed_correction(
    order, project, make_run, admin, agent_tests, apply_retention
):
    # The first release stored no history.
    run = make_run(RECORD | {"history": []} if order == "first release" else RECORD)
    correction = create_correction(admin, run, **CORRECTION)
    test_run = agent_tests.start()
    if order == "removed first":
        remove_correction(admin, correction)
        apply_retention()
    elif order == "retention first":
        apply_retention()
        assert MARKER in str(get_correction(admin, correction)["run"])
        remove_correction(admin, correction)
    else:
        remove_correction(admin, correction)
        RunContent.objects.update(set_aside=True)
        blank = {"content": None, "question": "", "search_text": "", "metadata": None}
        Run.objects.update(content_erased_at=clock.now(), **blank)
        run_data_migration("runs", "repeat_erasure")
        jobs.run_due_jobs()

    assert find_columns() == set()
    assert get_correction(admin, correction)["why"] == "Too late."
    assert not list_corrections(admin, status="removed", q=MARKER)
    assert len(list_corrections(admin, status="removed", q="late")) == 1
    assert agent_tests.get_test_run(test_run)["status"] == "completed"
    assert_ok(admin.get(f"/v1/test-runs/{test_run}/cases"))
    for path in (
        f"/corrections/{correction['id']}",
        f"/runs/{run.id}",
        f"/runs/{run.id}/corrections",
        f"/projects/{project.id}/corrections?tab=to-fix&status=removed",
        f"/test-runs/{test_run}",
        f"/test-runs/{test_run}/cases/{correction['id']}",
    ):
        assert admin.web.get(path).status_code == 200, path
    for file_format in ("csv", "excel", "jsonl"):
        query = {"status": "removed", "format": file_format, "withRuns": "true"}
        export = admin.web.get(f"/projects/{project.id}/corrections/export", query)
        assert correction["id"].encode() in b"".join(export.streaming_content)


@pytest.mark.parametrize("is_replaced_later", [False, True])
def test_retention_erases_the_copy_of_a_replaced_correction(
    is_replaced_later, make_run, expert, apply_retention
):
    replaced = create_correction(expert, make_run(RECORD, id="one"), **CORRECTION)
    if is_replaced_later:
        apply_retention()
    run = make_run(build_record("someone", "find"), id="one")
    live = create_correction(expert, run)
    apply_retention()

    assert find_columns() == set()
    assert "someone" in str(get_correction(expert, live)["run"])
    assert expert.web.get(f"/corrections/{replaced['id']}").status_code == 200


def test_a_shared_copy_stays_for_the_live_correction(make_run, expert, admin, apply_retention):
    run = make_run(RECORD)
    live, removed = (create_correction(actor, run, **CORRECTION) for actor in (expert, admin))
    before = get_correction(expert, live)
    apply_retention()
    remove_correction(admin, removed)
    assert get_correction(expert, live) == before


def test_retention_cancels_an_improve_run_that_lost_a_case(improve_client, admin, project):  # noqa: F811
    correction, _ = (
        improve_client.create_wrong_correction(),
        improve_client.create_wrong_correction("gifts"),
    )
    improve_run = improve_client.start()
    Run.objects.filter(id=correction["runId"]).update(content_erased_at=clock.now())
    remove_correction(admin, correction)
    assert improve_client.get_improve_run(improve_run)["status"] == "cancelled"


@pytest.mark.parametrize("is_first_release", [False, True])
def test_erased_corrections_lose_the_participant_and_keep_their_counts(
    is_first_release, project, make_run, admin, app
):
    project.sort_end_user_corrections = True
    project.save()
    run = make_run()
    create_correction(app, run, answer="right", participantId=f"{MARKER}-1")
    create_correction(app, run, answer="right", participantId=f"{MARKER}-2")
    create_correction(app, run, answer="wrong", why="No.", participantId=f"{MARKER}-2")
    figure_model = apps.get_model("agreement.DailyCounter")

    def get_counts():
        figures = set(figure_model.objects.values_list("id", "count"))
        sides = [(each["id"], each["part"]) for each in list_disagreements(admin, project)]
        return get_status_counts(admin, project), figures, sides

    before = get_counts()
    if is_first_release:
        Run.objects.update(content_erased_at=clock.now(), erased_for_privacy=True)
        run_data_migration("runs", "repeat_erasure")
        jobs.run_due_jobs()
    else:
        assert_ok(admin.post(f"/v1/runs/{run.id}/erase"))

    assert find_columns() == set()
    assert get_counts() == before
    assert (
        len({each["participantId"] for each in list_corrections(app, **{"from": "end-users"})}) == 2
    )


def test_only_declared_tool_names_stay_and_the_counters_follow(make_run, admin, expert):
    declared = make_run(tools=[build_tool_definition("refund")])
    undeclared = make_run(build_record(), agent={"id": "acme.other", "version": "1"})
    kept = create_correction(expert, declared, decisions="wrong", mustNotCall=["refund"])
    for actor in (expert, expert, admin):
        erased = create_correction(actor, undeclared, **build_correction())
    for run in (declared, undeclared, undeclared):
        assert_ok(admin.post(f"/v1/runs/{run.id}/erase"))

    assert get_correction(admin, kept)["mustNotCall"] == ["refund"]
    assert get_correction(admin, erased)["mustNotCall"] == ["(erased)"]
    current = Correction.objects.filter(superseded_by=None)
    actual = dict(CorrectionCount.objects.exclude(count=0).values_list("tools_involved", "count"))
    assert actual == Counter(current.values_list("tools_involved", flat=True))


def test_the_audit_log_has_no_search_text(project, admin):
    filters = {"q": MARKER, "participantId": MARKER, "tools": MARKER, "agentId": "acme"}
    AuditEvent.objects.create(kind="corrections-exported", details={"filters": filters})
    run_data_migration("access", "search_text_from_audit_log")
    list(admin.web.get(f"/projects/{project.id}/corrections/export", filters).streaming_content)

    assert find_columns() == set()
    assert [event.details["filters"]["agentId"] for event in AuditEvent.objects.all()] == [
        "acme"
    ] * 3
