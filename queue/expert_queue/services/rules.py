"""Creation, update and removal of queue rules."""

from uuid import UUID

from corrections.groups.eligibility import get_project_groups
from corrections.groups.models import CorrectorGroup
from expert_queue.models import OPEN, Item, PendingConversation, Rule, RuleVersion, Unit
from expert_queue.schemas import NewRule, RuleChange
from expert_queue.selectors.rules import get_live_rules, get_rule, get_rule_including_removed
from expert_queue.services.blind_reviews import sync_blind_reviews
from kindgi_console.access.caller import Caller
from kindgi_console.access.services import audit
from kindgi_console.core import clock
from kindgi_console.core.exceptions import ApplicationError, invalid_input_error, not_found_error
from kindgi_console.core.transactions import write_transaction

MAX_RULES = 100


def create_rule(*, caller: Caller, project_id: UUID, body: NewRule) -> RuleVersion:
    caller.require("write", project_id)
    with write_transaction(project_id):
        if get_live_rules(project_id).count() >= MAX_RULES:
            message = f"A project has at most {MAX_RULES} queue rules. Remove one first."
            raise ApplicationError(409, "too-many-queue-rules", message)
        version = RuleVersion(rule=Rule.objects.create(project_id=project_id), version=1)
        _save_rule_version(caller, version, body, "queue-rule-created")
    return version


def update_rule(
    *, caller: Caller, project_id: UUID, rule_id: UUID | str, change: RuleChange
) -> RuleVersion:
    caller.require("write", project_id)
    with write_transaction(project_id):
        version = get_rule(project_id, rule_id)
        RuleVersion.objects.filter(pk=version.pk).update(is_current=False)
        was_blind, previous_quiet_minutes = bool(version.blind), version.quiet_minutes
        version.pk, version.version = None, version.version + 1
        _save_rule_version(caller, version, change, "queue-rule-changed")
        if bool(version.blind) != was_blind:
            sync_blind_reviews(Item.objects.filter(entries__rule=version.rule, entries__state=OPEN))
        if version.quiet_minutes < previous_quiet_minutes:
            # The job postpones those that are not quiet yet.
            PendingConversation.objects.filter(rule=version.rule).update(due_at=clock.now())
    return version


def _save_rule_version(
    caller: Caller, version: RuleVersion, body: NewRule | RuleChange, event: str
) -> None:
    set_fields, project_id = body.model_fields_set, version.rule.project_id
    for name in set_fields & {"name", "sample", "max_open", "enabled", "reviews", "blind"}:
        setattr(version, name, getattr(body, name))
    version.unit = body.unit or version.unit
    if body.quiet_minutes is not None:
        if version.unit != Unit.CONVERSATION:
            raise invalid_input_error("quietMinutes", 'This needs "unit": "conversation".')
        version.quiet_minutes = body.quiet_minutes
    if "instructions" in set_fields:
        version.instructions = (body.instructions or "").strip()
    if body.when:
        version.when = body.when.to_stored_dict()
        version.awaits_end_user = bool(body.when.end_user_said_wrong)
    if "corrector_group_id" in set_fields:
        version.group = _get_live_group(project_id, body.corrector_group_id)
    _check_group_scope(version)
    version.created_by, version.created_at = caller.actor_id, clock.now()
    version.save(force_insert=True)
    audit.record_event(
        caller,
        event,
        project_id,
        ruleId=version.rule.id,
        name=version.name,
        version=version.version,
    )


def _get_live_group(project_id: UUID, group_id: UUID | None) -> CorrectorGroup | None:
    group = get_project_groups(project_id).filter(id=group_id).first() if group_id else None
    if group_id and not group:
        raise not_found_error("corrector group")
    return group


def _check_group_scope(version: RuleVersion) -> None:
    """Reject a rule that matches runs which its group can't correct."""
    group = version.live_group
    if group and group.agent_id and set(version.when.get("agentIds", ())) != {group.agent_id}:
        message = f'"{group.name}" is a group of {group.agent_id}: match only that agent\'s runs.'
        raise invalid_input_error("correctorGroupId", message, "corrector-group-not-applicable")


def remove_rule(*, caller: Caller, project_id: UUID, rule_id: UUID | str) -> bool:
    """Return False if the rule was already removed. Its queue items are kept."""
    caller.require("write", project_id)
    with write_transaction(project_id):
        rule = get_rule_including_removed(project_id, rule_id)
        if rule.unregistered_at:
            return False
        rule.unregistered_at = clock.now()
        rule.save(update_fields=["unregistered_at"])
        audit.record_event(caller, "queue-rule-removed", project_id, ruleId=rule.id)
    return True
