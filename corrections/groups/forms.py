"""The forms that add and change a corrector group."""

import math
from contextlib import suppress
from typing import Any

from django import forms
from django.db.models import Q

from corrections.groups.models import CorrectorGroup
from corrections.groups.schemas import MAX_WEIGHT, GroupBody, GroupChange
from corrections.groups.selectors import format_weight, get_principal_ids, get_principal_names
from kindgi_console.access.models import Project, User
from kindgi_console.core import jsonvalue
from kindgi_console.core.api import omit_empty
from kindgi_console.core.exceptions import invalid_input_error
from kindgi_console.core.forms import ConsoleForm, SelectField, TextField
from kindgi_console.core.merge import merge_fields
from kindgi_console.core.schemas import parse_input

_ROLE_CHOICES = [
    ("", "Not needed"),
    ("standard", "Standard or above"),
    ("senior", "Senior or above"),
    ("admin", "Admin"),
]
_KIND_CHOICES = [("", "No limit"), ("user", "People only"), ("service", "Services only")]


class GroupForm(ConsoleForm):
    weight = TextField(
        "Weight",
        help_text="How many times each of its corrections counts, past ones too.",
        initial="1",
    )
    description = TextField("Description (optional)", rows=2)
    role = SelectField("Reviewer role", _ROLE_CHOICES)
    kinds = SelectField("People or services", _KIND_CHOICES)
    named = forms.Field(widget=forms.CheckboxSelectMultiple, required=False)

    def __init__(self, data: Any, *, project: Project, **kwargs: Any) -> None:
        super().__init__(data, **kwargs)
        self.project = project
        self.set_choices("named", _get_principal_choices(project, self.initial.get("named", [])))
        # Only the API can set both kinds.
        if " " in (kinds := self["kinds"].value() or ""):
            self.set_choices("kinds", [*_KIND_CHOICES, (kinds, "Both, as experts")])

    def clean_named(self) -> list[str]:
        return sorted(self.cleaned_data["named"])


class GroupCreateForm(GroupForm):
    name = TextField("Name")
    scope = SelectField("Applies to")

    def __init__(self, data: Any, *, project: Project, is_workspace_admin: bool) -> None:
        super().__init__(data, project=project)
        choices = [("project", "This project")]
        if is_workspace_admin:
            choices.append(("tenant", "Every project"))
        agent_names = project.agents.order_by("name").values_list("name", flat=True)
        choices += [(f"agent:{name}", f"The agent {name}") for name in agent_names]
        self.set_choices("scope", choices)

    def parse_body(self) -> GroupBody:
        kind, _, agent_id = self.cleaned_data["scope"].partition(":")
        project_id = "" if kind == "tenant" else self.project.id
        scope = omit_empty(kind=kind, projectId=project_id, agentId=agent_id)
        fields = omit_empty(**_convert_fields(self.cleaned_data), name=self.cleaned_data["name"])
        return parse_input(GroupBody, fields | {"scope": scope})


class GroupUpdateForm(GroupForm):
    # The values that the form first showed, as JSON.
    original = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, data: Any, *, project: Project, group: CorrectorGroup) -> None:
        stored = _get_stored_values(group)
        initial = stored | {"original": jsonvalue.dumps(stored)}
        super().__init__(data, project=project, initial=initial)

    def merge_into(self, group: CorrectorGroup) -> tuple[GroupChange, list[str]]:
        """Return this form's edits applied to `group`, and the names of conflicting fields."""
        original = stored = _get_stored_values(group)
        with suppress(jsonvalue.InvalidJsonError):
            if isinstance(posted := jsonvalue.loads(self.cleaned_data["original"]), dict):
                original = posted
        submitted = {name: self.cleaned_data[name] for name in stored}
        merged, conflicts = merge_fields(initial=original, submitted=submitted, current=stored)
        return parse_input(GroupChange, _convert_fields(merged)), conflicts


def _get_stored_values(group: CorrectorGroup) -> dict[str, Any]:
    restriction = group.assertable_by or {}
    return {
        "weight": format_weight(group),
        "description": group.description,
        "role": restriction.get("minReviewerRole", ""),
        "kinds": " ".join(restriction.get("principalKinds", ())),
        "named": sorted(get_principal_ids(group)),
    }


def _convert_fields(values: dict[str, Any]) -> dict[str, Any]:
    """Convert the `values` of a `GroupForm` to the API's fields."""
    try:
        weight = float(values["weight"])
    except ValueError:
        weight = math.nan
    if not 0 <= weight <= MAX_WEIGHT:
        raise invalid_input_error(
            "weight", f"Use a number from 0 to {MAX_WEIGHT:,}, such as 3 or 0.5."
        )
    restriction = omit_empty(
        minReviewerRole=values["role"],
        principalKinds=values["kinds"].split() or None,
        principalIds=values["named"] or None,
    )
    description = values["description"]
    return {"weight": weight, "description": description, "assertableBy": restriction or None}


def _get_principal_choices(project: Project, current_ids: list[str]) -> list[tuple[str, str]]:
    """Return `(id, name)` for the project's users and services, and for `current_ids`."""
    has_access = Q(memberships__project=project) | Q(is_workspace_admin=True)
    user_ids = User.objects.filter(has_access, is_active=True).values_list("id", flat=True)
    tokens = project.tokens.filter(revoked_at=None).exclude(service="")
    principal_ids = [*map(str, user_ids), *tokens.values_list("service", flat=True), *current_ids]
    return sorted(get_principal_names(principal_ids).items(), key=lambda pair: pair[1].casefold())
