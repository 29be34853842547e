import csv
import io
import json
import random
import re

import pytest

from corrections.records.models import Correction
from corrections.records.sentences import describe_content, prefix_turn
from tests.support.actors import assert_ok
from tests.support.corrections import (
    create_correction,
    get_correction,
    post_correction,
)
from tests.support.runs import build_chat_record
from tests.support.turns import WRONG_CLAIM, WRONG_REFUND, build_turns_record

RIGHT_ANSWER = {"turn": 1, "answer": "right"}


@pytest.fixture
def run(make_run):
    return make_run(build_turns_record())


def load_correction(saved):
    return Correction.objects.get(id=saved["id"])


def test_turn_marks_may_be_the_only_part_and_are_stored_in_order(expert, run):
    saved = create_correction(expert, run, turns=[WRONG_CLAIM, RIGHT_ANSWER])
    assert get_correction(expert, saved)["turns"] == [RIGHT_ANSWER, WRONG_CLAIM]
    assert "answer" not in saved
    correction = load_correction(saved)
    assert [mark.turn for mark in correction.marks] == [1, 3]
    assert correction.contrasts == [
        ["In turn 3, said “item is fully refundable”", "Leave that out"]
    ]


@pytest.mark.parametrize(
    ("mark", "state"),
    [
        (WRONG_REFUND, ("with-owner", "owner")),
        (WRONG_CLAIM, ("open", "improve")),
        (RIGHT_ANSWER, ("fixed", "")),
    ],
)
def test_a_turn_mark_decides_the_sorting(expert, run, mark, state):
    correction = load_correction(create_correction(expert, run, answer="right", turns=[mark]))
    assert correction.state == state
    assert correction.is_marked_right == (mark is RIGHT_ANSWER)


@pytest.mark.parametrize(
    ("mark", "field"),
    [
        (WRONG_CLAIM | {"turn": 5}, "turns.1.turn"),
        (WRONG_CLAIM | {"turn": 0}, "turns.1.turn"),
        (WRONG_CLAIM | {"turn": "3"}, "turns.1.turn"),
        (RIGHT_ANSWER, "turns.1.turn"),
        (WRONG_CLAIM | {"turn": 2}, "turns.1.quote"),
        (WRONG_CLAIM | {"quote": "Yes please"}, "turns.1.quote"),
        (WRONG_CLAIM | {"answer": "right"}, "turns.1.quote"),
        (WRONG_CLAIM | {"why": None}, "turns.1.why"),
        (WRONG_CLAIM | {"items": []}, "turns.1.items"),
        (WRONG_REFUND | {"shouldCall": [{}]}, "turns.1.shouldCall.0.tool"),
        ({"turn": 3}, "turns.1"),
        ("3", "turns.1"),
    ],
)
def test_an_invalid_turn_mark_is_rejected_by_field(expert, run, mark, field):
    response = post_correction(expert, run, turns=[RIGHT_ANSWER, mark])
    assert assert_ok(response, 400)["error"]["message"].startswith(f"{field}: ")
    assert not Correction.objects.exists()


def test_at_most_20_turns_are_marked(expert, make_run):
    run = make_run(build_turns_record([([], "Hi", "Hello")] * 21))
    marks = [RIGHT_ANSWER | {"turn": turn} for turn in range(1, 22)]
    assert "at most 20 turns" in post_correction(expert, run, turns=marks).text
    assert create_correction(expert, run, turns=marks[:20])["turns"] == marks[:20]


def test_a_flow_has_no_turns_but_its_output_can_be_quoted(expert, make_run):
    output = {"letter": 'Dear Ann,\nyou said "no".'}
    run = make_run({"flow": {"id": "letters", "version": "1"}, "input": "Ann", "output": output})
    assert "turns.0.turn: A flow" in post_correction(expert, run, turns=[RIGHT_ANSWER]).text
    assert create_correction(expert, run, answer="wrong", quote='Ann, you said "no"')["quote"]
    assert post_correction(expert, run, answer="wrong", quote="Bob").status_code == 400


