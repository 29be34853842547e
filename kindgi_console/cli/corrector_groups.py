"""`kindgi corrector-groups`."""

from typing import Any

import click

from kindgi_console.cli import flags
from kindgi_console.cli.api_command import ApiGroup, get_client
from kindgi_console.cli.flags import ID, check_usage
from kindgi_console.client import CLEAR
from kindgi_console.client.wire import serialize_fields

corrector_groups = ApiGroup(
    "corrector-groups", help="Whose corrections count more, and who is an expert."
)

scope_flags = flags.combine_options(
    click.option("--tenant", is_flag=True, help="The scope is the whole workspace."),
    click.option("--project", type=ID, help="The scope is this project, by its id or slug."),
    click.option("--agent", type=ID, help="The scope is this agent. Needs --project."),
)
restriction_flags = flags.combine_options(
    click.option(
        "--min-reviewer-role",
        type=flags.REVIEWER_ROLE,
        help="Only reviewers of this role or above may correct as it.",
    ),
    click.option(
        "--principal-kind",
        "principal_kinds",
        type=click.Choice(["user", "service"]),
        multiple=True,
        help="Only people, or only service tokens. Repeatable.",
    ),
    click.option(
        "--principal-id",
        "principal_ids",
        type=ID,
        multiple=True,
        help="Only these people or services. Repeatable.",
    ),
)


def _pop_scope(fields: dict[str, Any]) -> dict[str, Any]:
    """Remove the scope flags from `fields`, and return them as the API's scope."""
    tenant, project, agent = map(fields.pop, ("tenant", "project", "agent"))
    check_usage(not (tenant and (project or agent)), "--tenant goes without --project and --agent.")
    check_usage(project or not agent, "--agent needs --project.")
    kind = "tenant" if tenant else "agent" if agent else "project" if project else None
    return serialize_fields(kind=kind, project_id=flags.find_project(project), agent_id=agent)


def _pop_restriction(fields: dict[str, Any]) -> dict[str, Any] | None:
    names = "min_reviewer_role", "principal_kinds", "principal_ids"
    return serialize_fields(**{name: fields.pop(name) or None for name in names}) or None


@corrector_groups.command(
    "list",
    paged=True,
    columns={
        "Id": "id",
        "Name": "name",
        "Weight": "weight",
        "Scope": lambda row: row["scope"].get("agentId", row["scope"]["kind"]),
        "Restricted to": "assertableBy",
    },
)
@scope_flags
def list_(**fields: Any) -> Any:
    """List the groups that you can see, or those of exactly one scope."""
    scope = _pop_scope(fields)
    fields |= {"project_id": scope.get("projectId"), "agent_id": scope.get("agentId")}
    return get_client().corrector_groups.list(scope_kind=scope.get("kind"), **fields)


@corrector_groups.command()
@click.option("--name", type=flags.NAME, required=True, help="Unique in its scope.")
@click.option(
    "--weight", type=flags.NUMBER, required=True, help="How many times its corrections count."
)
@click.option("--description", help="Who it is for.")
@scope_flags
@restriction_flags
def add(**fields: Any) -> Any:
    """Add a group. A restriction makes it an expert group."""
    scope, restriction = _pop_scope(fields), _pop_restriction(fields)
    check_usage(scope, "Give --tenant, --project, or --agent with --project.")
    return get_client().corrector_groups.create(scope=scope, assertable_by=restriction, **fields)


@corrector_groups.command()
@click.argument("group_id", type=ID)
def show(group_id: str) -> Any:
    """Show a group, even a removed one."""
    return get_client().corrector_groups.get(group_id)


@corrector_groups.command("set")
@click.argument("group_id", type=ID)
@click.option("--weight", type=flags.NUMBER, help="How many times its corrections count.")
@click.option("--description", help="Who it is for.")
@restriction_flags
@click.option("--unrestricted", is_flag=True, help="Let anyone correct as it.")
def set_(group_id: str, unrestricted: bool, **fields: Any) -> Any:
    """Change a group. A new restriction replaces the old one whole."""
    restriction = _pop_restriction(fields)
    check_usage(not (unrestricted and restriction), "--unrestricted goes without a restriction.")
    fields["assertable_by"] = CLEAR if unrestricted else restriction
    check_usage(flags.has_any_value(*fields.values()), "Give something to change.")
    return get_client().corrector_groups.update(group_id, **fields)


@corrector_groups.command()
@click.argument("group_id", type=ID)
def remove(group_id: str) -> Any:
    """Remove a group. Corrections made under it keep its weight."""
    removed = get_client().corrector_groups.remove(group_id)
    return {"correctorGroupId": removed["correctorGroupId"], "removed": True}
