"""Template filter for the caller's rights."""

from django import template

from kindgi_console.access.caller import Caller
from kindgi_console.access.models import Project
from kindgi_console.access.roles import Right

register = template.Library()


@register.filter(name="rights_in")
def get_project_rights(caller: Caller, project: Project) -> frozenset[Right]:
    """`{% if "publish" in request.caller|rights_in:project %}`"""
    return caller.get_rights(project.id)
