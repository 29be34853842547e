from tests.cli import reference
from tests.support.docs import extract_examples


def test_the_reference_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.render_reference(), (
        "Run: python -m tests.cli.reference"
    )


def test_every_command_and_flag_is_explained():
    for ctx in reference.iter_commands():
        assert ctx.command.help and all(flag.help for flag in reference.get_flags(ctx)), (
            ctx.command_path
        )


def test_the_python_pages_examples_run_in_order(cli, monkeypatch, home_directory, capsys):
    for name, value in cli.env.items():
        monkeypatch.setenv(name, value)
    names = {}
    try:
        for example in extract_examples("python-client.md", "python"):
            exec(example, names)
    finally:
        names["kindgi"].close()
    assert "correction-status-change-not-allowed" in capsys.readouterr().out
    assert "Final sale" in (home_directory / "corrections.csv").read_text()


def test_the_cli_pages_examples_run_in_order(cli, home_directory):
    (home_directory / "runs.jsonl").write_text('{"input": "Refund A-1042", "output": "Refunded."}')
    [example] = extract_examples("cli.md", "sh")
    first, *rest = [
        line.removeprefix("kindgi ") for line in example.replace("\\\n", "").splitlines()
    ]
    [run_id] = cli(first)["runIds"]
    for line in rest:
        ids = [row["id"] for row in cli("corrections list")["data"]]
        cli.run(line.replace("RUN_ID", run_id).replace("CORRECTION_ID", "".join(ids)))
    assert "being-fixed" in (home_directory / "corrections.csv").read_text()
