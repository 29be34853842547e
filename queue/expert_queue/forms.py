"""The rule editor's forms, and conversion between a rule version and their values."""

import csv
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

from django import forms

from corrections.groups.models import CorrectorGroup
from expert_queue.matching import PINNED
from expert_queue.models import DEFAULT_QUIET_MINUTES, RuleVersion, Unit
from expert_queue.schemas import MAX_REVIEWS
from kindgi_console.core import jsonvalue
from kindgi_console.core.exceptions import ApplicationError, invalid_input_error
from kindgi_console.core.forms import ConsoleForm, SelectField, TextField

_YES_NO = {True: "yes", False: "no", None: ""}
_YES_NO_CHOICES = [("", "Either way"), ("yes", "Yes"), ("no", "No")]
# By field name: text as displayed, so that an unedited field compares equal to its initial value.
RuleFormValues = dict[str, Any]


class RuleForm(ConsoleForm):
    name = TextField("Name", required=True)
    agent_ids = forms.Field(required=False, widget=forms.CheckboxSelectMultiple)
    unit = forms.ChoiceField(
        required=False,
        choices=[(Unit.RUN, "Each run on its own"), (Unit.CONVERSATION, "Whole conversations")],
        widget=forms.RadioSelect,
    )
    quiet_minutes = TextField(
        "Minutes of quiet before it is queued",
        help_text="Counted from the conversation's last run. 0 queues it at once.",
    )
    pinned = forms.BooleanField(required=False)
    end_user_said_wrong = SelectField("An end user marked it wrong", _YES_NO_CHOICES)
    tool_failed = SelectField("A call failed", _YES_NO_CHOICES)
    tools = TextField("It called one of these tools", help_text="With commas between them.")
    versions = TextField("Versions", help_text="These, or the pinned one if it is ticked.")
    flow_ids = TextField("Flows", help_text="Instead of agents.")
    metadata = TextField("Metadata", help_text="One a line, such as tier = gold.", rows=2)
    sample = TextField("Share to queue (%)", help_text="5 is 1 in 20.")
    max_open = TextField("Most waiting at once", help_text="Leave it empty for no limit.")
    corrector_group_id = SelectField("Corrector group")
    reviews = SelectField("People for each run", [(n, n) for n in range(1, MAX_REVIEWS + 1)])
    blind = forms.BooleanField(required=False)
    instructions = TextField(
        "Instructions (optional)", help_text="Markdown, shown beside the form.", rows=4
    )
    enabled = forms.BooleanField(required=False)
    # The version number that the form was first rendered with.
    version = forms.IntegerField(required=False, widget=forms.HiddenInput)
    # The number of a conflicting version that the user chose to overwrite.
    overwrite = forms.IntegerField(required=False)

    def clean_agent_ids(self) -> list[str]:
        return sorted(self.cleaned_data["agent_ids"])

    def clean_unit(self) -> str:
        return self.cleaned_data["unit"] or self.initial["unit"]

    def clean_quiet_minutes(self) -> str:
        """The field is hidden, and so ignored, unless `unit` is "conversation"."""
        if self.cleaned_data.get("unit") != Unit.CONVERSATION:
            return self.initial["quiet_minutes"]
        return self.cleaned_data["quiet_minutes"] or str(DEFAULT_QUIET_MINUTES)

    def get_values(self) -> RuleFormValues:
        """The rule's fields. One that is unbound or has an error has its displayed value."""
        cleaned = getattr(self, "cleaned_data", {})
        return {name: cleaned.get(name, self[name].value() or "") for name in self.initial}

    @property
    def advanced_fields(self) -> list[forms.BoundField]:
        names = ("end_user_said_wrong", "tool_failed", "tools", "versions", "flow_ids", "metadata")
        return [self[name] for name in names]

    @property
    def has_advanced_conditions(self) -> bool:
        return any(field.value() for field in self.advanced_fields)

    def set_group_choices(self, groups: list[CorrectorGroup]) -> None:
        choices = [("", "Anyone")]
        for group in groups:
            scope = f" ({group.agent_id})" if group.agent_id else ""
            status = " (removed)" if group.unregistered_at else ""
            choices.append((str(group.id), group.name + scope + status))
        self.fields["corrector_group_id"].widget.choices = choices

    def add_application_error(self, error: ApplicationError) -> None:
        """Add `error` to its field, if it has one, and a summary to the non-field errors."""
        html_name = error.field.removeprefix("when.").partition(".")[0]
        summary = error.message
        if error.code == "corrector-group-not-found":
            message = "This group has been removed. Choose another."
            self.add_error("corrector_group_id", message)
            summary = f"Not saved yet. {message}"
        elif name := {self.add_prefix(name): name for name in self.initial}.get(html_name):
            self.add_error(name, error.message)
            summary = "Not saved yet. See the message above."
        self.add_error(None, forms.ValidationError(summary, code=error.code))
        self.error_status = 409 if error.status == 409 else 400


class BackfillForm(ConsoleForm):
    last = forms.TypedChoiceField(
        coerce=int,
        choices=[(count, f"The last {count:,} runs") for count in (25, 100, 1000)],
        initial=100,
        widget=forms.Select({"aria-label": "How far back"}),
    )


