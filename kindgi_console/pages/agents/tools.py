"""An agent's Tools tab, where editors set each tool's effect or confirm the proposed ones."""

from hashlib import sha256
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize

from kindgi_console.access.caller import Request
from kindgi_console.core.transactions import write_transaction
from kindgi_console.pages.agents.layout import render_agent_tab
from kindgi_console.runs.models import Agent
from kindgi_console.runs.selectors.tool_effects import get_hinted_effects, list_tools
from kindgi_console.runs.services.tool_effects import set_tool_effects
from kindgi_console.shapes.runs import AgentTool, ToolEffect

# Each tool posts two fields, and Django limits the fields of a request.
TOOLS_PER_PAGE = 200
EFFECT_LABELS = {"read-only": "Read-only", "writes": "Writes", "unknown": "Unknown"}


class ToolEffectsForm(forms.Form):
    """One select per tool. It posts its initial value too, so only edited tools are saved."""

    def __init__(
        self, tools: list[AgentTool], hints: dict[str, ToolEffect], data: QueryDict | None = None
    ) -> None:
        super().__init__(data)
        # Keyed by digest: tools may appear between GET and POST, and names may hold any character.
        self.tools = {sha256(tool["id"].encode()).hexdigest()[:16]: tool for tool in tools}
        for key, tool in self.tools.items():
            hint = hints.get(tool["id"])
            default_label = f"{EFFECT_LABELS[hint]} (MCP hint)" if hint else "Not set"
            self.fields[key] = forms.ChoiceField(
                choices=[("", default_label), *EFFECT_LABELS.items()],
                required=False,
                initial=get_manual_effect(tool),
                show_hidden_initial=True,
            )

    def get_rows(self) -> list[dict[str, Any]]:
        return [{"tool": tool, "field": self[key]} for key, tool in self.tools.items()]

    def get_changes(self) -> dict[str, ToolEffect | None]:
        """The edited effects and, after Confirm, the proposals that the page showed."""
        confirmed_keys = self.data.get("confirm", "").split()
        proposals: dict[str, ToolEffect | None] = {
            tool["id"]: tool["proposedEffect"]
            for key in confirmed_keys
            if (tool := self.tools.get(key)) and "proposedEffect" in tool
        }
        return proposals | {
            self.tools[key]["id"]: self.cleaned_data[key] or None for key in self.changed_data
        }

    def clean(self) -> None:
        """Reject an edit of a tool whose setting changed after the page was rendered."""
        for key in self.changed_data:
            tool = self.tools[key]
            expected = (self.data.get(self[key].html_initial_name, ""), self.data.get(key, ""))
            if get_manual_effect(tool) not in expected:
                message = f"Someone changed the effect of {tool['id']} after you opened the page."
                self.add_error(key, message + " Save again to replace it.")


def get_manual_effect(tool: AgentTool) -> str:
    return tool["effect"] if tool.get("source") == "person" else ""


def tools_tab_view(request: Request, agent: Agent) -> HttpResponse:
    hints = get_hinted_effects(agent)
    if request.method != "POST":
        return _render_tab(request, agent, hints)
    request.caller.require("publish", agent.project_id)
    with write_transaction(agent.project_id):
        form = ToolEffectsForm(list_tools(agent), hints, request.POST)
        if form.is_valid():
            changes = form.get_changes()
            set_tool_effects(caller=request.caller, agent=agent, effects=changes)
    if form.errors:
        return _render_tab(request, agent, hints, form)
    if changes:
        messages.success(request, f"Saved {len(changes)} effect{pluralize(len(changes))}.")
    else:
        messages.info(request, "Nothing was changed.")
    return redirect(request.get_full_path())


def _render_tab(
    request: Request,
    agent: Agent,
    hints: dict[str, ToolEffect],
    rejected: ToolEffectsForm | None = None,
) -> HttpResponse:
    """`rejected` supplies edits and errors. Initial values are current, so a second save works."""
    page = Paginator(list_tools(agent), TOOLS_PER_PAGE).get_page(request.GET.get("page"))
    tools, data = list(page), None
    form = ToolEffectsForm(tools, hints)
    if rejected:
        data = QueryDict(mutable=True)
        for key, tool in form.tools.items():
            setting = data[form[key].html_initial_name] = get_manual_effect(tool)
            data[key] = request.POST.get(key, "") if key in rejected.changed_data else setting
        form = ToolEffectsForm(tools, hints, data)
    context = {
        "rows": form.get_rows(),
        "tools_page": page,
        "proposed_keys": [key for key, tool in form.tools.items() if "proposedEffect" in tool],
        "errors": rejected.errors if rejected else {},
    }
    return render_agent_tab(
        request, agent, "tools", "test_set/tools.html", context, 400 if data else 200
    )
