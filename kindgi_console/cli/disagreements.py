"""`kindgi disagreements`."""

from typing import Any

import click

from kindgi_console.cli import flags
from kindgi_console.cli.api_command import ApiGroup, get_client
from kindgi_console.cli.flags import ID, find_project_or_default

disagreements = ApiGroup("disagreements", help="The parts of runs on which verdicts differ.")


@disagreements.command(
    "list", paged=True, columns={"Id": "id", "Run": "runId", "Part": "part", "Since": "createdAt"}
)
@flags.project_flag
@click.option("--state", type=click.Choice(["open", "ruled"]), help="Default: open.")
@click.option("--run", "run_id", type=ID, help="Only this run's.")
def list_(project: str | None, **filters: Any) -> Any:
    """List open disagreements, oldest first, or those ruled on."""
    return get_client().disagreements.list(find_project_or_default(project), **filters)


@disagreements.command()
@click.argument("disagreement_id", type=ID)
@click.option(
    "--verdict", type=click.Choice(["right", "wrong"]), required=True, help="What the part was."
)
@click.option("--reason", help="Why.")
def rule(**ruling: Any) -> Any:
    """Say which verdict stands."""
    return get_client().disagreements.rule(**ruling)
