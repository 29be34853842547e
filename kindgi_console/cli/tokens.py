"""`kindgi tokens`."""

from typing import Any

import click

from kindgi_console.cli import flags
from kindgi_console.cli.api_command import ApiGroup, get_client
from kindgi_console.cli.flags import ID, check_usage
from kindgi_console.cli.global_flags import get_global_flag

tokens = ApiGroup("tokens", help="API tokens for people and services.")


@tokens.command(
    "list",
    paged=True,
    columns={
        "Id": "tokenId",
        "Label": "label",
        "For": "principal.id",
        "Role": "projectRole",
        "Expires": "expiresAt",
        "Revoked": "revokedAt",
    },
)
def list_(**paging: Any) -> Any:
    """List the tokens that you can manage, without their secrets."""
    return get_client().tokens.list(**paging)


@tokens.command()
@click.option("--label", help="What it is for.")
@click.option("--user", "user_id", type=ID, help="Make it for this person. Default: for you.")
@click.option("--service", type=flags.NAME, help="Make it for the service of this name.")
@click.option(
    "--project",
    type=ID,
    help="Limit it to this project, by its id or slug. Default for a service: the default one.",
)
@click.option(
    "--role",
    "project_role",
    type=click.Choice(["app", *flags.ROLES]),
    help="A service's role. Default: app, which sends runs and end users' corrections.",
)
@click.option("--expires", "expires_at", type=flags.TIME, help="When it stops working.")
def add(project: str | None, **fields: Any) -> Any:
    """Make a token. Its secret is printed only this once."""
    service = fields["service"]
    check_usage(not (service and fields["user_id"]), "Give --user or --service, not both.")
    check_usage(service or not fields["project_role"], "--role goes with --service.")
    check_usage(
        not get_global_flag("quiet"), "--quiet would hide the secret, which is shown only once."
    )
    project_id = flags.find_project_or_default(project) if service else flags.find_project(project)
    return get_client().tokens.create(project_id=project_id, **fields)


@tokens.command()
@click.argument("token_id", type=ID)
def revoke(token_id: str) -> Any:
    """Stop a token from working, at once."""
    return get_client().tokens.revoke(token_id)
