"""How a run's page shows turns and calls."""

import re
from html import unescape

import pytest
from playwright.sync_api import expect

from kindgi_console.runs.conversation import ConversationRenderer
from kindgi_console.runs.models import Agent
from tests.conversation.chats import build_record, build_turn
from tests.support.browser import assert_accessible
from tests.support.runs import build_chat_record

LOOKUPS = [("get_order", {"id": "A"}), ("get_order", {"id": "B"}), ("search_policy", {"q": "x"})]


class StubControls:
    fragment_url = "/controls?page=1"

    def __init__(self, marked=()):
        self.marked = marked

    def render_message_controls(self, turn_number, message_index):
        return f"[message {turn_number}]"

    def render_call_controls(self, turn_number, call, index_in_turn):
        return f"[call {turn_number}.{index_in_turn}]"

    def render_turn_controls(self, turn_number):
        return f"[end {turn_number}]"

    def is_call_marked(self, turn_number, call, index_in_turn):
        return (turn_number, index_in_turn) in self.marked


@pytest.fixture
def render_calls(make_run):
    def render(calls, **options):
        content = make_run(build_record(build_turn(1, calls))).content
        return ConversationRenderer(content, **options).render_html()

    return render


def strip_tags(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def test_a_lone_turn_has_no_number(render_calls):
    assert "turn-number" not in render_calls(LOOKUPS)


def test_consecutive_reads_collapse_but_not_a_failure_a_write_or_an_unknown_tool(render_calls):
    others = [("get_user", {}, "Error: no user"), ("get_user", {}), ("refund", {}), ("zap", {})]
    html = render_calls(LOOKUPS + others)
    assert html.count("call-group") == 1
    assert "3 read-only calls: get_order ×2, search_policy" in strip_tags(html)
    classes = re.findall(r'<div class="call( [^"]*)?" id', html)[3:]
    assert classes == [" read-only failed", " read-only", " writes", ""]


def test_a_configured_effect_overrides_the_name(expert, make_run):
    run = make_run(build_chat_record(LOOKUPS))
    Agent.objects.get().tool_settings.create(tool="get_order", effect="writes")
    html = expert.web.get(f"/runs/{run.id}").text
    assert (html.count('class="call writes"'), "call-group" in html) == (2, False)


@pytest.mark.parametrize(("marked", "is_open"), [([(1, 2)], True), ([], False)])
def test_a_group_with_a_marked_call_is_open(render_calls, marked, is_open):
    html = render_calls(LOOKUPS, controls=StubControls(marked))
    assert ('call-group" open' in html) == is_open


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"id": "A", "amount": 5}, {"id": "A", "amount": 55}, "id A amount 55 was 5"),
        ({"id": "A", "to": 1}, {"id": "A", "to": True}, "to true was 1"),
        ({"id": "A", "to": 1}, {"id": "A", "to": "1"}, 'to "1" was 1'),
        ({"id": "A", "to": 1}, {"to": 1.0, "id": "A"}, "Same as call 1"),
        ({"id": "A", "note": "<i>"}, {"id": "A", "to": None}, "to null new note was <i>"),
        ({"legs": [{"n": 1}, {"n": 2}]}, {"legs": [{"n": 3}]}, "n 3 was 1 1 item removed: [(n 2)]"),
        ({"id": "A", "text": "a" * 2000}, {"id": "A", "text": "b"}, "Differs from call 1 in text"),
    ],
)
def test_a_repeated_call_shows_what_differs(render_calls, first, second, expected):
    html = render_calls([("book", first), ("book", second)])
    assert expected in strip_tags(html.partition('id="call-1"')[2])


def test_reads_with_nothing_in_common_are_not_compared(render_calls):
    assert "comparison" not in render_calls(LOOKUPS)


def test_each_entry_of_a_long_run_has_its_controls_exactly_once(make_run):
    numbers = range(1, 401)
    calls = [("refund", {"note": "<" * 100})] * 2
    content = make_run(build_record(*(build_turn(number, calls) for number in numbers))).content
    renderer = ConversationRenderer(content, controls=StubControls())
    gap = re.compile(r'<a class="show-more" href="/controls\?page=1&amp;start=(\d+)&amp;stop=(\d+)')
    html = renderer.render_html()
    assert gap.search(html)
    while gap.search(html):
        html = gap.sub(lambda m: renderer.render_entries(int(m[1]), int(m[2]), None), html)
    labels = ("call {}.0", "call {}.1", "message {}", "end {}")
    expected = [label.format(number) for number in numbers for label in labels]
    assert re.findall(r"\[([a-z]+ [\d.]+)]", html) == expected
    assert re.findall(r'id="turn-(\d+)"', html) == [str(number) for number in numbers]


def test_two_runs_on_a_page_share_no_id(make_run):
    renderers = [ConversationRenderer(make_run().content, scoped_ids=True) for _ in range(2)]
    ids = re.findall(r' id="([^"]+)"', "".join(r.render_html() for r in renderers))
    assert len(set(ids)) == len(ids) == 8


@pytest.mark.parametrize(("color_scheme", "width"), [("light", 1280), ("dark", 390)])
def test_the_outline_leads_to_a_failed_write(browse, expert, make_run, color_scheme, width):
    turns = [build_turn(number, LOOKUPS) for number in range(1, 9)]
    turns.append(build_turn(9, [("book", {"legs": [{"n": 1}], "x": 1}, "Error: sold out")]))
    turns.append(build_turn(10, [("book", {"legs": [{"n": 2}, {"n": 3}]})]))
    viewport = {"width": width, "height": 600}
    path = f"/runs/{make_run(build_record(*turns)).id}"
    page = browse(expert, path, color_scheme=color_scheme, viewport=viewport)
    expect(page.locator("#call-0")).to_be_hidden()
    page.get_by_role("link", name="Turn 9: book failed").click()
    expect(page.get_by_text("Result: Error: sold out")).to_be_in_viewport()
    assert_accessible(page)


def test_pointing_at_a_collapsed_call_reveals_it(browse, expert, make_run):
    page = browse(expert, f"/runs/{make_run(build_chat_record(LOOKUPS)).id}/corrections")
    page.locator("[data-points-at=call-1]").focus()
    expect(page.locator("#call-1.lit")).to_be_visible()
