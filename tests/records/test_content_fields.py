"""Every field of `CorrectionContent` is handled by the code that can't be derived from it."""

import csv
import io
import re
from typing import get_type_hints

import pytest

from corrections.records import sentences
from corrections.records.content import CONTENT_FIELDS, RUN_FIELDS, TurnContent, collect_fields
from corrections.records.content_fields import NoteField
from corrections.records.models import Correction
from corrections.records.replacement import has_same_checks, is_unchanged
from corrections.records.transitions import get_initial_state
from corrections.test_set.entries import CaseEntry
from corrections.test_set.grading import CaseGrader
from corrections.test_set.serializers import serialize_case
from kindgi_console.cli.corrections_add import add
from kindgi_console.core.exceptions import ApplicationError
from kindgi_console.core.schemas import parse_input
from kindgi_console.shapes import corrections as shapes
from kindgi_console.shapes import test_set as test_set_shapes
from tests.privacy.markers import build_correction
from tests.records.test_editor_fields import Controls, Editor
from tests.support.corrections import create_correction, get_correction
from tests.support.runs import build_chat_record
from tests.support.turns import build_turns_record

SAMPLE = {
    "decisions": "wrong",
    "shouldCall": [{"tool": "offer-credit", "args": {"amount": 5}}],
    "mustNotCall": ["refund"],
    "mustNotCallWith": [{"tool": "lookup", "args": {"id": "B"}}],
    "noOtherCalls": ["offer-credit"],
    "answer": "wrong",
    "shouldSay": "Here is your credit.",
    "mustSay": ["credit"],
    "quote": "Refunded",
    "why": "Final sale.",
    "items": [{"key": "a", "verdict": "wrong"}],
    "turns": [{"turn": 1, "answer": "wrong", "why": "Too curt."}],
}
each_field = pytest.mark.parametrize("field", CONTENT_FIELDS, ids=lambda field: field.name)


@pytest.fixture
def run(make_run):
    turns = [([], "Hi", "What?"), ([("refund", {"amount": 5})], "Refund it", "Refunded.")]
    return make_run(build_turns_record(turns))


@pytest.fixture
def saved(expert, run):
    return create_correction(expert, run, **SAMPLE)


def load_correction(saved, without=None):
    correction = Correction.objects.get(id=saved["id"])
    if without:
        setattr(correction, without.name, without.empty_value)
    return correction


def get_content(serialized):
    return {field.alias: serialized.get(field.alias) for field in CONTENT_FIELDS}


def test_the_samples_of_this_module_and_of_the_privacy_tests_have_every_field():
    assert set(SAMPLE) == set(build_correction()) == {field.alias for field in CONTENT_FIELDS}


def test_a_field_without_an_annotation_is_rejected():
    class Extended(TurnContent):
        tone: str = ""

    with pytest.raises(TypeError, match=r"Extended\.tone needs a ContentField"):
        collect_fields(Extended)


@each_field
def test_the_model_has_a_column_that_defaults_to_the_empty_value(field):
    assert Correction._meta.get_field(field.name).get_default() == field.empty_value


@each_field
def test_the_shapes_and_the_client_declare_the_field(field):
    assert field.alias in get_type_hints(shapes.Correction)
    assert field.name in get_type_hints(shapes.ContentArguments)
    if field.name != field.part:
        shape = get_type_hints(test_set_shapes.Expected)[field.part]
        assert field.alias in get_type_hints(shape)


def test_the_cli_sends_every_field_and_keeps_it_on_a_later_call(cli, run):
    flags = {param.name for param in add.params}
    assert {field.name for field in CONTENT_FIELDS} - flags == {"items", "turns"}
    cli(f"corrections add --run={run.id} --turn=1 --answer=wrong --why='Too curt.'")
    saved = cli(
        f"corrections add --run={run.id} --decisions=wrong --must-not-call=refund"
        """ --should-call='offer-credit:{"amount":5}' --no-other-calls=offer-credit"""
        """ --must-not-call-with='lookup:{"id":"B"}' --answer=wrong --must-say=credit"""
        " --should-say='Here is your credit.' --why='Final sale.' --item=a --no --quote=Refunded"
    )
    assert get_content(saved) == SAMPLE
    assert get_content(cli(f"corrections add --run={run.id} --answer=wrong")) == SAMPLE


