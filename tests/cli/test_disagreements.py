from tests.agreement.calls import RIGHT, WRONG, create_correction


def test_a_disagreement_is_listed_and_ruled_on(cli, make_run, expert, developer):
    run = make_run()
    create_correction(expert, run, RIGHT)
    wrong = create_correction(developer, run, WRONG)
    [found] = cli(f"disagreements list --run={run.id}")["data"]
    ruling = f"disagreements rule {found['id']} --verdict=right --reason='Within policy.'"
    assert "senior reviewer" in cli.with_actor(developer).run_expecting_error(ruling)
    assert cli(ruling)["ruling"]["reason"] == "Within policy."
    assert cli(f"corrections show {wrong['id']}")["status"] == "wont-fix"
    assert "answer" in cli.run("disagreements list --state=ruled --table").stdout
