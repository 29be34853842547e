"""`kindgi schedules`."""

from typing import Any

import click

from kindgi_console.cli import flags
from kindgi_console.cli.api_command import ApiGroup, get_client
from kindgi_console.cli.flags import ID, NUMBER, ParsedType, find_project
from kindgi_console.cli.improve import agent_filter_flags, agent_flags

schedules = ApiGroup("schedules", help="Run Improve by itself when enough corrections wait.")

_schedule_id_argument = click.argument("schedule_id", type=ID)
_input_flags = flags.combine_options(
    flags.build_count_option("--corrections", help="How many new ones start it. At first: 5."),
    click.option(
        "--from",
        "from_",
        type=click.Choice(["experts", "everyone"]),
        help="Whose corrections count. At first: experts.",
    ),
    click.option("--run-cap-usd", type=NUMBER, help="The most that a run spends. At first: 5."),
    click.option("--month-cap-usd", type=NUMBER, help="The most in a month. At first: 20."),
)


def _build_cron_option(*, required: bool) -> Any:
    return click.option(
        "--cron",
        "cron_expression",
        type=ParsedType("expression", ID.parse),
        required=required,
        help='When it fires, in UTC and at most hourly, such as "0 3 * * *".',
    )


@schedules.command()
@agent_flags
@_build_cron_option(required=True)
@_input_flags
def add(project: str | None, **fields: Any) -> Any:
    """Give an agent its schedule."""
    return get_client().schedules.create(project_id=find_project(project), **fields)


@schedules.command(
    "list",
    paged=True,
    columns={
        "Id": "id",
        "Agent": "improve.agentId",
        "When": "config.cronExpression",
        "Status": "status",
        "Next": "nextFireAt",
    },
)
@agent_filter_flags
def list_(project: str | None, **filters: Any) -> Any:
    """List schedules, newest first."""
    return get_client().schedules.list(project_id=find_project(project), **filters)


@schedules.command()
@_schedule_id_argument
def show(schedule_id: str) -> Any:
    """Show a schedule."""
    return get_client().schedules.get(schedule_id)


@schedules.command("set")
@_schedule_id_argument
@_build_cron_option(required=False)
@_input_flags
def set_(schedule_id: str, **fields: Any) -> Any:
    """Change a schedule. What is left out stays as it is."""
    flags.check_usage(flags.has_any_value(*fields.values()), "Give at least one thing to change.")
    return get_client().schedules.update(schedule_id, **fields)


@schedules.command()
@_schedule_id_argument
def pause(schedule_id: str) -> Any:
    """Stop it from firing."""
    return get_client().schedules.pause(schedule_id)


@schedules.command()
@_schedule_id_argument
def resume(schedule_id: str) -> Any:
    """Let it fire again."""
    return get_client().schedules.resume(schedule_id)


@schedules.command("run-now")
@_schedule_id_argument
def run_now(schedule_id: str) -> Any:
    """Fire it now, by its usual rules."""
    return get_client().schedules.run_now(schedule_id)


@schedules.command(
    paged=True,
    columns={"Fired": "firedAt", "Outcome": "outcome", "Run": "improveRunId", "Why": "reason"},
)
@_schedule_id_argument
def fires(schedule_id: str, **paging: Any) -> Any:
    """List its fires, newest first."""
    return get_client().schedules.fires(schedule_id, **paging)


@schedules.command()
@_schedule_id_argument
def remove(schedule_id: str) -> Any:
    """Remove it. Its Improve runs stay."""
    return get_client().schedules.unregister(schedule_id)
