from playwright.sync_api import expect

from kindgi_console.runs.selectors.tool_effects import get_tool_effects
from tests.support.runs import build_tool_definition


def test_two_editors_confirm_proposals_without_overwriting_each_other(
    browse, developer, admin, viewer, project, make_run
):
    make_run(
        tools=[
            build_tool_definition("lookup-order"),
            build_tool_definition("refund"),
            build_tool_definition("<b>triage</b>"),
        ]
    )
    path = f"/projects/{project.id}/agents/acme.refunds?tab=tools"
    first, second = browse(developer, path), browse(admin, path, java_script_enabled=False)
    assert get_tool_effects(project.id, "acme.refunds") == {}

    first.get_by_label("lookup-order").select_option("writes")
    first.get_by_label("<b>triage</b>").select_option("read-only")
    first.get_by_role("button", name="Save").click()
    expect(first.get_by_text("Saved 2 effects.")).to_be_visible()

    make_run(tools=[build_tool_definition("get-unseen")])
    second.get_by_label("<b>triage</b>").select_option("writes")
    second.get_by_role("button", name="Confirm 2 proposals").click()
    expect(second.get_by_text("Someone changed the effect of <b>triage</b>")).to_be_visible()
    make_run(tools=[build_tool_definition("get-later")])
    second.get_by_role("button", name="Confirm 2 proposals").click()
    expect(second.get_by_text("Saved 3 effects.")).to_be_visible()
    assert get_tool_effects(project.id, "acme.refunds") == {
        "lookup-order": "writes",
        "refund": "writes",
        "<b>triage</b>": "writes",
        "get-unseen": "read-only",
    }

    expect(browse(viewer, path).locator("#tab select, #tab button")).to_have_count(0)
    assert viewer.web.post(path, {}).status_code == 403
