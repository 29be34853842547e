"""Marking turns on a run's page and on a conversation's page, through plain form posts."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from corrections.records.selectors.history import get_correction_history
from kindgi_console.pages.review import conversation_page
from kindgi_console.runs.selectors import history
from tests.expert_queue.queue_calls import QueueClient
from tests.records.test_editor_fields import Editor
from tests.support.conversation_runs import (
    FALSE_SENTENCE,
    TURNS,
    build_long_record,
    make_conversation_runs,
)
from tests.support.corrections import create_correction, list_corrections

API_TURNS = [
    {"turn": 1, "answer": "right", "decisions": "right", "why": "Polite"},
    {
        "turn": 2,
        "answer": "wrong",
        "quote": FALSE_SENTENCE,
        "shouldSay": "Final sale.\r\nSorry.",
        "mustSay": ["final sale"],
        "decisions": "wrong",
        "shouldCall": [{"tool": "lookup-order", "args": {"orderId": "A-1042"}}],
    },
    {
        "turn": 3,
        "decisions": "wrong",
        "shouldCall": [{"tool": "notify", "args": {}}, {"tool": "credit", "args": {"n": 1}}],
        "mustNotCall": ["cancel"],
        "mustNotCallWith": [{"tool": "refund", "args": {"amount": 55}}],
        "noOtherCalls": ["credit"],
    },
]


class ConversationEditor(Editor):
    def __init__(self, actor, runs):
        self.actor, self.path = actor, f"/conversations/{runs[0].conversation_id}"
        self.rows = [run.row for run in runs]
        self._load_response(actor.web.get(self.path))

    def press(self, action="check", changes=None, **marks):
        return super().press(action, changes, run=self.rows, **marks)

    def press_all_right(self):
        values = self.values | {"run": self.rows, "do": "save-right"}
        return self.actor.web.post(f"{self.path}/next", values)


def get_corrections_by_run(actor, runs):
    saved = {correction["runId"]: correction for correction in list_corrections(actor)}
    return [saved.get(str(run.id)) for run in runs]


def test_saving_keeps_every_turn_mark_from_the_api(expert, make_run):
    run = make_run(build_long_record())
    original = create_correction(expert, run, turns=API_TURNS)
    assert Editor(expert, run).save()["id"] == original["id"]
    assert Editor(expert, run).save(why="Changed")["turns"] == original["turns"]
    assert Editor(expert, run).save(why="Again")["turns"] == original["turns"]


def test_a_one_turn_run_keeps_a_turn_mark_from_the_api(expert, make_run):
    run = make_run(build_long_record(TURNS[1:2]))
    turns = [{"turn": 1, "answer": "wrong", "quote": FALSE_SENTENCE}]
    create_correction(expert, run, turns=turns)
    assert Editor(expert, run).save(why="Changed")["turns"] == turns


def test_a_mark_in_a_part_that_is_not_loaded_is_kept(expert, make_run):
    run = make_run(build_long_record([(f"Question {n}", [], "Text " * 400) for n in range(400)]))
    turns = [{"turn": 250, "answer": "wrong", "why": "Too long"}]
    create_correction(expert, run, turns=turns)
    editor = Editor(expert, run)
    assert "Question 249" not in editor.html
    assert editor.save(why="Changed")["turns"] == turns
    entries = f"/runs/{run.id}/content/{run.content_id}/editor?start=498&stop=500"
    assert 'value="t250-wrong"' in expert.web.get(entries).text


def test_the_guide_steps_work_with_the_buttons_in_a_turn(expert, make_run):
    editor = Editor(expert, make_run(build_long_record())).press("t3-flag:0")
    saved = editor.press("t2-wrong").save(decisions="wrong", why="Final sale")
    assert "decisions" not in saved
    assert saved["turns"] == [
        {"turn": 2, "answer": "wrong", "why": "Final sale"},
        {"turn": 3, "decisions": "wrong", "mustNotCall": ["refund"]},
    ]


def test_top_level_fields_mean_the_whole_run(expert, make_run):
    saved = Editor(expert, make_run(build_long_record())).save(c1="flag")
    assert (saved["mustNotCall"], "turns" in saved) == (["refund"], False)


def test_too_early_forbids_every_call_of_the_tool_until_it_is_cleared(expert, make_run):
    calls = [("refund", {"amount": 1}), ("refund", {"amount": 2})]
    editor = Editor(expert, make_run(build_long_record([TURNS[0], ("Go", calls, "Done")])))
    assert "call needs a Keep or a Flag too" in editor.press("t2-flag:0").html
    assert editor.press("t2-early:0").save()["turns"][0]["mustNotCall"] == ["refund"]
    assert not [name for name in editor.press("t2-early:1").values if name.startswith("t2-")]


@pytest.mark.parametrize(
    "action", ["t9-wrong", "t0-wrong", "t3-flag:7", "t3-flag:x", "r1-t1-wrong"]
)
def test_an_action_on_a_missing_turn_or_call_is_rejected(expert, make_run, action):
    run = make_run(build_long_record())
    response = expert.web.post(f"/runs/{run.id}/corrections", {"do": action})
    assert (response.status_code, "Reload the page" in response.text) == (400, True)


def test_a_conversation_is_saved_whole_or_not_at_all(expert, make_run):
    runs = make_conversation_runs(make_run)
    second, third = (f"r{run.row}-t0-" for run in runs[1:3])
    editor = ConversationEditor(expert, runs).press(f"{second}wrong").press(f"{third}wrong")
    editor.press("save", {f"{second}quote": FALSE_SENTENCE, f"{third}quote": "Not there"})
    assert (editor.status, list_corrections(expert)) == (400, [])
    assert f'id="{third}quote-note"' in editor.html
    editor.save({f"{third}quote": "Done"})
    quotes = [c and c["quote"] for c in get_corrections_by_run(expert, runs)]
    assert quotes == [None, FALSE_SENTENCE, "Done", None]


def test_a_conversation_keeps_the_top_level_fields_of_a_long_run(expert, make_run):
    [first] = make_conversation_runs(make_run, TURNS[:1])
    run = make_run(build_long_record(), conversationId=str(first.conversation_id))
    create_correction(expert, run, decisions="wrong", mustNotCall=["refund"], why="Final sale")
    saved = ConversationEditor(expert, [first, run]).press(f"r{run.row}-t3-flag:1").save()
    assert (saved["mustNotCall"], saved["why"]) == (["refund"], "Final sale")
    assert saved["turns"][0]["mustNotCall"] == ["notify"]


def test_the_shared_why_follows_a_turns_own_reason(expert, make_run):
    runs = make_conversation_runs(make_run)
    editor = ConversationEditor(expert, runs).press(f"r{runs[2].row}-t0-early:0")
    assert editor.save(why="Ask first")["why"].endswith("refund yet.\nAsk first")


def test_clearing_a_run_removes_its_correction_after_a_warning(expert, make_run):
    runs = make_conversation_runs(make_run)
    create_correction(expert, runs[1])
    editor = ConversationEditor(expert, runs).press(f"r{runs[1].row}-t0-clear")
    assert editor.press("save", acknowledged=None).status == 400
    assert (editor.press("save").status, list_corrections(expert)) == (200, [])


def test_a_stale_tab_neither_replaces_nor_removes_a_newer_correction(expert, make_run):
    runs = make_conversation_runs(make_run)
    editor = ConversationEditor(expert, runs)
    newer = [create_correction(expert, run)["id"] for run in runs[1:3]]
    assert editor.press(f"r{runs[2].row}-t0-flag:0").press("save").status == 400
    editor.save({f"r{runs[2].row}-replaces": newer[1]})
    second, third = get_corrections_by_run(expert, runs[1:3])
    assert (second["id"], third["mustNotCall"]) == (newer[0], ["refund"])


def test_all_right_spares_saved_wrong_marks_and_unseen_runs(expert, make_run):
    runs = make_conversation_runs(make_run)
    create_correction(expert, runs[1])
    editor = ConversationEditor(expert, runs)
    runs.append(make_run(conversationId=str(runs[0].conversation_id)))
    assert editor.press_all_right().status_code == 302
    answers = [c and c["answer"] for c in get_corrections_by_run(expert, runs)]
    assert answers == ["right", "wrong", "right", "right", None]


def test_all_right_is_rejected_with_an_unsaved_wrong_mark(expert, make_run):
    runs = make_conversation_runs(make_run)
    editor = ConversationEditor(expert, runs).press(f"r{runs[2].row}-t0-flag:0")
    assert (editor.press_all_right().status_code, list_corrections(expert)) == (400, [])


def test_the_review_loop_opens_a_conversation_blind_and_closes_it(
    project, expert, developer, make_run
):
    queue = QueueClient(project, expert)
    queue.create_rule(unit="conversation", quietMinutes=0, blind=True, reviews=2)
    runs = make_conversation_runs(make_run)
    create_correction(developer, runs[2], answer="wrong", why="A hidden reason")
    response = expert.web.post(f"/projects/{project.id}/review", follow=True)
    assert response.redirect_chain[0][0].startswith(f"/conversations/{runs[0].conversation_id}")
    assert "A hidden reason" not in response.text
    assert "A hidden reason" not in Editor(expert, runs[2]).html
    ConversationEditor(expert, runs).press_all_right()
    assert queue.list_items()["total"] == 0


def test_a_long_conversation_is_paged_at_a_constant_query_count(expert, make_run, monkeypatch):
    def count_queries(runs):
        ConversationEditor(expert, runs)
        with CaptureQueriesContext(connection) as queries:
            ConversationEditor(expert, runs)
        return len(queries)

    turns = [(f"Question {n}.", TURNS[2][1], "Done") for n in range(12)]
    runs = make_conversation_runs(make_run, turns)
    assert count_queries(runs) == count_queries(make_conversation_runs(make_run, turns[:2]))
    monkeypatch.setattr(conversation_page, "MAX_PAGE_RUNS", 10)
    editor = ConversationEditor(expert, runs)
    assert ("Question 10." in editor.html, "start=10" in editor.html) == (False, True)
    last_page = expert.web.get(f"{editor.path}?start=10").text
    assert f'name="r{runs[10].row}-firstTurn" value="11"' in last_page


def test_the_counts_name_their_authors(expert, developer, make_run):
    run = make_run()
    create_correction(developer, run)
    create_correction(expert, run, answer="right")
    assert "Yes from you. No from Developer." in Editor(expert, run).html


@pytest.mark.parametrize("max_earlier_runs", [2, 200])
def test_all_right_gives_each_correction_its_own_runs_history(
    expert, make_run, monkeypatch, max_earlier_runs
):
    monkeypatch.setattr(history, "MAX_EARLIER_RUNS", max_earlier_runs)
    runs = make_conversation_runs(make_run, TURNS * 2)
    assert ConversationEditor(expert, runs).press_all_right().status_code == 302
    histories = [get_correction_history(run.corrections.get()) for run in runs]
    assert histories == [history.get_history(run, run.content) for run in runs]
    turn_counts = [sum(m["role"] == "user" for m in messages) for messages in histories]
    assert turn_counts == [min(index, max_earlier_runs) for index in range(8)]
