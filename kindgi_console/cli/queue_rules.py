"""`kindgi queue-rules`."""

from typing import Any

import click

from kindgi_console.cli import flags
from kindgi_console.cli.api_command import ApiGroup, get_client
from kindgi_console.cli.flags import ID, NAME, TIME, check_usage, find_project_or_default
from kindgi_console.client import CLEAR
from kindgi_console.client.wire import serialize_fields

queue_rules = ApiGroup("queue-rules", help="Rules that pick the runs that need a correction.")

COLUMNS = {
    "Id": "ruleId",
    "Name": "name",
    "Version": "version",
    "When": "when",
    "Unit": lambda row: row.get("unit", "run"),
    "Sample": "sample",
    "Max open": "maxOpen",
    "Enabled": "enabled",
}
CONDITIONS = (
    "agent_ids",
    "flow_ids",
    "versions",
    "tools",
    "tool_failed",
    "end_user_said_wrong",
    "metadata",
)
# What `set --clear` can unset, and the field that holds it.
CLEARABLE = {"max-open": "max_open", "group": "corrector_group_id"}


def _parse_json_object(text: str) -> dict[str, Any]:
    if isinstance(value := flags.parse_json(text), dict):
        return value
    raise ValueError('Use a JSON object, such as \'{"plan":"pro"}\'.')


def _parse_sample_rate(text: str) -> float:
    if 0 < (rate := flags.NUMBER.parse(text)) <= 1:
        return rate
    raise ValueError("Use a share above 0 and up to 1: 0.05 is 5%.")


def _build_repeatable_option(flag: str, name: str, text: str) -> Any:
    return click.option(flag, name, type=NAME, multiple=True, help=f"{text} Repeatable.")


rule_argument = flags.combine_options(click.argument("rule_id", type=ID), flags.project_flag)
matching_flags = flags.combine_options(
    _build_repeatable_option("--agent", "agent_ids", "Match this agent's runs."),
    _build_repeatable_option("--flow", "flow_ids", "Match this flow's runs."),
    _build_repeatable_option("--agent-version", "versions", "Match this version, or `pinned`."),
    _build_repeatable_option("--tool", "tools", "Match runs that called this tool."),
    click.option("--tool-failed", is_flag=True, help="Match runs in which a call failed."),
    click.option(
        "--end-user-said-wrong", is_flag=True, help="Match runs that an end user marked wrong."
    ),
    click.option(
        "--metadata",
        type=flags.ParsedType("json", _parse_json_object),
        help="Match runs with these values.",
    ),
    click.option(
        "--unit",
        type=click.Choice(["run", "conversation"]),
        help="Queue single runs (a new rule's default) or whole conversations.",
    ),
    click.option(
        "--sample",
        type=flags.ParsedType("share", _parse_sample_rate),
        help="The share of matching runs to queue: 0.05 is 5%. A new rule queues all.",
    ),
)
reviewing_flags = flags.combine_options(
    click.option(
        "--quiet-minutes",
        type=click.IntRange(min=0),
        metavar="N",
        help="Queue a conversation this long after its last run. A new rule waits 30.",
    ),
    flags.build_count_option("--max-open", help="Queue no more while this many wait."),
    click.option("--group", "corrector_group_id", type=ID, help="The group that must correct it."),
    flags.build_count_option(
        "--reviews", help="How many people must correct each run. A new rule wants one."
    ),
    click.option(
        "--blind/--no-blind", default=None, help="Hide others' marks until one has saved."
    ),
    click.option("--instructions", help="Markdown to show beside the form."),
    click.option("--enabled/--disabled", default=None, help="Whether it queues new runs."),
)


def _group_conditions(fields: dict[str, Any]) -> dict[str, Any]:
    """Return `fields` with the `CONDITIONS` nested under `when`."""
    check_usage(
        not (fields["agent_ids"] and fields["flow_ids"]), "Give --agent or --flow, not both."
    )
    when = serialize_fields(**{name: fields[name] or None for name in CONDITIONS})
    other_fields = {name: value for name, value in fields.items() if name not in CONDITIONS}
    return other_fields | {"when": when or None}


