import random
import re
import sys
from html import unescape

import pytest
from playwright.sync_api import expect

from kindgi_console.core import markdown
from kindgi_console.core.formatting import strip_bold
from tests.support.browser import assert_accessible
from tests.support.runs import build_chat_record

LITERALS = [
    "Multiply 2*3*4.",
    "Delete *.tmp and *.log files.",
    "Edit __init__.py now.",
    r"Open C:\apps\.config",
    r"Mount \\server\share\*",
    "2**3**4",
    "Match **/*.py and src/**",
    "find -name *test* here",
    "Call handlers[0](event)",
    "a~~b~~c",
    "don`t and can`t",
    "Set _id_ first",
    "AT&amp;T",
]
AMBIGUOUS_BLOCKS = [
    ">>> print(1)",
    "> 5 items",
    ">= 5",
    "- old\n+ new",
    "# of items",
    "## Press #",
    "007. Bond",
    "2024. A year",
    "-",
    "***",
    "Sign here:\n\n_____\n\n`x`",
    "| a |\n|---|\n| 1 | 2 |",
    "| a |\n|---|\n| x\\|y |",
    "> " * 120 + "deep",
]


def get_text(html):
    return unescape(re.sub(r"<[^>]*>", "", re.sub(r'<li value="(\d+)">', r"\1", html)))


@pytest.mark.parametrize("text", LITERALS + AMBIGUOUS_BLOCKS)
def test_characters_that_may_be_content_are_kept(text):
    assert get_text(markdown.render_html(text)) == text


@pytest.mark.parametrize("text", LITERALS)
def test_a_one_line_quote_removes_only_bold_delimiters(text):
    assert strip_bold(f"**Note:** {text}") == f"Note: {text}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**Total:** $5", "<strong>Total:</strong> $5"),
        ("这是**重点**内容", "<strong>重点</strong>"),
        ("was ~~$9~~ now", "<s>$9</s>"),
        ("3. a\n7. b", '<li value="7">'),
        ("```sh -e\nls\n```", "sh -e"),
        ("[pay](https://a.example/x)", '>pay</a> <span class="muted">(https://a.example/x)'),
        ("| a |\n|:-:|\n| 1 |", "<td>1</td>"),
        ("> Quoted", "<blockquote>"),
        ("`f`:\n    return 1", "\n    return 1"),
    ],
)
def test_unambiguous_markup_is_formatted(text, expected):
    assert expected in markdown.render_html(text)


@pytest.mark.parametrize("seed", range(5))
def test_literals_survive_in_any_surrounding_markup(seed):
    generator = random.Random(seed)
    wrappers = ["{}", "- {}", "1. {}", "> {}", "## {}", "**Note** {}", "| a |\n|---|\n| {} |"]
    for _ in range(200):
        literals = generator.choices(LITERALS, k=3)
        text = "\n\n".join(generator.choice(wrappers).format(each) for each in literals)
        shown = get_text(markdown.render_html(text))
        assert all(literal in shown for literal in literals), text


@pytest.mark.parametrize("seed", range(5))
def test_random_text_loses_only_delimiters(seed):
    generator = random.Random(seed)
    alphabet = [*"ab17 \n\n*_`~\\[]()<>#|-+=!&:.", "**", "```", "1. ", "- ", "> ", "\n|-|\n"]
    delimiters = re.compile(r"[\s*`~>#|:.)-]")
    for _ in range(2000):
        text = "".join(generator.choices(alphabet, k=generator.randint(1, 16)))
        assert delimiters.sub("", get_text(markdown.render_html(text))) == delimiters.sub("", text)


def count_calls(text):
    calls = []
    sys.setprofile(lambda *_: calls.append(None))
    try:
        markdown.render_html(text)
    finally:
        sys.setprofile(None)
    return len(calls)


@pytest.mark.parametrize(
    "build_text",
    [
        lambda n: "`" + "![" * n,
        lambda n: "*a " * n,
        lambda n: "> # A\nb\n" * n,
        lambda n: "|a" * n + "\n" + "|-" * n + "\n" + "|\n" * n,
    ],
)
def test_ten_times_the_text_costs_at_most_twelve_times_the_calls(build_text):
    assert count_calls(build_text(200)) <= 12 * count_calls(build_text(20))


def test_the_markup_pattern_does_not_scan_across_lines():
    # From every line start, such a scan is quadratic in the number of newlines.
    assert markdown._MARKUP.search("\n\n\n- a").start() == 3


@pytest.mark.parametrize("javascript", [True, False])
def test_the_expert_can_switch_to_the_exact_text(browse, expert, make_run, javascript):
    answer = "**Steps**\n\n" + "\n".join(f"- {text}" for text in LITERALS[:4])
    run = make_run(build_chat_record(answer=answer))
    page = browse(expert, f"/runs/{run.id}/corrections", java_script_enabled=javascript)
    expect(page.locator("#answer li")).to_have_text(LITERALS[:4])
    page.get_by_role("link", name="Exact text").click()
    expect(page.locator("#answer strong")).to_have_count(0)
    assert page.locator("#answer .said").inner_text() == answer
    if javascript:
        expect(page.locator("#editor")).to_be_visible()
        assert_accessible(page)
    page.get_by_role("link", name="Formatted text").click()
    expect(page.locator("#answer strong")).to_have_text("Steps")
