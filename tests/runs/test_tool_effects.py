import gzip
import re

import pytest

from kindgi_console.access.models import AuditEvent
from kindgi_console.runs.effect_proposals import propose_effect
from kindgi_console.runs.selectors.tool_effects import get_tool_effects
from tests.support.actors import assert_ok
from tests.support.dependencies import get_public_data_path
from tests.support.runs import build_chat_record, build_tool_definition

TOOLS = "/v1/agents/acme.refunds/tools"


def build_hinted_tool(name, hint):
    return {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": hint}}


def test_effect_is_set_listed_audited_and_removed(developer, project, make_run):
    make_run(tools=[build_tool_definition("refund")])
    assert get_tool_effects(project.id, "acme.refunds") == {}
    assert_ok(developer.put(f"{TOOLS}/refund", {"effect": "writes"}), 204)
    assert assert_ok(developer.get(TOOLS))["data"] == [
        {"id": "lookup-order", "effect": "unknown", "proposedEffect": "read-only"},
        {"id": "refund", "effect": "writes", "source": "person"},
    ]
    assert get_tool_effects(project.id, "acme.refunds") == {"refund": "writes"}
    details = AuditEvent.objects.get(kind="tool-effect-set").details
    assert (details["tool"], details["effect"]) == ("refund", "writes")
    assert developer.put(f"{TOOLS}/refund", {"effect": "safe"}).status_code == 400
    assert developer.put(f"{TOOLS}/refund", {}).status_code == 400
    assert_ok(developer.put(f"{TOOLS}/refund", {"effect": None}), 204)
    assert get_tool_effects(project.id, "acme.refunds") == {}


@pytest.mark.parametrize("name", ["deploy", "owner", "versions", "shop/refund"])
def test_tool_name_is_not_read_as_another_route(developer, project, make_run, name):
    make_run()
    assert_ok(developer.put(f"{TOOLS}/{name}", {"effect": "writes"}), 204)
    assert get_tool_effects(project.id, "acme.refunds") == {name: "writes"}


def test_setting_overrides_hint_and_conflicting_hints_are_unknown(developer, project, make_run):
    make_run(tools=[build_hinted_tool(name, name != "c") for name in "abc"])
    make_run(agent={"id": "acme.refunds", "version": "2"}, tools=[build_hinted_tool("b", False)])
    assert get_tool_effects(project.id, "acme.refunds") == {"a": "read-only", "c": "writes"}
    assert_ok(developer.put(f"{TOOLS}/a", {"effect": "unknown"}), 204)
    assert_ok(developer.put(f"{TOOLS}/c", {"effect": "read-only"}), 204)
    assert get_tool_effects(project.id, "acme.refunds") == {"c": "read-only"}


def test_erasing_deletes_only_settings_known_from_that_run(admin, project, make_run):
    erased = make_run(build_chat_record([("refund", {}), ("call_Zoë", {})]))
    make_run()
    for name in ("refund", "call_Zoë"):
        assert_ok(admin.put(f"{TOOLS}/{name}", {"effect": "writes"}), 204)
    assert_ok(admin.post(f"/v1/runs/{erased.id}/erase"))
    assert get_tool_effects(project.id, "acme.refunds") == {"refund": "writes"}
    assert "call_Zo" not in str(list(AuditEvent.objects.values_list("details")))


@pytest.mark.parametrize(
    ("expected", "names"),
    [
        ("read-only", "getOrder shop.list_orders mcp__crm__find_user get_refund_status web_search"),
        ("writes", "refund cancel_order updateUser return_items transfer_to_human_agents"),
        (None, "get_or_create_user search_and_replace fetch_delete check_in run_query.get 退款"),
    ],
)
def test_proposal_is_read_only_just_for_unambiguous_names(expected, names):
    assert {name: propose_effect(name) for name in names.split()} == dict.fromkeys(
        names.split(), expected
    )


@pytest.mark.parametrize("domain", ["airline", "retail"])
def test_proposals_match_the_tools_of_public_runs(domain):
    text = gzip.decompress(get_public_data_path(f"ranking/{domain}.jsonl.gz").read_bytes()).decode()
    names = set(re.findall(r'"function": ?\{"name": ?"([^"]+)"', text))
    read_prefixes = ("get_", "find_", "list_", "search_", "calculate")
    expected = {name: "read-only" if name.startswith(read_prefixes) else "writes" for name in names}
    assert len(names) > 10
    assert {name: propose_effect(name) for name in names} == expected
