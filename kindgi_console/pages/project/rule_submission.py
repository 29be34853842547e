"""Save the rule form, handling duplicate submissions and concurrent edits."""

from django.contrib import messages

from expert_queue.descriptions import describe_rule_conditions
from expert_queue.forms import RuleForm, build_rule_body, get_initial_rule_values
from expert_queue.models import RuleVersion
from expert_queue.schemas import NewRule, RuleChange
from expert_queue.selectors.rules import get_latest_rule_version, get_live_rules
from expert_queue.services import rules
from kindgi_console.access.caller import Request
from kindgi_console.access.models import Project
from kindgi_console.access.selectors import get_actor_names
from kindgi_console.core.exceptions import ApplicationError
from kindgi_console.core.merge import merge_fields
from kindgi_console.core.schemas import parse_input
from kindgi_console.core.transactions import write_transaction

EDIT_CONFLICT_CODE = "queue-rule-edit-conflict"


def save_new_rule(request: Request, project: Project, form: RuleForm) -> RuleVersion:
    """Create a rule, or return the identical one that an earlier submission created."""
    body = build_rule_body(form.get_values(), RuleVersion())
    new_rule = parse_input(
        NewRule, {name: value for name, value in body.items() if value is not None}
    )
    with write_transaction(project.id):
        for existing in get_live_rules(project.id).filter(name=new_rule.name):
            if build_rule_body(get_initial_rule_values(existing), existing) == body:
                messages.info(request, "This rule exists already.")
                return existing
        version = rules.create_rule(caller=request.caller, project_id=project.id, body=new_rule)
    messages.success(request, "Rule created.")
    return version


def save_rule_edits(
    request: Request, project: Project, rule_id: str, form: RuleForm
) -> RuleVersion:
    """Save only the fields edited in this form, so that concurrent edits are preserved."""
    with write_transaction(project.id):
        version = get_latest_rule_version(project.id, rule_id)
        if version.rule.unregistered_at:
            raise ApplicationError(
                409, "queue-rule-removed", "Not saved: this rule has been removed."
            )
        current = get_initial_rule_values(version)
        initial_version = version.rule.versions.filter(version=form.cleaned_data["version"] or 0)
        initial = get_initial_rule_values(initial_version.first() or version)
        merged, conflicts = merge_fields(
            initial=initial, submitted=form.get_values(), current=current
        )
        body, stored = build_rule_body(merged, version), build_rule_body(current, version)
        changed = {name: value for name, value in body.items() if value != stored[name]}
        if body["quietMinutes"] is None:
            changed.pop("quietMinutes", None)
        if changed:
            change = parse_input(RuleChange, changed)
            if conflicts and form.cleaned_data["overwrite"] != version.version:
                raise ApplicationError(409, EDIT_CONFLICT_CODE, _describe_conflict(version))
            version = rules.update_rule(
                caller=request.caller, project_id=project.id, rule_id=rule_id, change=change
            )
    messages.success(request, f"Saved as version {version.version}." if changed else "No change.")
    return version


def _describe_conflict(version: RuleVersion) -> str:
    author = get_actor_names([version.created_by])[version.created_by]
    summary = describe_rule_conditions(version.when, version.sample, version.unit)
    return (
        f"Not saved yet: a setting that you changed was also changed since you opened this page. "
        f"{author} saved version {version.version} ({version.name}: {summary}). "
        "It is under History below."
    )
