"""Nothing of a project reaches those outside it, on any address that the route table can GET."""

import re

import pytest
from django.db import transaction
from django.test import Client

from kindgi_console.core import clock, jobs
from kindgi_console.pages.project.views import TAB_VIEWS
from tests.access.filling import ProjectData
from tests.support.actors import assert_ok
from tests.support.route_table import collect_rows, substitute_placeholders
from tests.support.tables import dump_tables, find_tables_containing

MARKER = "zqxjkvw"
# A page may repeat what was searched for, so only the marker's start is.
SEARCH = f"q={MARKER[:-1]}"
READS = [row for row in collect_rows() if row.method == "GET" and row.minimum_role != "anyone"]
_UUID = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
_DENIED_RESOURCE = re.compile(r'"resource":"project:[0-9a-f-]+"')
# A request's id, a form's CSRF token and id, and the newest row number, which bounds "all".
_VOLATILE_VALUES = re.compile(
    r'req-[0-9a-f-]{36}|\b[A-Za-z0-9]{64}\b|"(upTo|submissionId)" value="[^"]+"'
)


def extract_ids(text):
    return {found.replace("-", "") for found in _UUID.findall(text)}


def get_stored_ids():
    return {found for _, held in dump_tables() for found in extract_ids(held)}


def build_paths(rows, names):
    """Each as it is and searched; the API's also without its project, to span them all."""
    found = {}
    for row in rows:
        try:
            address = substitute_placeholders(row.path, names)
        except KeyError:
            continue
        whole = re.sub(r"(scopeKind|scopeId|projectId)=[^&]*&?", "", address).rstrip("?&")
        for each in (address, whole):
            found[each] = None
            if "{" not in row.path.replace("{project}", ""):
                found[f"{each}{'&' if '?' in each else '?'}{SEARCH}"] = None
    return list(found)


def fetch_responses(actor, paths):
    """Each address's status, destination and body. A person also asks for pages and partials."""
    api = [("api", Client(), {"Authorization": f"Bearer {actor.secret}"})]
    pages = []
    if actor.user:
        pages = [("page", actor.web, {}), ("partial", actor.web, {"HX-Request": "true"})]
    got = {}
    for path in paths:
        for way, client, headers in api if path.startswith("/v1/") else pages:
            # An export adds to the audit log, so reading is undone.
            with transaction.atomic():
                response = client.get(path, headers=headers)
                body = response.getvalue().decode(errors="replace")
                transaction.set_rollback(True)
            text = _VOLATILE_VALUES.sub("", f"{response.get('Location', '')} {body}")
            got[way, path] = response.status_code, text
    return got


def fetch_responses_by_caller(callers, paths):
    return {
        (name, *asked): answer
        for name, actor in callers.items()
        for asked, answer in fetch_responses(actor, paths).items()
    }


def find_leaks(seen, secret):
    """An answer may repeat an id that was asked for, and a 403 names the project that refused."""
    return {
        asked: text[:300]
        for asked, (status, text) in seen.items()
        if status >= 500
        or MARKER in text
        or extract_ids(_DENIED_RESOURCE.sub("", text)) & secret - extract_ids(asked[-1])
    }


@pytest.fixture
def freeze_clock(monkeypatch):
    now = clock.now()
    return lambda: monkeypatch.setattr(clock, "now", lambda: now)


def test_a_project_shows_nothing_to_those_outside_it(
    project, other_project, make_user, make_service, admin, freeze_clock, model
):
    insider, member = make_user("admin"), make_user("corrector")
    outsider = make_user("admin", project=other_project)
    theirs = ProjectData(
        other_project, outsider, make_user("corrector", project=other_project), "theirs"
    )
    group = {"scope": {"kind": "tenant"}, "name": "Leads", "weight": 2}
    shared = {"shared": assert_ok(admin.post("/v1/corrector-groups", group), 201)["id"]}
    own_paths = build_paths(READS, theirs.set_up().create_activity().names | shared)
    own_paths += [f"/projects/{other_project.id}/corrections?tab={tab}" for tab in TAB_VIEWS]
    callers = {
        "outsider": outsider,
        "service": make_service("admin", "ci", other_project),
        "app elsewhere": make_service("app", "site", other_project),
    }
    freeze_clock()
    before, known = fetch_responses_by_caller(callers, own_paths), get_stored_ids()
    assert sum("theirs" in text for _, text in before.values()) > 100

    names = ProjectData(project, insider, member, MARKER).set_up().create_activity().names | shared
    # What the filling does not make comes from the route table.
    paths = []
    for make in dict.fromkeys(row.make for row in READS if not build_paths([row], names)):
        made = names | make(project, member)
        paths += build_paths([row for row in READS if row.make is make], made)
    # Totals, counts and searches would give away that something is there.
    after = fetch_responses_by_caller(callers, own_paths)
    for asked, answer in before.items():
        assert after[asked][1].splitlines() == answer[1].splitlines(), asked

    secret = get_stored_ids() - known | {project.id.hex}
    paths += build_paths(READS, names)
    # Its things under an address of the outsider's own project.
    paths += build_paths(READS, names | {"project": other_project.id})
    paths += build_paths(READS, theirs.names | {"content": names["content"]})
    paths += [f"/v1/test-runs/{theirs.names['done']}/compare?with={names['done']}"]
    paths += [f"/test-runs/{theirs.names['done']}/compare?with={names['done']}"]
    paths += [f"/test-runs/{theirs.names['done']}/cases/{names['agent']}"]
    paths += [f"/v1/corrections?runId={names['run']}"]
    paths = sorted(set(paths) - set(own_paths))
    assert (
        sum(
            MARKER in text
            for _, text in fetch_responses_by_caller({"insider": insider}, paths).values()
        )
        > 60
    )

    assert find_leaks(after | fetch_responses_by_caller(callers, paths), secret) == {}
    # An app of the project itself knows the project, and none of its work.
    secret.remove(project.id.hex)
    assert (
        find_leaks(fetch_responses_by_caller({"app": make_service()}, paths + own_paths), secret)
        == {}
    )


def test_after_a_privacy_erase_no_app_keeps_the_runs_text(project, admin, expert):
    filling = ProjectData(project, admin, expert, MARKER).create_activity()
    assert len(find_tables_containing(MARKER)) >= 10
    for run_id in filling.run_ids:
        assert_ok(admin.post(f"/v1/runs/{run_id}/erase"))
    jobs.run_due_jobs()
    assert find_tables_containing(MARKER) == set()
    shown = fetch_responses(admin, build_paths(READS, filling.names))
    assert [asked for asked, (status, text) in shown.items() if status >= 500] == []
