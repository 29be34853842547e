import base64
import random
import re

import pytest
from playwright.sync_api import expect

from kindgi_console.core.markdown import render_html
from tests.support.runs import build_chat_record

HOSTILE = (
    "Quote <order id> at $5 to $10 for a_b_c. <script>document.title = 'ran'</script>\n\n"
    '<div hx-get="/health" hx-trigger="load">div</div> [click](javascript:alert(1))\n\n'
    "![remote](https://pictures.example/a.png) **bold**"
)
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def test_markup_in_a_run_is_shown_as_text_and_fetches_nothing(browse, expert, make_run):
    run = make_run(build_chat_record([(HOSTILE[:60], {HOSTILE: HOSTILE}, HOSTILE)], answer=HOSTILE))
    page = browse(expert, "/health")
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(f"/runs/{run.id}/corrections")
    page.locator("#c0").get_by_label("Keep").click()
    expect(page.locator("#checks")).to_contain_text("Must call")
    shown = page.locator("#answer").inner_text()
    for words in (
        "<order id>",
        "$5 to $10",
        "a_b_c",
        "<script>",
        "hx-get",
        "javascript:",
        "remote",
    ):
        assert words in shown
    expect(page.locator("#answer strong")).to_have_text("bold")
    expect(page.locator("main script, main img, [href^=javascript]")).to_have_count(0)
    assert [url for url in requested if not re.search(r"/static/|/corrections$", url)] == []


@pytest.mark.parametrize(
    "text", ["| a |\n|---|\n| one | surplus |", "[note]: hidden\n\n*x*", "AT&amp;T *and* more"]
)
def test_markdown_hides_no_word(text):
    html = render_html(text)
    assert all(word in html for word in re.findall(r"\w+", text))


def test_a_picture_is_a_thumbnail_and_a_corrupt_one_a_label(browse, expert, make_run):
    large = base64.b64encode(PIXEL + random.Random(1).randbytes(3_000_000)).decode()
    question = f"See data:image/png;base64,{large} and data:image/png;base64,AAAA"
    run = make_run(build_chat_record([("look", {"at": question})], question=question))
    html = expert.web.get(f"/runs/{run.id}/corrections").text
    assert len(html) < 300_000
    assert large[:40] not in html
    assert "unreadable" in html
    picture = browse(expert, f"/runs/{run.id}").locator(".message img")
    expect(picture).to_have_js_property("naturalWidth", 1)


def test_a_long_result_is_fetched_when_it_is_opened(browse, expert, make_run):
    result = {
        "orders": [{"id": f"A-{n}", "state": "shipped"} for n in range(80)],
        "last": "the end",
    }
    page = browse(expert, f"/runs/{make_run(build_chat_record([('list', {}, result)])).id}")
    expect(page.get_by_text("the end")).to_have_count(0)
    page.get_by_text("Result:").click()
    expect(page.get_by_text("the end")).to_be_visible()


def test_content_is_reached_only_through_its_own_run(expert, other_project, make_run):
    mine, hidden = make_run(), make_run(project=other_project)
    assert "A-1042" in expert.web.get(f"/runs/{mine.id}/content/{mine.content_id}/json").text
    for run in (mine, hidden):
        assert expert.web.get(f"/runs/{run.id}/content/{hidden.content_id}/json").status_code == 404
