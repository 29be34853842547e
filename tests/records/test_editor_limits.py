"""The form's size is bounded, however many calls, arguments, items or tools a run has."""

import pytest

from tests.records.test_editor_fields import Editor
from tests.support.corrections import create_correction, list_corrections
from tests.support.editor_page import open_editor
from tests.support.runs import build_chat_record, build_tool_definition

MAX_FORM_LENGTH = 400_000


def get_form_length(editor):
    start = editor.html.index('<form id="editor"')
    return editor.html.index("</form>", start) - start


@pytest.mark.parametrize(
    "args",
    [
        {f"k{n}": n for n in range(3000)},
        {f"k{n}": "x" * 3000 for n in range(100)},
        {"points": [0] * 1500},
    ],
    ids=["wide", "long", "nested"],
)
def test_keeping_a_huge_call_gives_a_bounded_form(expert, make_run, args):
    editor = Editor(expert, make_run(build_chat_record([("act", args)]))).press(c0="keep")
    assert "c0.0.text" in editor.values
    assert get_form_length(editor) < MAX_FORM_LENGTH


def test_a_long_list_is_saved_whole(expert, make_run):
    args = {"points": list(range(500))}
    editor = Editor(expert, make_run(build_chat_record([("act", args), ("other", {})])))
    assert editor.press(c0="keep", c1="flag").save()["shouldCall"][0]["args"] == args


def test_a_wide_recursive_schema_gives_a_bounded_form(expert, make_run):
    recursive = build_tool_definition("nest", **{f"k{n}": {"$ref": "#"} for n in range(5)})
    editor = Editor(expert, make_run(tools=[recursive])).press("add-call:nest")
    assert "a1.0.0.kind" in editor.values
    assert get_form_length(editor) < MAX_FORM_LENGTH


@pytest.mark.parametrize(
    "checks",
    [
        {"mustNotCall": ["step"]},
        {"shouldCall": [{"tool": "step", "args": {"n": 0}}], "noOtherCalls": ["step"]},
    ],
)
def test_a_correction_of_a_thousand_calls_opens_folded_and_unchanged(expert, make_run, checks):
    run = make_run(build_chat_record([("step", {"n": n}) for n in range(1000)]))
    saved = create_correction(expert, run, decisions="wrong", **checks)
    editor = Editor(expert, run)
    assert get_form_length(editor) < MAX_FORM_LENGTH
    assert editor.save()["id"] == saved["id"]


def test_a_folded_item_can_be_marked_and_is_shown_afterwards(browse, expert, make_run):
    output = {f"list{n}": [{"id": f"{n}-{rank}"} for rank in range(100)] for n in range(5)}
    run = make_run({"flow": {"id": "acme.match"}, "output": output})
    page = open_editor(browse, expert, run)
    assert page.locator("#editor .mark").count() == 301
    page.locator("[value='unfold-items:401-500']").click()
    page.locator("[name=item403][value=wrong]").click()
    page.locator("button[value=save]").click()
    page.wait_for_selector("#saved-as")
    assert [mark["key"] for mark in list_corrections(expert)[0]["items"]] == ["4-3"]
    assert page.locator("[name=item403][value=wrong]").is_checked()
