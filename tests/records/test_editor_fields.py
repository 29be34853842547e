"""The form's HTML, read back the way a browser would post it."""

from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corrections.records.models import Correction
from kindgi_console.core import jsonvalue
from tests.support.corrections import create_correction, list_corrections
from tests.support.runs import build_chat_record, build_tool_definition
from tests.support.values import json_values, texts


class Controls(HTMLParser):
    """The values of the editor's successful controls."""

    def __init__(self, html):
        super().__init__()
        self.values, self.open = {}, None
        editor = html[html.index('<form id="editor"') :]
        # The inputs of a turn are in the conversation, outside the <form> element.
        turns = html.partition('class="reading')[2].partition('id="listed"')[0]
        self.feed(
            (turns + ">" + editor[: editor.index("</form>")])
            .replace("\r\n", "\n")
            .replace("\r", "\n")
        )

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        if tag == "input" and (
            given.get("type") not in ("radio", "checkbox") or "checked" in given
        ):
            value = given.get("value", "on" if given.get("type") == "checkbox" else "")
            self.values[given["name"]] = value.replace("\n", "")
        elif tag in ("select", "textarea"):
            self.open = tag, given["name"]
        elif (
            tag == "option"
            and self.open
            and ("selected" in given or self.open[1] not in self.values)
        ):
            self.values[self.open[1]] = given["value"]

    def handle_data(self, data):
        if self.open and self.open[0] == "textarea":
            self.values[self.open[1]] = data.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self.open = None


class Editor:
    def __init__(self, actor, run):
        self.actor, self.path = actor, f"/runs/{run.id}/corrections"
        self._load_response(actor.web.get(self.path))

    def _load_response(self, response):
        self.status, self.html = response.status_code, response.content.decode()
        self.values = Controls(self.html).values
        return self

    def press(self, action="check", changes=None, **marks):
        values = {k: v for k, v in (self.values | (changes or {}) | marks).items() if v is not None}
        return self._load_response(
            self.actor.web.post(self.path, values | {"do": action}, follow=True)
        )

    def save(self, changes=None, **marks):
        self.press("save", changes, **marks)
        assert self.status == 200
        return list_corrections(self.actor)[0]


@settings(max_examples=25)
@given(args=st.dictionaries(texts, json_values, max_size=4))
def test_any_arguments_survive_the_form_and_a_second_visit(expert, make_run, args):
    run = make_run(build_chat_record([("act", args), ("other", {})]))
    saved = Editor(expert, run).press(c0="keep", c1="flag").save()
    assert jsonvalue.dumps(saved["shouldCall"]) == jsonvalue.dumps([{"tool": "act", "args": args}])
    assert Editor(expert, run).save()["id"] == saved["id"]


REFUNDS = [("refund", {"amount": 5}), ("refund", {"amount": 7}), ("lookup", {"id": "A"})]
FIVE, SEVEN = ({"tool": tool, "args": args} for tool, args in REFUNDS[:2])


@pytest.mark.parametrize(
    ("marks", "said"),
    [
        ({"c0": "flag", "c1": "flag"}, {"mustNotCall": ["refund"]}),
        ({"c0": "keep", "c1": "flag"}, {"shouldCall": [FIVE], "noOtherCalls": ["refund"]}),
        ({"c1": "keep", "c2": "flag"}, {"shouldCall": [SEVEN], "mustNotCall": ["lookup"]}),
    ],
)
def test_marks_become_checks(expert, make_run, marks, said):
    saved = Editor(expert, make_run(build_chat_record(REFUNDS))).save(**marks)
    checks = ("shouldCall", "mustNotCall", "noOtherCalls", "mustNotCallWith")
    assert {name: saved[name] for name in checks if name in saved} == said
    assert (saved["decisions"], "answer" in saved) == ("wrong", False)


def test_an_edit_beside_another_entry_rules_out_other_calls(expert, make_run):
    editor = Editor(expert, make_run(build_chat_record(REFUNDS))).press(c0="keep")
    assert "noOtherCalls" not in editor.save({"c0.0.text": "6"})
    assert editor.save(c1="keep")["noOtherCalls"] == ["refund"]