@pytest.mark.parametrize(
    ("change", "is_same_case"),
    [
        ({"why": "Final sale."}, True),
        ({"quote": "Item is FULLY refundable"}, True),
        ({"quote": "I refunded $55"}, False),
        ({"turn": 4, "quote": "welcome"}, False),
    ],
)
def test_a_replacement_is_the_same_case_if_its_turn_checks_are(expert, run, change, is_same_case):
    earlier = load_correction(create_correction(expert, run, turns=[WRONG_CLAIM]))
    later = load_correction(create_correction(expert, run, turns=[WRONG_CLAIM | change]))
    assert (earlier.case_key == later.case_key) == is_same_case


def test_a_call_has_its_number_in_the_whole_run(expert, make_run):
    calls = [("refund", {"amount": 1}), ("refund", {"amount": 2})]
    run = make_run(build_turns_record([(calls, "Hi", "Done")] * 3))
    correction = load_correction(create_correction(expert, run, turns=[WRONG_REFUND]))
    assert correction.contrasts[0][0] == "In turn 3, called refund (call 5) with amount 1"


def test_to_fix_shows_and_finds_turn_marks(expert, project, run):
    mark = WRONG_CLAIM | WRONG_REFUND | {"why": "Clearance stock."}
    create_correction(expert, run, turns=[mark])
    for query, is_found in (("clearance", True), ("refundable", True), ("welcome", False)):
        page = expert.web.get(f"/projects/{project.id}/corrections", {"tab": "to-fix", "q": query})
        assert ("Turn 3: Clearance stock." in page.text) == is_found
        assert ("In turn 3, called refund" in page.text) == is_found


def test_the_page_highlights_the_quote_in_its_message(expert, run):
    mark = WRONG_CLAIM | WRONG_REFUND | {"why": "<b>Final</b> sale."}
    saved = create_correction(expert, run, why="Two faults.", turns=[mark])
    page = expert.web.get(f"/corrections/{saved['id']}").text
    assert "Done. This <mark>item is fully refundable</mark>, so:" in page
    assert '<a href="#turn-3">Turn 3</a>' in page
    assert 'id="turn-3"' in page
    for text in ("Two faults.", "&lt;b&gt;Final&lt;/b&gt; sale.", "Must not call refund."):
        assert text in page


def test_every_export_format_has_the_turn_marks(expert, project, run):
    marks = [RIGHT_ANSWER, WRONG_CLAIM | WRONG_REFUND | {"why": "Final sale."}]
    create_correction(expert, run, turns=marks)

    def export_text(name):
        response = expert.get("/v1/corrections/export", agentId="acme.refunds", format=name)
        return response.getvalue().decode()

    assert json.loads(export_text("jsonl"))["turns"] == marks
    [row] = csv.DictReader(io.StringIO(export_text("csv")))
    assert (row["decisions"], row["answer"]) == ("wrong", "wrong")
    assert row["why"] == (
        "Turn 1: answer right. Turn 3: answer wrong, decisions wrong. Must not say “item is fully"
        " refundable”. Must not call refund. Why: Final sale."
    )
    sheet = expert.web.get(f"/projects/{project.id}/corrections/export").getvalue()
    [row] = csv.DictReader(io.StringIO(sheet.decode()))
    assert json.loads(row["turns"]) == marks
    assert "In turn 3, must not call refund." in row["checks"]


def test_a_privacy_erase_keeps_only_the_verdicts_of_a_turn(admin, expert, run):
    mark = WRONG_CLAIM | WRONG_REFUND | {"why": "Final sale.", "shouldSay": "No."}
    saved = create_correction(expert, run, turns=[mark])
    assert_ok(admin.post(f"/v1/runs/{run.id}/erase"))
    assert get_correction(expert, saved)["turns"] == [
        {"turn": 3, "decisions": "wrong", "mustNotCall": ["(erased)"], "answer": "wrong"}
    ]
    assert "Turn 3" in expert.web.get(f"/corrections/{saved['id']}").text


