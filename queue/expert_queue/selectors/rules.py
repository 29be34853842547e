from uuid import UUID

from django.db.models import QuerySet

from expert_queue.models import Rule, RuleVersion
from kindgi_console.core.exceptions import not_found_error, parse_id


def get_live_rules(project_id: UUID) -> QuerySet[RuleVersion]:
    """Return the current version of each live rule, oldest rule first."""
    current = RuleVersion.objects.filter(
        is_current=True, rule__project_id=project_id, rule__unregistered_at=None
    )
    return current.select_related("rule").order_by("rule_id")


def get_rule(project_id: UUID, rule_id: UUID | str) -> RuleVersion:
    rule_uuid = parse_id(rule_id, "queue rule")
    if version := get_live_rules(project_id).filter(rule__id=rule_uuid).first():
        return version
    raise not_found_error("queue rule")


def get_rule_including_removed(project_id: UUID, rule_id: UUID | str) -> Rule:
    """A removed rule's versions and results stay readable."""
    rule_uuid = parse_id(rule_id, "queue rule")
    if rule := Rule.objects.filter(project_id=project_id, id=rule_uuid).first():
        return rule
    raise not_found_error("queue rule")


def get_latest_rule_version(project_id: UUID, rule_id: UUID | str) -> RuleVersion:
    """Return the current version of a live or removed rule."""
    return get_rule_including_removed(project_id, rule_id).versions.get(is_current=True)


def get_removed_rules(project_id: UUID) -> QuerySet[RuleVersion]:
    """Return the last version of each removed rule, most recently removed first."""
    last_versions = RuleVersion.objects.filter(
        is_current=True, rule__project_id=project_id, rule__unregistered_at__isnull=False
    )
    return last_versions.select_related("rule").order_by("-rule__unregistered_at")