def test_flagging_one_of_a_tools_calls_asks_about_the_rest(expert, make_run):
    editor = Editor(expert, make_run(build_chat_record(REFUNDS))).press(
        "save", c0="flag", why="Twice"
    )
    assert (editor.status, editor.values["why"], list_corrections(expert)) == (400, "Twice", [])
    assert editor.press("keep-rest:refund").save()["shouldCall"] == [SEVEN]


def test_it_warns_when_the_recorded_run_would_pass(expert, make_run):
    editor = Editor(expert, make_run()).press(c1="keep", decisions="wrong")
    assert "Must call refund with orderId A-1042, amount 25." in editor.html
    assert "already passes" in editor.html
    assert "already passes" not in editor.press(changes={"c1.1.text": "20"}).html


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ({}, "Mark at least one"),
        ({"c0": "keep"}, "Were the decisions wrong or right?"),
        ({"c0": "flag", "decisions": "right"}, "Undo that"),
        ({"decisions": "wrong"}, "Flag a call"),
        ({"answer": "wrong"}, "Say what it should have said"),
        ({"answer": "right", "why": "x" * 4001}, "at most 4,000"),
    ],
)
def test_a_rejected_form_says_why_and_keeps_what_was_typed(expert, make_run, marks, message):
    editor = Editor(expert, make_run()).press("save", **marks)
    assert (editor.status, list_corrections(expert)) == (400, [])
    assert message in editor.html
    assert marks.items() <= editor.values.items()


def test_an_added_call_takes_its_fields_and_types_from_the_schema(expert, make_run):
    line = {"type": "object", "properties": {"sku": {"type": "string"}, "n": {"$ref": "#/$defs/N"}}}
    credit = build_tool_definition(
        "credit", zip="string", note="string", lines={"type": "array", "items": line}
    )
    credit["function"]["parameters"]["$defs"] = {
        "N": {"anyOf": [{"type": "null"}, {"type": "integer"}]}
    }
    editor = Editor(expert, make_run(tools=[credit])).press("add-call:credit").press("add:a1.2")
    typed = {
        "a1.0.ticked": "on",
        "a1.0.text": "01234",
        "a1.2.1.0.text": "K",
        "a1.2.1.1.text": "two",
    }
    assert "Enter a number" in editor.press("drop:a1.2.0", typed).press("save").html
    args = editor.save({"a1.2.0.1.text": "2"})["shouldCall"][0]["args"]
    assert args == {"zip": "01234", "lines": [{"sku": "K", "n": 2}]}


def test_a_box_left_empty_is_not_saved_as_empty_text(expert, make_run):
    run = make_run(build_chat_record([("book", {"legs": [{"flight": "H1", "date": "May 2"}]})]))
    editor = Editor(expert, run).press(c0="keep").press("add:c0.0")
    editor.press("save", {"c0.0.1.0.text": "H2"})
    assert (editor.status, list_corrections(expert)) == (400, [])
    assert "legs 2 date. Fill this in" in editor.html
    legs = editor.save({"c0.0.1.1.text": "May 9"})["shouldCall"][0]["args"]["legs"]
    assert legs[1] == {"flight": "H2", "date": "May 9"}


def test_empty_text_that_was_saved_or_that_replaces_a_value_is_a_value(expert, make_run):
    run = make_run()
    calls = [{"tool": "credit", "args": {"note": ""}}]
    saved = create_correction(expert, run, decisions="wrong", shouldCall=calls)
    assert Editor(expert, run).save()["id"] == saved["id"]
    edited = Editor(expert, run).press(c1="keep").save({"c1.0.text": ""})
    assert edited["shouldCall"][0]["args"]["orderId"] == ""


@pytest.mark.parametrize("kind", ["null", "list", "group"])
def test_trying_another_type_and_going_back_keeps_the_text(expert, make_run, kind):
    editor = Editor(expert, make_run()).press(c1="keep")
    editor.press(changes={"c1.0.text": "B-7", "c1.0.kind": kind})
    editor.press(changes={"c1.0.kind": "text"})
    assert editor.values["c1.0.text"] == "B-7"
    assert "was A-1042" in editor.html


