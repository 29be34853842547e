"""What Kindgi's guide does with curl, and our own pages' curl examples."""

import shutil

import pytest

from kindgi_console.core import jsonvalue
from tests.support.actors import assert_ok
from tests.support.dependencies import require_dependency
from tests.support.docs import extract_examples

# The token goes through a file descriptor, which keeps it out of the list of processes.
CURL = """curl -sS --fail-with-body -H @<(echo "Authorization: Bearer $KINDGI_API_TOKEN") \
  "$KINDGI_API_URL$1" "${@:2}"
"""
PATCH = ("-X", "PATCH", "-H", "content-type: application/json", "-d")


@pytest.fixture(autouse=True)
def curl(run_shell):
    require_dependency(shutil.which("curl"), "curl is not installed")

    def call(actor, path, *options):
        done = run_shell(actor, CURL, path, *options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout and jsonvalue.loads(done.stdout)

    return call


@pytest.fixture
def correct(expert, make_run):
    def save(by=expert, **said):
        body = {"runId": make_run().id, "answer": "wrong", "why": "Too late", **said}
        return assert_ok(by.post("/v1/corrections", body), 201)

    return save


def test_sorting_end_users_corrections_applies_from_then_on(curl, admin, app, project, correct):
    path, before = f"/v1/projects/{project.id}", correct(app, participantId="user-1")
    assert curl(admin, path)["sortEndUserCorrections"] is False
    assert curl(admin, path, *PATCH, '{"sortEndUserCorrections":true}') == ""
    assert curl(admin, path)["sortEndUserCorrections"] is True
    assert correct(app, participantId="user-2")["sortedTo"] == "improve"
    assert "sortedTo" not in curl(admin, f"/v1/corrections/{before['id']}")


def test_a_developer_says_they_are_fixing_it(curl, developer, correct):
    url = "https://code.example/shop/pull/42"
    change = jsonvalue.dumps({"status": "being-fixed", "link": url})
    changed = curl(developer, f"/v1/corrections/{correct()['id']}", *PATCH, change)
    assert changed["status"] == "being-fixed"
    assert changed["link"] == {"kind": "pull-request", "url": url}


def test_counting_an_agents_corrections(curl, viewer, project, correct):
    correct(), correct(), correct(answer="right")
    correct(decisions="wrong", mustNotCall=["refund"])
    path = f"/v1/corrections/counts?scopeKind=project&scopeId={project.id}&agentId="
    counts = {"open": 2, "beingFixed": 0, "withOwner": 1, "fixed": 1, "wontFix": 0, "removed": 0}
    assert curl(viewer, f"{path}acme.refunds") == counts
    assert curl(viewer, f"{path}acme.other") == dict.fromkeys(counts, 0)


def test_our_pages_examples(run_shell, viewer, correct, tmp_path):
    made = correct()
    assert jsonvalue.loads(run_shell(viewer, *extract_examples("api.md", "sh")).stdout)["data"] == [
        made
    ]
    assert run_shell(viewer, *extract_examples("export.md", "sh")).returncode == 0
    assert jsonvalue.loads((tmp_path / "refunds.jsonl").read_bytes()) == made