def get_initial_rule_values(version: RuleVersion) -> RuleFormValues:
    when, versions = version.when, version.when.get("versions", [])
    metadata = when.get("metadata", {})
    return {
        "name": version.name,
        "unit": str(version.unit),
        "quiet_minutes": str(version.quiet_minutes),
        "agent_ids": sorted(when.get("agentIds", [])),
        "flow_ids": _join_names(when.get("flowIds", [])),
        "versions": _join_names([name for name in versions if name != PINNED]),
        "pinned": PINNED in versions,
        "tools": _join_names(when.get("tools", [])),
        "tool_failed": _YES_NO[when.get("toolFailed")],
        "end_user_said_wrong": _YES_NO[when.get("endUserSaidWrong")],
        "metadata": "\n".join(
            f"{key} = {_format_metadata_value(value)}" for key, value in metadata.items()
        ),
        "sample": f"{Decimal(str(version.sample)).scaleb(2).normalize():f}",
        "max_open": str(version.max_open or ""),
        "corrector_group_id": str(version.group_id or ""),
        "reviews": str(version.reviews or 1),
        "blind": bool(version.blind),
        "instructions": version.instructions,
        "enabled": version.enabled,
    }


def build_rule_body(values: RuleFormValues, version: RuleVersion) -> dict[str, Any]:
    """Return the API request body, with None for unset fields. `version` is being edited."""
    reviews = _parse_number(values["reviews"], "reviews", int)
    quiet_minutes = _parse_number(values["quiet_minutes"], "quietMinutes", int)
    return {
        "name": values["name"],
        "unit": values["unit"],
        "quietMinutes": quiet_minutes if values["unit"] == Unit.CONVERSATION else None,
        "when": parse_rule_conditions(values, version),
        "sample": parse_sample_rate(values["sample"]),
        "maxOpen": _parse_number(values["max_open"], "maxOpen", int),
        "correctorGroupId": values["corrector_group_id"] or None,
        "reviews": None if reviews == 1 else reviews,
        "blind": values["blind"] or None,
        "instructions": values["instructions"] or None,
        "enabled": values["enabled"],
    }


def parse_rule_conditions(values: RuleFormValues, version: RuleVersion) -> dict[str, Any]:
    if values["agent_ids"] and values["flow_ids"]:
        raise invalid_input_error("flowIds", "Choose agents or flows, not both.")
    # Some keys can't be represented as a line, so unedited metadata is not parsed.
    is_unchanged = values["metadata"] == get_initial_rule_values(version)["metadata"]
    when = version.when | {
        "agentIds": values["agent_ids"] or None,
        "flowIds": _split_names(values["flow_ids"], "flowIds") or None,
        "versions": _split_names(values["versions"], "versions") + [PINNED] * bool(values["pinned"])
        or None,
        "tools": _split_names(values["tools"], "tools") or None,
        "metadata": version.when.get("metadata")
        if is_unchanged
        else _parse_metadata(values["metadata"]),
        "toolFailed": _parse_yes_no(values["tool_failed"]),
        "endUserSaidWrong": _parse_yes_no(values["end_user_said_wrong"]),
    }
    return {name: value for name, value in when.items() if value is not None}


def parse_sample_rate(percentage: str) -> float:
    sample_rate = _parse_number(percentage, "sample", lambda text: float(Decimal(text).scaleb(-2)))
    if sample_rate is None or not 0 < sample_rate <= 1:
        raise invalid_input_error("sample", "Use a percentage above 0, up to 100.")
    return sample_rate


def _parse_yes_no(text: str) -> bool | None:
    return text == "yes" if text else None


def _parse_number(text: str, html_name: str, parse: Callable[[str], Any]) -> Any:
    try:
        return parse(text) if text else None
    except ValueError, ArithmeticError:
        message = "Use a whole number." if parse is int else "Use a number."
        raise invalid_input_error(html_name, message) from None


def _join_names(names: list[str]) -> str:
    return ", ".join('"{}"'.format(n.replace('"', '""')) if {*n} & {*',"'} else n for n in names)


def _split_names(text: str, html_name: str) -> list[str]:
    try:
        parts = next(csv.reader([text], skipinitialspace=True), [])
    except csv.Error:
        raise invalid_input_error(
            html_name, "Use one line, with commas between the names."
        ) from None
    return [part.strip() for part in parts if part.strip()]


def _parse_metadata_value(text: str) -> Any:
    with suppress(jsonvalue.InvalidJsonError):
        return jsonvalue.loads(text)
    return text


def _format_metadata_value(value: Any) -> str:
    is_plain_text = (
        isinstance(value, str)
        and value.isprintable()
        and _parse_metadata_value(value.strip()) == value
    )
    return value if is_plain_text else jsonvalue.dumps(value)


def _parse_metadata(text: str) -> dict[str, Any] | None:
    lines = [line.partition("=") for line in text.split("\n") if line.strip()]
    if not all(key.strip() and equals for key, equals, _ in lines):
        raise invalid_input_error("metadata", "Write each line as name = value.")
    return {key.strip(): _parse_metadata_value(value.strip()) for key, _, value in lines} or None
