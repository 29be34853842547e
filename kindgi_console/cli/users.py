"""`kindgi users`."""

from typing import Any

import click

from kindgi_console.cli import flags
from kindgi_console.cli.api_command import ApiGroup, get_client

users = ApiGroup("users", help="The workspace's people and their reviewer roles.")


@users.command()
def whoami() -> Any:
    """Show whose token this is."""
    return get_client().users.whoami()


@users.command(
    "list", paged=True, columns={"Id": "userId", "Name": "displayName", "Email": "primaryEmail"}
)
def list_(**paging: Any) -> Any:
    """List the people. For workspace admins."""
    return get_client().users.list(**paging)


@users.command()
@click.option("--name", "display_name", type=flags.NAME, required=True, help="What people see.")
@click.option("--email", "primary_email", type=flags.NAME, help="What they sign in with.")
def add(**fields: Any) -> Any:
    """Add a person, and print the one-time link where they set a password."""
    return get_client().users.create(**fields)


@users.command("set")
@click.argument("user_id", type=flags.ID)
@click.option(
    "--reviewer-role",
    type=click.Choice([*flags.REVIEWER_ROLE.choices, "none"]),
    required=True,
    help="Expert groups can ask for one of these.",
)
def set_(user_id: str, reviewer_role: Any) -> Any:
    """Give a person a reviewer role, or take it away."""
    if reviewer_role == "none":
        return get_client().users.remove_reviewer_role(user_id)
    return get_client().users.set_reviewer_role(user_id, reviewer_role)


@users.command()
@click.argument("user_id", type=flags.ID)
def remove(user_id: str) -> Any:
    """End a person's sign-ins, tokens and roles. Their corrections stay."""
    return get_client().users.remove(user_id)


@users.command(paged=True, columns={"User": "userId", "Name": "displayName", "Role": "role"})
def reviewers(**paging: Any) -> Any:
    """List the people who have a reviewer role."""
    return get_client().users.reviewers(**paging)