@queue_rules.command("list", paged=True, columns=COLUMNS)
@flags.project_flag
def list_(project: str | None, **paging: Any) -> Any:
    """List a project's rules, oldest first."""
    return get_client().projects.queue_rules.list(find_project_or_default(project), **paging)


@queue_rules.command()
@click.option("--name", type=NAME, required=True, help="What people see.")
@flags.project_flag
@matching_flags
@reviewing_flags
def add(project: str | None, **fields: Any) -> Any:
    """Add a rule. From now on, a run that meets all its conditions is queued as it ends."""
    fields = _group_conditions(fields)
    return get_client().projects.queue_rules.create(find_project_or_default(project), **fields)


@queue_rules.command()
@rule_argument
def show(rule_id: str, project: str | None) -> Any:
    """Show a rule."""
    return get_client().projects.queue_rules.get(find_project_or_default(project), rule_id)


@queue_rules.command("set")
@rule_argument
@click.option("--name", type=NAME, help="What people see.")
@matching_flags
@reviewing_flags
@click.option(
    "--clear",
    type=click.Choice([*CLEARABLE, "conditions"]),
    multiple=True,
    help="Unset this. Repeatable.",
)
def set_(rule_id: str, project: str | None, clear: tuple[str, ...], **fields: Any) -> Any:
    """Make a rule's next version.

    The conditions that you give replace those of the same kind, and the others stay. To start
    them afresh, add --clear=conditions.
    """
    fields = _group_conditions(fields)
    check_usage(flags.has_any_value(clear, *fields.values()), "Give something to change.")
    for flag, name in CLEARABLE.items():
        if flag in clear:
            check_usage(fields[name] is None, f"Give --{flag} or --clear={flag}, not both.")
            fields[name] = CLEAR
    rules, project_id = get_client().projects.queue_rules, find_project_or_default(project)
    if "conditions" in clear:
        fields["when"] = fields["when"] or {}
    elif fields["when"]:
        fields["when"] = {**rules.get(project_id, rule_id).get("when", {}), **fields["when"]}
    return rules.update(project_id, rule_id, **fields)


@queue_rules.command()
@flags.project_flag
@matching_flags
@click.option("--rule", "rule_id", type=ID, help="Try this rule, with any changes given here.")
@flags.build_count_option("--last", help="How many runs to try. Default: 100.")
def preview(project: str | None, **fields: Any) -> Any:
    """Count how many of the last runs a rule would have queued."""
    fields = _group_conditions(fields)
    return get_client().projects.queue_rules.preview(find_project_or_default(project), **fields)


@queue_rules.command("queue-recent")
@rule_argument
@flags.build_count_option("--last", help="Look at this many runs.")
@click.option("--since", type=TIME, help="Look at the runs since this time or date.")
def queue_recent(rule_id: str, project: str | None, **window: Any) -> Any:
    """Apply a rule to runs that have already ended."""
    check_usage(flags.has_any_value(*window.values()), "Give --last, --since or both.")
    return get_client().projects.queue_rules.queue_recent(
        find_project_or_default(project), rule_id, **window
    )


@queue_rules.command(paged=True, columns=COLUMNS)
@rule_argument
def versions(project: str | None, **fields: Any) -> Any:
    """List a rule's versions, newest first."""
    return get_client().projects.queue_rules.versions(find_project_or_default(project), **fields)


@queue_rules.command()
@rule_argument
@click.option("--since", type=TIME, help="Count from this time or date.")
def results(project: str | None, **fields: Any) -> Any:
    """Show what people said of the runs that a rule queued."""
    return get_client().projects.queue_rules.results(find_project_or_default(project), **fields)


@queue_rules.command()
@rule_argument
def remove(rule_id: str, project: str | None) -> Any:
    """Remove a rule."""
    removed = get_client().projects.queue_rules.remove(find_project_or_default(project), rule_id)
    return {"ruleId": removed["ruleId"], "removed": removed["unregistered"]}
