"""Groups, projects, people, tokens and agents."""

from tests.support.cli import Cli


def test_a_correction_is_made_under_a_group_and_stays_in_it(cli, make_run, project):
    group = cli(f"corrector-groups add --name=expert --weight=3 --project={project.id}")
    assert (group["scope"], group["weight"]) == (
        {"kind": "project", "projectId": str(project.id)},
        3,
    )
    add = f"corrections add --run={make_run().id}"
    cli(f"{add} --answer=right --group={group['id']}")
    saved = cli(f"{add} --decisions=right")
    assert saved["correctorGroupId"] == group["id"] and "expert" not in saved
    assert cli(f"corrections list --group={group['id']}")["data"] == [saved]
    assert "correctorGroupId" not in cli(f"{add} --answer=right --group=none")


def test_an_expert_group_admits_only_senior_reviewers_until_that_is_lifted(cli, expert, make_run):
    group = cli(
        "corrector-groups add --name=expert --weight=3 --tenant --min-reviewer-role=senior"
        ' --description="Order desk leads"'
    )
    add = f"corrections add --run={make_run().id} --answer=right --group={group['id']}"
    cli(f"users set {expert.user.id} --reviewer-role=standard")
    assert cli.with_actor(expert).run_expecting_error(add) == (
        'Error [auth]: You can\'t correct as "expert": it needs a senior reviewer or above;'
        " you're a standard reviewer.\n"
    )
    cli(f"users set {expert.user.id} --reviewer-role=senior")
    assert "senior" in cli.run("users reviewers --table").stdout
    assert cli.with_actor(expert)(add)["expert"] is True
    assert len(cli("corrections list --from=experts")["data"]) == 1
    cli(f"users set {expert.user.id} --reviewer-role=none")
    assert cli("users reviewers")["data"] == []

    assert cli(f"corrector-groups set {group['id']} --weight=0")["assertableBy"]
    lifted = cli(f"corrector-groups set {group['id']} --unrestricted")
    assert "assertableBy" not in lifted and lifted["weight"] == 0


def test_a_group_for_service_tokens_is_listed_in_its_scope_and_removed(cli, make_run):
    run, scope = make_run(), "--project=shop --agent=acme.refunds"
    group = cli(
        f"corrector-groups add --name=tokens --weight=2 {scope} --principal-kind=service"
        " --principal-id=ci --principal-id=shop-app"
    )
    assert group["assertableBy"]["principalIds"] == ["ci", "shop-app"]
    assert cli.run_expecting_error(
        f"corrections add --run={run.id} --answer=right --group={group['id']}"
    ) == ('Error [auth]: You can\'t correct as "tokens": only service tokens may assert it.\n')
    assert cli(f"corrector-groups list {scope}")["data"] == [group]
    assert cli("corrector-groups list --tenant")["data"] == []
    assert "acme.refunds" in cli.run("corrector-groups list --table").stdout
    assert cli(f"corrector-groups remove {group['id']}")["removed"] is True
    assert "unregisteredAt" in cli(f"corrector-groups show {group['id']}")


def test_a_project_is_added_and_its_settings_changed(cli):
    created = cli("projects add --name='Order desk' --slug=desk")
    changed = cli("projects set desk --sort-end-user-corrections --run-retention-days=30")
    assert (changed["id"], changed["sortEndUserCorrections"]) == (created["id"], True)
    assert cli("projects set desk --no-sort-end-user-corrections")["runRetentionDays"] == 30
    kept = cli("projects set desk --keep-runs")
    assert "runRetentionDays" not in kept and kept["sortEndUserCorrections"] is False
    assert cli("projects show")["slug"] == "shop"
    assert "Order desk" in cli.run("projects list --table").stdout


def test_a_person_is_invited_given_a_role_and_taken_out(cli, server):
    person = cli("users add --name=Reviewer --email=reviewer@example.com")
    assert person["inviteUrl"] and "reviewer@example.com" in cli.run("users list --table").stdout
    user_id = person["userId"]
    theirs = Cli(server, cli(f"tokens add --user={user_id}")["token"])
    assert theirs("users whoami")["userId"] == user_id

    cli(f"projects members add {user_id} --role=viewer")
    assert len(theirs("projects list")["data"]) == 1
    cli(f"projects members set {user_id} --role=editor --project=shop")
    assert "editor" in cli.run("projects members list --table").stdout
    cli(f"projects members remove {user_id}")
    assert theirs("projects list")["data"] == []
    cli(f"users remove {user_id}")
    assert theirs.run_expecting_error("projects list").startswith("Error [auth]: ")


def test_a_service_token_works_in_its_own_project_until_revoked(cli, server, other_project):
    created = cli("tokens add --service=ci --role=editor --project=elsewhere --expires=2999-01-01")
    assert created["expiresAt"] == "2999-01-01T00:00:00.000Z"
    service = Cli(server, created["token"])
    assert service("projects show")["id"] == str(other_project.id)
    listed = cli.run("tokens list --table").stdout
    assert created["tokenId"] in listed and created["token"] not in listed
    cli(f"tokens revoke {created['tokenId']}")
    assert service.run_expecting_error("projects show").startswith("Error [auth]: ")


def test_a_version_is_pinned_unpinned_and_deployed(cli, make_run, developer):
    for version in ("1.0.0", "2.0.0"):
        make_run(agent={"id": "acme.refunds", "version": version})

    def get_running_version():
        answer = cli("agents pinned acme.refunds")
        return answer["version"], answer["via"]

    assert "acme.refunds" in cli.run("agents list --table").stdout
    assert len(cli("agents versions acme.refunds")["data"]) == 2
    assert cli("agents show acme.refunds --version=1.0.0")["version"] == "1.0.0"
    assert cli("agents pin acme.refunds --version 1.0.0 --reason=Safer")["fixed"] == []
    assert get_running_version() == ("1.0.0", "pinned")
    cli("agents unpin acme.refunds")
    assert get_running_version() == ("2.0.0", "latest")
    cli("agents deploy acme.refunds --version 1.0.0")
    assert get_running_version() == ("1.0.0", "latest")
    assert "Safer" in cli.run("agents pin-history acme.refunds --table").stdout
    cli(f"agents set acme.refunds --owner={developer.user.id}")
    assert cli("agents show acme.refunds")["owner"]["id"] == str(developer.user.id)


def test_an_agent_in_two_projects_is_chosen_by_project(cli, make_run, other_project):
    make_run()
    make_run(project=other_project, agent={"id": "acme.refunds", "version": "7"})
    assert cli("agents show acme.refunds --project=elsewhere")["version"] == "7"
    assert [row["version"] for row in cli("agents list --project=elsewhere")["data"]] == ["7"]
