"""A run's page shows the turns of its conversation that precede and follow it."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from kindgi_console.runs import conversation_context
from kindgi_console.runs.selectors import history
from kindgi_console.workflows.erasure import erase_content
from tests.conversation.chats import build_record, build_turn, store_conversation
from tests.conversation.test_large_runs import expand_page, find_markers, get_markers, join_padded
from tests.support.actors import assert_ok
from tests.support.browser import assert_accessible


def find_questions(html):
    return [
        int(number) for number in re.findall(r'class="said"[^>]*>(?:<[^>]*>)*question-(\d+)', html)
    ]


def find_turn_labels(html):
    return [int(number) for number in re.findall(r"Turn </span>(\d+)", html)]


def build_turns(count):
    return [build_turn(number) for number in range(1, count + 1)]


def test_three_turns_are_shown_on_each_side_and_older_ones_load(expert, make_run):
    runs = store_conversation(make_run, build_turns(10))
    html = expert.web.get(f"/runs/{runs[5].id}").text
    assert find_questions(html) == find_turn_labels(html) == [3, 4, 5, 6, 7, 8, 9]
    assert "2 earlier turns" in html and "More turns follow" in html
    assert f'href="/runs/{runs[6].id}"' in html
    html = expand_page(expert.web, f"/runs/{runs[5].id}")
    assert find_questions(html) == find_turn_labels(html) == list(range(1, 10))
    assert html.count("data-turn=") == html.count('id="answer"') == 1


def test_a_run_whose_id_names_the_conversation_shows_later_turns(expert, make_run):
    first = make_run(build_record(build_turn(1)))
    make_run(build_record(build_turn(2), conversationId=str(first.id)))
    html = expert.web.get(f"/runs/{first.id}").text
    assert find_questions(html) == find_turn_labels(html) == [1, 2]


def test_turns_that_a_later_run_repeats_are_shown_once(expert, make_run):
    runs = [make_run(build_record(*build_turns(n), conversationId="chat")) for n in (2, 3, 4)]
    html = expert.web.get(f"/runs/{runs[0].id}").text
    assert find_questions(html) == find_turn_labels(html) == [1, 2, 3, 4]


def test_a_truncated_history_keeps_the_conversations_numbers(expert, make_run, monkeypatch):
    for module in (history, conversation_context):
        monkeypatch.setattr(module, "MAX_EARLIER_RUNS", 4)
    url = f"/runs/{store_conversation(make_run, build_turns(8))[6].id}"
    html = expand_page(expert.web, url)
    assert find_questions(html) == find_turn_labels(html) == [3, 4, 5, 6, 7, 8]
    assert "leaves out 2 earlier turns" in html


def test_another_projects_turns_are_not_shown(expert, make_run, other_project):
    run = make_run(build_record(build_turn(1), conversationId="chat"))
    record = build_record(build_turn(2), conversationId=str(run.conversation_id))
    make_run(record, project=other_project)
    assert find_questions(expert.web.get(f"/runs/{run.id}").text) == [1]


@pytest.mark.parametrize(("for_privacy", "word"), [(True, "were erased"), (False, "has expired")])
def test_missing_turns_are_reported(expert, make_run, project, for_privacy, word):
    runs = store_conversation(make_run, build_turns(3))
    if for_privacy:
        project.runs.exclude(id=runs[1].id).update(erased_for_privacy=True)
    erase_content(project.id, [runs[0].id, runs[2].id], for_privacy=for_privacy)
    html = expert.web.get(f"/runs/{runs[1].id}").text
    assert (find_questions(html), html.count(word)) == ([2], 2)


def test_a_corrections_page_loads_the_history_that_its_author_saw(expert, make_run):
    runs = store_conversation(make_run, build_turns(5))
    body = {"runId": str(runs[4].id), "answer": "right"}
    correction = assert_ok(expert.post("/v1/corrections", body), 201)
    make_run(build_record(build_turn(0), conversationId="chat", createdAt="2020-01-01T00:00:00Z"))
    assert find_questions(expand_page(expert.web, f"/runs/{runs[4].id}"))[0] == 0
    html = expand_page(expert.web, f"/corrections/{correction['id']}")
    assert find_questions(html) == [1, 2, 3, 4, 5]


def test_a_call_is_compared_with_one_in_an_earlier_run(expert, make_run):
    turns = [build_turn(n, [("refund", {"id": "A", "amount": n * 11})]) for n in (1, 2, 3)]
    html = expert.web.get(f"/runs/{store_conversation(make_run, turns)[1].id}").text
    assert re.findall(r"was (\d+)<", html) == ["11", "22"]


def test_large_results_around_a_run_are_bounded_and_reachable(expert, make_run):
    markers = get_markers(1000)
    large_turn = build_turn(1, [("get_log", {}, {"text": join_padded(markers)})])
    runs = store_conversation(make_run, [large_turn, build_turn(2), large_turn])
    assert len(expert.web.get(f"/runs/{runs[1].id}").content) < 30_000
    assert find_markers(expand_page(expert.web, f"/runs/{runs[1].id}")) == markers * 2


def test_the_query_count_does_not_depend_on_the_conversations_length(expert, make_run):
    counts = []
    for added_count in (3, 20):
        runs = store_conversation(make_run, build_turns(added_count))
        expert.web.get(f"/runs/{runs[1].id}")
        with CaptureQueriesContext(connection) as queries:
            expert.web.get(f"/runs/{runs[1].id}")
        counts.append(len(queries))
    assert counts[0] == counts[1]


@pytest.mark.parametrize("color_scheme", ["light", "dark"])
def test_the_review_page_opens_at_the_run(browse, expert, make_run, color_scheme):
    calls = [("get_order", {"id": "A"}), ("refund", {"id": "A"}), ("send", {}, "Error: no address")]
    runs = store_conversation(make_run, [build_turn(number, calls) for number in range(1, 7)])
    page = browse(expert, f"/runs/{runs[4].id}/corrections", color_scheme=color_scheme)
    expect(page.locator("#answer")).to_be_in_viewport()
    expect(page.get_by_text("question-6")).to_be_in_viewport()
    page.get_by_text("1 earlier turn, with refund, send").click()
    expect(page.get_by_text("question-1")).to_be_visible()
    assert_accessible(page)
