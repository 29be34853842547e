"""`kindgi improve` and `kindgi suggested-changes`."""

from typing import Any

import click

from kindgi_console.cli import flags, output
from kindgi_console.cli.api_command import ApiGroup, CommandError, get_client
from kindgi_console.cli.flags import ID, NUMBER, find_project
from kindgi_console.cli.global_flags import get_global_flag
from kindgi_console.cli.terminal import escape_control_characters

improve = ApiGroup("improve", help="Have a model rewrite an agent's instructions from corrections.")
suggested_changes = ApiGroup("suggested-changes", help="The instructions that Improve suggests.")

agent_flags = flags.combine_options(
    click.option("--agent", "agent_id", type=ID, required=True, help="The agent's id."),
    flags.project_flag,
)
agent_filter_flags = flags.combine_options(
    flags.project_filter_flag,
    click.option("--agent", "agent_id", type=ID, help="Only this agent's."),
)
_budget_flags = flags.combine_options(
    flags.build_count_option("--max-candidates", help="The most rewrites to try. Default: 30."),
    click.option("--max-cost-usd", type=NUMBER, help="The most to spend. Default: 5."),
    flags.build_count_option(
        "--max-model-calls",
        help="The most calls to the model. Default: 1,000 when the server has no prices.",
    ),
)
_run_id_argument = click.argument("improve_run_id", type=ID)
_change_id_argument = click.argument("suggested_change_id", type=ID)


@improve.command()
@agent_flags
@_budget_flags
def check(project: str | None, **fields: Any) -> Any:
    """Show what Improve still lacks to start."""
    return get_client().improve_runs.check(project_id=find_project(project), **fields)


@improve.command()
@agent_flags
@_budget_flags
@click.option(
    "--group-weights",
    type=click.Choice(["as-recorded", "experts-only"]),
    help="Whose corrections weigh most between candidates. Default: experts', if there are any.",
)
@click.option("--wait", is_flag=True, help="Follow it to its end; exit 1 if it fails.")
def start(project: str | None, wait: bool, **fields: Any) -> Any:
    """Start Improve on the agent's open corrections that are sorted to it."""
    run = get_client().improve_runs.start(project_id=find_project(project), **fields)
    return _wait_for_improve_run(run["id"]) if wait else run


def _wait_for_improve_run(improve_run_id: str) -> Any:
    printed_lines: set[str] = set()

    def print_once(line: str) -> None:
        if line not in printed_lines and not get_global_flag("quiet"):
            printed_lines.add(line)
            output.print_notice(line)

    print_once(f"Started {improve_run_id}. It goes on if you stop waiting.")
    run = get_client().improve_runs.wait(
        improve_run_id,
        lambda run: print_once("{stage}: {candidates} tried".format(**run["progress"])),
    )
    if run["status"] != "completed":
        raise CommandError("improve", run.get("reason", f"The Improve run was {run['status']}."))
    print_once(
        run.get("reason") or f"Next: kindgi suggested-changes show {run['suggestedChangeId']}"
    )
    return run


@improve.command(
    "list",
    paged=True,
    columns={
        "Id": "id",
        "Agent": "agentId",
        "Version": "version",
        "Result": lambda row: row.get("outcome", row["status"]),
        "Calls": "spend.modelCalls",
        "USD": "spend.costUsd",
        "Started": "startedAt",
    },
)
@agent_filter_flags
def list_runs(project: str | None, **filters: Any) -> Any:
    """List Improve runs, newest first."""
    return get_client().improve_runs.list(project_id=find_project(project), **filters)


@improve.command("show")
@_run_id_argument
def show_run(improve_run_id: str) -> Any:
    """Show an Improve run's progress, spend and result."""
    return get_client().improve_runs.get(improve_run_id)


@improve.command()
@_run_id_argument
def cancel(improve_run_id: str) -> Any:
    """Cancel an Improve run. Its corrections go back to open."""
    return get_client().improve_runs.cancel(improve_run_id)


@suggested_changes.command(
    "list",
    paged=True,
    columns={
        "Id": "id",
        "Agent": "agentId",
        "Version": "version",
        "Status": "status",
        "Suggested": "createdAt",
    },
)
@agent_filter_flags
@click.option(
    "--status", type=click.Choice(["open", "pinned", "withdrawn"]), help="Only in this status."
)
def list_changes(project: str | None, **filters: Any) -> Any:
    """List suggested changes, newest first."""
    return get_client().suggested_changes.list(project_id=find_project(project), **filters)


@suggested_changes.command("show")
@_change_id_argument
@click.option("--diff", is_flag=True, help="Print only the diff of the instructions, as text.")
def show_change(suggested_change_id: str, diff: bool) -> Any:
    """Show a suggested change: its instructions, and each case before and after."""
    change = get_client().suggested_changes.get(suggested_change_id)
    if not diff:
        return change
    if "diff" not in change:
        raise CommandError("improve", "There is no diff: a run that it was made from was erased.")
    click.echo(escape_control_characters(change["diff"]))
    return None


@suggested_changes.command()
@_change_id_argument
@click.option("--reason", help="Why, for the pin history.")
def pin(suggested_change_id: str, reason: str | None) -> Any:
    """Pin its version. The corrections that it passes become fixed."""
    return get_client().suggested_changes.pin(suggested_change_id, reason=reason)


@suggested_changes.command()
@_change_id_argument
def withdraw(suggested_change_id: str) -> Any:
    """Withdraw it. Its corrections go back to open."""
    return get_client().suggested_changes.withdraw(suggested_change_id)