def test_the_api_and_the_case_return_every_field(expert, saved):
    assert get_content(get_correction(expert, saved)) == SAMPLE
    expected = serialize_case(load_correction(saved))["expect"]
    for field in CONTENT_FIELDS:
        value = expected[field.part]
        if field.part not in ("items", "turns"):
            value = value["verdict" if field.name == field.part else field.alias]
        assert value == SAMPLE[field.alias]


def test_the_editor_loads_and_saves_every_field(expert, run, saved):
    editor = Editor(expert, run)
    # A turn's controls are in the conversation, outside the <form> element that owns them.
    pattern = r'<input [^>]*form="editor"[^>]*>|<textarea [^>]*form="editor".*?</textarea>'
    turn_controls = "".join(re.findall(pattern, editor.html, re.DOTALL))
    turn_values = Controls(f'<form id="editor">{turn_controls}</form>').values
    resaved = editor.save(turn_values, why="Changed.")
    assert resaved["id"] != saved["id"]
    assert get_content(resaved) == SAMPLE | {"why": "Changed."}


def test_the_console_export_has_a_cell_for_every_field(expert, project, saved):
    sheet = expert.web.get(f"/projects/{project.id}/corrections/export").getvalue()
    [row] = csv.DictReader(io.StringIO(sheet.decode()))
    assert all(row["wrongItems" if f.name == "items" else f.alias] for f in CONTENT_FIELDS)


def test_every_field_is_a_change_and_all_but_notes_are_checks(saved):
    earlier = load_correction(saved)
    for field in CONTENT_FIELDS:
        changed = load_correction(saved, without=field)
        assert not is_unchanged(earlier, changed), field.name
        assert has_same_checks(earlier, changed) == isinstance(field, NoteField), field.name


def test_the_sentences_describe_every_expectation(saved):
    def describe_correction(correction):
        return sentences.describe_content(correction), sentences.describe_expected_answer(
            correction
        )

    expected = describe_correction(load_correction(saved))
    for field in RUN_FIELDS:
        if field.name != field.part and not isinstance(field, NoteField):
            assert describe_correction(load_correction(saved, without=field)) != expected, (
                field.name
            )


def test_the_grader_reads_every_check(saved, make_run):
    """Each check changes the grade of a result that violates them all."""
    calls = [("offer-credit", {"amount": 5})] * 2 + [("refund", {}), ("lookup", {"id": "B"})]
    results = [
        make_run(build_chat_record(calls, answer=answer)).content.transcript
        for answer in ("No.", "Here is your credit.", "Refunded.")
    ]

    def grade_results(without=None, **overrides):
        correction = load_correction(saved, without)
        for name, value in overrides.items():
            setattr(correction, name, value)
        return [CaseGrader(CaseEntry(correction)).grade(result).parts for result in results]

    for field in RUN_FIELDS:
        if not isinstance(field, NoteField):
            # Phrases decide the grade before `should_say` is read.
            overrides = {"must_say": None} if field.name == "should_say" else {}
            assert grade_results(field, **overrides) != grade_results(**overrides), field.name


def test_turn_content_is_validated_described_and_sorted_on_its_own(saved):
    content, correction = parse_input(TurnContent, SAMPLE), load_correction(saved)
    assert "items" not in TurnContent.model_fields
    assert sentences.describe_content(content) == sentences.describe_content(correction)
    assert get_initial_state(content, unsorted=False) == correction.state
    with pytest.raises(ApplicationError, match="only with a wrong answer"):
        parse_input(TurnContent, {"answer": "right", "mustSay": ["credit"]})
    with pytest.raises(ApplicationError, match="the answer or the decisions"):
        parse_input(TurnContent, {"why": "Final sale."})
