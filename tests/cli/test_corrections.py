import pytest

from tests.support.runs import build_ranked_record


@pytest.fixture
def wrong_correction(cli, make_run):
    return cli(f"corrections add --run={make_run().id} --answer=wrong --why=Rude")


def test_list_filters(cli, wrong_correction, make_run, other_project):
    def add_correction(flags, **run):
        return cli(f"corrections add --run={make_run(**run).id} {flags}")["id"]

    def list_ids(flags):
        return [row["id"] for row in cli(f"corrections list {flags}")["data"]]

    owner = add_correction("--decisions=wrong --must-not-call=refund")
    thumb = add_correction("--answer=right --participant=customer-1", record=build_ranked_record())
    flow = add_correction(
        "--answer=right",
        record={"flow": {"id": "acme.match"}, "output": {}},
        project=other_project,
    )
    assert list_ids("") == [flow, thumb, owner, wrong_correction["id"]]
    assert list_ids(f"--run={wrong_correction['runId']}") == [wrong_correction["id"]]
    assert list_ids("--agent=acme.refunds --status=not-fixed --sorted-to=owner") == [owner]
    assert list_ids("--agent=acme.refunds --status=open --sorted-to=developer") == []
    assert list_ids("--agent=acme.refunds --agent-version=2.0.0") == []
    assert list_ids("--status=fixed,with-owner") == [flow, owner]
    assert list_ids("--sorted-to=owner --sorted-to=improve") == [owner, wrong_correction["id"]]
    assert list_ids("--from=end-users") == list_ids("--participant=customer-1") == [thumb]
    assert list_ids("--flow=acme.match") == list_ids(f"--project={other_project.id}") == [flow]
    assert list_ids("--project=elsewhere") == [flow]
    assert list_ids("--since=2999-01-01T09:00+09:00") == list_ids("--until=2020-01-01") == []

    page = cli("corrections list --limit=3")
    assert page["hasMore"] and list_ids(f"--cursor={page['nextCursor']}") == [
        wrong_correction["id"]
    ]
    assert list_ids("--limit=1 --all") == list_ids("")


def test_show_has_the_copy_of_the_run(cli, wrong_correction):
    run = cli(f"corrections show {wrong_correction['id']}")["run"]
    assert run["input"] == "I'd like a refund for A-1042"
    assert run["output"]["response"]["content"] == "I've refunded $25."


def test_set_moves_a_correction_and_history_tells_it(cli, wrong_correction):
    def set_correction(flags):
        return cli(f"corrections set {wrong_correction['id']} {flags}")

    handed = set_correction("--sorted-to=developer --reason='It needs a new tool.'")
    assert (handed["sortedTo"], handed["sorted"]["reason"]) == ("developer", "It needs a new tool.")
    fixing = set_correction("--status=being-fixed --link=https://example.com/pull/7")
    assert fixing["link"] == {"kind": "pull-request", "url": "https://example.com/pull/7"}
    assert cli("corrections counts")["beingFixed"] == 1
    closed = set_correction("--status=wont-fix --reason='The policy changed.'")
    assert (closed["status"], closed["statusNote"]["text"]) == ("wont-fix", "The policy changed.")
    assert cli.run_expecting_error(
        f"corrections set {wrong_correction['id']} --sorted-to=owner"
    ).startswith("Error [correction-status-change-not-allowed]: ")
    assert set_correction("--status=open")["status"] == "open"
    assert (
        "The policy changed."
        in cli.run(f"corrections history {wrong_correction['id']} --table").stdout
    )


def test_a_removed_correction_is_listed_only_on_request(cli, wrong_correction, expert):
    remove = f"corrections remove {wrong_correction['id']}"
    assert cli.with_actor(expert).run_expecting_error(remove).startswith("Error [auth]: ")
    assert cli(remove) == {"correctionId": wrong_correction["id"], "removed": True}
    assert cli("corrections list") == {"data": [], "hasMore": False}
    assert len(cli("corrections list --status=removed")["data"]) == 1
    assert cli.run_expecting_error(remove).startswith("Error [not-found]: ")
