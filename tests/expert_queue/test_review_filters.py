"""The review loop follows the filters of the To review list."""

import html
import re

import pytest

from tests.support.runs import build_chat_record

SEARCH = {"id": "acme.search", "version": "1.0.0"}


@pytest.fixture
def mixed_queue(queue, make_run):
    """A rule's id and its two runs, each behind an older run of another rule."""
    queue.create_rule(name="All")
    rule_id = queue.create_rule(name="Gold", when={"metadata": {"tier": "gold"}})
    runs = [make_run(metadata={"tier": tier}) for tier in ("basic", "gold", "basic", "gold")]
    return rule_id, runs[1], runs[3]


def get_list(actor, project, query=""):
    return actor.web.get(f"/projects/{project.id}/corrections?tab=to-review&{query}").text


def find_urls(page, pattern):
    return [html.unescape(url) for url in re.findall(f'"({pattern}[^"]*)"', page)]


def start_reviewing(actor, project, query):
    [url] = find_urls(get_list(actor, project, query), f"/projects/{project.id}/review")
    return actor.web.post(url)["Location"]


def get_page_path(run):
    return f"/runs/{run.id}/corrections"


def test_the_loop_stays_within_the_rule_filter(project, expert, mixed_queue):
    rule_id, first, second = mixed_queue
    assert start_reviewing(expert, project, f"ruleId={rule_id}") == get_page_path(first)
    assert "2 waiting (filtered)" in expert.web.get(get_page_path(first)).text
    assert expert.web.post(f"/runs/{first.id}/next")["Location"] == get_page_path(second)
    assert expert.web.post(f"/runs/{second.id}/next")["Location"] == get_page_path(first)
    last = expert.web.post(f"/runs/{first.id}/next", {"do": "save-right"})
    assert last["Location"] == get_page_path(second)
    end = expert.web.post(f"/runs/{second.id}/next", {"do": "save-right"}, follow=True)
    assert "No more runs that match your filters" in end.text


def test_start_reviewing_leaves_a_held_run_that_the_filter_excludes(
    queue, project, expert, make_run
):
    queue.create_rule()
    refund, search = make_run(), make_run(build_chat_record(agent=SEARCH))
    assert start_reviewing(expert, project, "") == get_page_path(refund)
    assert start_reviewing(expert, project, "agentId=acme.search") == get_page_path(search)


def test_opening_a_row_holds_the_run_and_keeps_the_filter(
    queue, project, expert, senior_reviewer, mixed_queue
):
    rule_id, first, second = mixed_queue
    [url] = find_urls(get_list(expert, project, f"ruleId={rule_id}"), f"/runs/{first.id}/review")
    assert expert.web.get(url)["Location"] == get_page_path(first)
    assert "Held by Expert" in get_list(senior_reviewer, project)
    assert start_reviewing(senior_reviewer, project, f"ruleId={rule_id}") == get_page_path(second)
    response = expert.web.post(f"/runs/{first.id}/next", follow=True)
    assert "Other people are reviewing" in response.text
