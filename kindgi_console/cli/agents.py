"""`kindgi agents`."""

import shlex
from typing import Any

import click

from kindgi_console.cli import flags, output
from kindgi_console.cli.api_command import ApiGroup, get_client
from kindgi_console.cli.flags import ID, NAME, find_project, find_project_or_default

agents = ApiGroup("agents", help="Agents, their versions, and which one is running.")

COLUMNS: Any = {
    "Id": "id",
    "Version": lambda row: (
        row["version"] + (f" ({row['blockedReason']})" if "blockedReason" in row else "")
    ),
    "Name": "name",
    "Tools": lambda row: len(row["tools"]),
    "Only tried": lambda row: "yes" if row.get("onlyTried") else "",
    "Project": "projectId",
}
agent_flags = flags.combine_options(click.argument("agent_id", type=ID), flags.project_flag)
release_flags = flags.combine_options(
    click.option("--version", type=NAME, required=True, help="The agent's version."),
    click.option(
        "--test-run",
        "test_run_id",
        type=ID,
        help="A completed test run to record with it. Each case's newest result still decides.",
    ),
)
reason_flag = click.option("--reason", help="Why, for the history.")


def _print_test_run_hint(result: Any) -> Any:
    """Print how to start a test run if the running version has none. Return `result`."""
    pin, kindgi = result["pin"], get_client()
    agent_id, version, project_id = pin["agentId"], pin["version"], pin["scope"]["projectId"]
    scope = {"project_id": project_id, "agent_id": agent_id}
    if (
        not kindgi.test_runs.list(**scope, version=version, status="completed", limit=1)
        and kindgi.test_sets.get(**scope)["cases"]["active"]
        and kindgi.agents.pinned(**scope)["version"] == version
    ):
        corrections = kindgi.corrections.list(**scope, agent_version=version, limit=1)
        arguments = ["--agent", agent_id, "--version", version, "--project", project_id]
        arguments += ["--runner", "recorded"] if corrections else ["--python", "MODULE:FUNCTION"]
        output.print_notice(
            f"{version} has no test run yet. Its next one fixes and reopens corrections:"
        )
        output.print_notice(f"  kindgi test-set try {shlex.join(arguments)}")
    return result


@agents.command("list", paged=True, columns=COLUMNS)
@flags.project_filter_flag
def list_(project: str | None, **paging: Any) -> Any:
    """List the agents."""
    return get_client().agents.list(project_id=find_project(project), **paging)


@agents.command()
@agent_flags
@click.option("--version", type=NAME, help="Show this version of it.")
def show(agent_id: str, project: str | None, version: str | None) -> Any:
    """Show an agent, with its instructions and tools."""
    return get_client().agents.get(agent_id, version=version, project_id=find_project(project))


@agents.command(paged=True, columns=COLUMNS)
@agent_flags
def versions(agent_id: str, project: str | None, **paging: Any) -> Any:
    """List an agent's versions."""
    return get_client().agents.versions(agent_id, project_id=find_project(project), **paging)


@agents.command("set")
@agent_flags
@click.option("--owner", type=ID, required=True, help="The person who decides on what it does.")
def set_(agent_id: str, project: str | None, owner: str) -> Any:
    """Name an agent's owner."""
    project_id = find_project(project)
    get_client().agents.set_owner(agent_id, owner, project_id=project_id)
    return get_client().agents.get(agent_id, project_id=project_id)


@agents.command(
    "tools",
    columns={"Tool": "id", "Effect": "effect", "Source": "source", "Proposed": "proposedEffect"},
)
@agent_flags
def list_tools(agent_id: str, project: str | None) -> Any:
    """List an agent's tools with their effects."""
    return get_client().agents.list_tools(agent_id, project_id=find_project(project))


@agents.command("set-tool")
@agent_flags
@click.argument("tool", type=NAME)
@click.option(
    "--effect",
    type=click.Choice(["read-only", "writes", "unknown", "default"]),
    required=True,
    help="`default` removes the setting: MCP's readOnlyHint applies, else unknown.",
)
def set_tool(agent_id: str, tool: str, project: str | None, effect: Any) -> Any:
    """Set whether a tool only reads or also writes, which decides how its calls are graded."""
    project_id, effect = find_project(project), None if effect == "default" else effect
    get_client().agents.set_tool_effect(agent_id, tool, effect, project_id=project_id)
    tools = get_client().agents.list_tools(agent_id, project_id=project_id)
    return next((row for row in tools if row["id"] == tool), {"id": tool, "effect": "unknown"})


@agents.command()
@agent_flags
def pinned(agent_id: str, project: str | None) -> Any:
    """Show the version that the project runs: the pinned one, else Latest."""
    return get_client().agents.pinned(agent_id, project_id=find_project(project))


@agents.command()
@agent_flags
def instructions(agent_id: str, project: str | None) -> Any:
    """Show the instructions of the version that the project runs."""
    return get_client().agents.instructions(agent_id, project_id=find_project(project))


@agents.command()
@agent_flags
@release_flags
@reason_flag
def pin(project: str | None, **fields: Any) -> Any:
    """Pin the version that a project runs.

    Corrections that it passes in its test run become fixed, and fixed ones that it fails reopen.
    """
    result = get_client().agents.pin(project_id=find_project_or_default(project), **fields)
    return _print_test_run_hint(result)


@agents.command()
@agent_flags
@reason_flag
def unpin(project: str | None, **fields: Any) -> Any:
    """Go back to running Latest."""
    result = get_client().agents.unpin(project_id=find_project_or_default(project), **fields)
    return _print_test_run_hint(result)


@agents.command()
@agent_flags
@release_flags
@reason_flag
def deploy(project: str | None, **fields: Any) -> Any:
    """Make a version Latest. Without a pin, that fixes and reopens corrections as a pin does."""
    result = get_client().agents.deploy(project_id=find_project(project), **fields)
    return _print_test_run_hint(result)


@agents.command(
    "pin-history",
    paged=True,
    columns={"At": "createdAt", "Action": "action", "Version": "version", "Reason": "reason"},
)
@agent_flags
def pin_history(agent_id: str, project: str | None, **paging: Any) -> Any:
    """List an agent's pins, unpins and deploys."""
    return get_client().agents.pin_history(agent_id, project_id=find_project(project), **paging)
