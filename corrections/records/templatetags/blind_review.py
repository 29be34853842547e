"""The notice on pages that omit corrections because of a blind review."""

from typing import Any

from django import template

from corrections.records.models import LIVE
from corrections.records.selectors.blind_review import get_hidden_corrections
from kindgi_console.access.caller import Caller
from kindgi_console.access.models import Project

register = template.Library()


@register.inclusion_tag("records/blind_notice.html", name="blind_notice")
def render_blind_review_notice(caller: Caller, project: Project) -> dict[str, Any]:
    hidden = get_hidden_corrections(caller, project.id).filter(LIVE)
    return {"project": project, "run_count": hidden.values("run_id").distinct().count()}
