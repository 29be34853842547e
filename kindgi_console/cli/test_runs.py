"""`kindgi test-runs`."""

from typing import Any

import click

from kindgi_console.cli import flags
from kindgi_console.cli.api_command import ApiGroup, get_client
from kindgi_console.cli.flags import ID, NAME, find_project
from kindgi_console.core.headline import format_headline

test_runs = ApiGroup("test-runs", help="The tries of versions on test sets.")


def _format_result(test_run: Any) -> str:
    headline = format_headline(test_run["result"]["summary"]) if "result" in test_run else ""
    return f"{headline} (partial)".strip() if "partial" in test_run else headline


@test_runs.command(
    "list",
    paged=True,
    columns={
        "Id": "testRunId",
        "Tried": lambda row: " ".join((row.get("agentRef") or row["flowRef"]).values()),
        "Status": "status",
        "Result": _format_result,
        "Started": "startedAt",
    },
)
@flags.project_filter_flag
@click.option("--agent", "agent_id", type=ID, help="Only this agent's.")
@click.option("--flow", "flow_id", type=ID, help="Only this flow's.")
@click.option("--version", type=NAME, help="Only this version's.")
def list_(project: str | None, **filters: Any) -> Any:
    """List test runs, newest first."""
    return get_client().test_runs.list(project_id=find_project(project), **filters)


@test_runs.command()
@click.argument("test_run_id", type=ID)
def show(test_run_id: str) -> Any:
    """Show a test run, with each case's outcome and reasons."""
    return get_client().test_runs.get(test_run_id)


@test_runs.command()
@click.argument("before", type=ID)
@click.argument("after", type=ID)
def compare(before: str, after: str) -> Any:
    """Compare two test runs: the cases fixed and broken, and whether chance explains them."""
    return get_client().test_runs.compare(before, after)


@test_runs.command()
@click.argument("test_run_id", type=ID)
def cancel(test_run_id: str) -> Any:
    """Cancel a test run that has not ended."""
    return get_client().test_runs.cancel(test_run_id)