def test_the_cli_merges_flags_into_one_turn(cli, run):
    add = f"corrections add --run={run.id}"
    cli(f"{add} --turn=3 --answer=wrong --quote='item is fully refundable'")
    cli(f"{add} --answer=right")
    cli(f"{add} --turn=1 --answer=right")
    saved = cli(f"{add} --turn=3 --decisions=wrong --must-not-call=refund")
    assert saved["answer"] == "right"
    assert saved["turns"] == [RIGHT_ANSWER, WRONG_CLAIM | WRONG_REFUND]
    saved = cli(f"{add} --turn=3 --answer=right")
    assert saved["turns"][1] == WRONG_REFUND | {"answer": "right"}


def test_the_cli_uses_the_top_level_fields_for_a_one_turn_run(cli, make_run):
    saved = cli(f"corrections add --run={make_run().id} --turn=1 --answer=wrong --quote=refunded")
    assert saved["quote"] == "refunded"
    assert "turns" not in saved


def build_random_turn(rng):
    calls = [(rng.choice("abc"), {"n": rng.randrange(3)}) for _ in range(rng.randrange(4))]
    return calls, "Next?", f"It is **{rng.choice(['red', 'blue'])}** now."


def build_random_fields(rng):
    def build_calls():
        return [{"tool": rng.choice("abc"), "args": {"n": rng.randrange(3)}}]

    faults = {
        "decisions": {
            "shouldCall": build_calls(),
            "mustNotCall": [rng.choice("abc")],
            "mustNotCallWith": build_calls(),
        },
        "answer": {
            "quote": "is red now",
            "shouldSay": "Green.",
            "mustSay": ["green"],
            "why": "No.",
        },
    }
    fields = {}
    for part, candidates in faults.items():
        if verdict := rng.choice(["wrong", "wrong", "right", ""]):
            fields[part] = verdict
        rate = 0.5 if verdict == "wrong" else 0.03
        fields |= {name: value for name, value in candidates.items() if rng.random() < rate}
    return fields


@pytest.mark.parametrize("seed", range(4))
def test_a_turn_mark_behaves_as_the_top_level_fields_on_that_turn_alone(expert, make_run, seed):
    def remove_call_numbers(text):
        return re.sub(r"\(call \d+\)", "(call)", text)

    rng = random.Random(seed)
    turns = [build_random_turn(rng) for _ in range(4)]
    whole_run = make_run(build_turns_record(turns))
    single_runs = [make_run(build_chat_record(*turn)) for turn in turns]
    statuses = set()
    for _ in range(25):
        turn, fields = rng.randint(1, len(turns)), build_random_fields(rng)
        expected = post_correction(expert, single_runs[turn - 1], **fields)
        actual = post_correction(expert, whole_run, turns=[{"turn": turn, **fields}])
        statuses.add(actual.status_code)
        assert actual.status_code == expected.status_code, fields
        if actual.status_code == 400:
            field, turn_field = (
                response.json()["error"]["message"].partition(":")[0]
                for response in (expected, actual)
            )
            assert turn_field == f"turns.0.{field}".removesuffix(".body")
            continue
        alone, marked = load_correction(expected.json()), load_correction(actual.json())
        assert marked.turns == [{"turn": turn, **fields}]
        for name in ("state", "is_marked_right", "tools_involved", "contrast_count"):
            assert getattr(marked, name) == getattr(alone, name), (name, fields)
        assert describe_content(marked.marks[0]) == describe_content(alone)
        assert [remove_call_numbers("".join(pair)) for pair in marked.contrasts or ()] == [
            remove_call_numbers(prefix_turn(turn, "".join(pair))) for pair in alone.contrasts or ()
        ]
    assert statuses == {201, 400}


def test_the_page_shows_the_history_that_the_author_saw(expert, make_run):
    def store_earlier_run(answer):
        record = build_chat_record([], "Hi", answer)
        make_run(record, id="first", conversationId="chat", createdAt="2026-01-01T00:00:00Z")

    store_earlier_run("The original greeting")
    run = make_run(build_turns_record(), conversationId="chat")
    saved = create_correction(expert, run, turns=[WRONG_CLAIM])
    store_earlier_run("A later greeting")
    page = expert.web.get(f"/corrections/{saved['id']}").text
    assert "The original greeting" in page
    assert "A later greeting" not in page
    assert "of this run, and 4 of the conversation" in page