def test_removing_a_row_from_an_unticked_list_ticks_it(expert, make_run):
    editor = Editor(expert, make_run(build_chat_record([("book", {"seats": ["1A", "1B"]})])))
    editor.press(c0="keep").press("drop:c0.0.0", {"c0.0.ticked": None})
    assert editor.save()["shouldCall"][0]["args"] == {"seats": ["1B"]}


@pytest.mark.parametrize("raw", ["cancel it", '{"a":1}{"b":2}', '{"a": "cut', ""])
def test_a_call_with_unreadable_arguments_can_be_flagged(expert, make_run, raw):
    editor = Editor(expert, make_run(build_chat_record([("cancel", raw)])))
    assert "Unreadable arguments" in editor.html
    assert editor.save(c0="flag")["mustNotCall"] == ["cancel"]


def test_a_correction_from_the_api_opens_filled_in_and_saves_unchanged(expert, make_run):
    run = make_run(build_chat_record(REFUNDS, output={"hits": [{"id": "x"}, {"id": "y"}]}))
    saved = create_correction(
        expert,
        run,
        decisions="wrong",
        shouldCall=[{"tool": "credit", "args": {"n": 1}}, SEVEN],
        mustNotCall=["never-called", "lookup"],
        noOtherCalls=["credit", "refund"],
        why="Two\r\nlines",
        items=[
            {"key": "mine", "pointer": "/output/hits/1", "verdict": "wrong"},
            {"key": "loose", "verdict": "right"},
        ],
    )
    editor = Editor(expert, run)
    marks = [editor.values.get(name) for name in ("c0", "c1", "c2", "item0", "item1", "item2")]
    assert marks == ["flag", "keep", "flag", None, "wrong", "right"]
    assert editor.save()["id"] == saved["id"]


def test_the_form_corrects_the_content_that_it_showed(expert, make_run):
    editor = Editor(expert, make_run(id="same"))
    make_run(
        build_chat_record([("other", {})], agent={"id": "acme.refunds", "version": "2"}), id="same"
    )
    saved = editor.save(c1="flag")
    assert (saved["mustNotCall"], saved["subject"]["version"]) == (["refund"], "1.0.0")
    assert "This run changed after your correction" in editor.html


def test_a_fix_in_progress_restarts_only_after_a_warning(expert, developer, make_run):
    run = make_run()
    stale = Editor(expert, run)
    saved = Editor(expert, run).save(answer="wrong", why="First")
    developer.patch(
        f"/v1/corrections/{saved['id']}", {"status": "being-fixed", "link": "https://a.example"}
    )
    retried = Editor(expert, run)
    retried.values = stale.values
    assert retried.save(answer="wrong", why="First")["status"] == "being-fixed"
    assert "starts it again" in stale.press("save", answer="wrong", why="Second").html
    assert Correction.objects.count() == 1
    assert stale.save(replaces=saved["id"])["status"] == "open"


def test_a_form_left_open_in_another_tab_asks_before_it_replaces(expert, make_run):
    run = make_run()
    stale = Editor(expert, run)
    careful = Editor(expert, run).save(c1="flag", why="Final sale")
    assert "after this form was opened" in stale.press("save", answer="right").html
    assert list_corrections(expert)[0]["id"] == careful["id"]
    assert stale.press("save").status == 400
    assert stale.save(replaces=careful["id"])["answer"] == "right"


def test_the_group_is_remembered_per_person(admin, expert, developer, make_run):
    group = admin.post(
        "/v1/corrector-groups", {"name": "desk", "weight": 2, "scope": {"kind": "tenant"}}
    ).json()["id"]
    Editor(expert, make_run()).save(answer="right", correctorGroupId=group)
    assert Editor(expert, make_run()).values["correctorGroupId"] == group
    assert Editor(developer, make_run()).values["correctorGroupId"] == ""
