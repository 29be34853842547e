"""Markdown from runs and people: no content is hidden, nothing runs, nothing is fetched.

Agents write paths, globs and arithmetic that CommonMark would take for markup, so only
unambiguous markup is removed. A message with ambiguous blocks is rendered as plain text.
"""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from kindgi_console.core.formatting import is_emphasis, is_word_character

# Longer text is a document or a log, and is rendered as plain text.
MAX_LENGTH = 30_000
_MAX_NESTING = 16
_MARKUP = re.compile(r"[*`|~]|\]\(|<http|^[ \t]*+(?:[-#>]|\d++[.)]\s)", re.MULTILINE)
_LINK = re.compile(
    r"\[(?P<label>[^\[\]\n]++)\]\((?P<url>(?:https?://|mailto:)[^\s()<>]++)\)"
    r"|<(?P<autolink>https?://[^\s<>]++)>"
)
# Not `>>> x`, `>= 1` or `> 5`.
_QUOTED_LINE = re.compile(r"[^>]*+(?:$|> *+$|> ++[^\d$€£=>.-])")
_LIST_NUMBER = re.compile(r"0|[1-9][0-9]{0,2}")
_LINE_BREAK = re.compile(r"\r\n?|\n")


class _ComplexityError(Exception):
    """The block parser exceeded its step budget or `_MAX_NESTING`."""


def _count_step(state: StateBlock, *_: Any) -> bool:
    """Abort on input for which the block parser is super-linear, such as sparse tables."""
    state.env["steps_left"] -= 1
    if len(state.tokens) > state.env["steps_left"] or state.level > _MAX_NESTING:
        raise _ComplexityError
    return False


def _parse_link(state: StateInline, silent: bool) -> bool:
    """Replace the built-in link rules, which backtrack, hide the URL and match `a[0](x)`."""
    match = _LINK.match(state.src, state.pos, state.posMax)
    if match is None:
        return False
    if not silent:
        token = state.push("html_inline", "", 0)
        url = escape(match["url"] or match["autolink"])
        label = escape(match["label"] or "") or url
        suffix = "" if label == url else f' <span class="muted">({url})</span>'
        token.content = f'<a href="{url}">{label}</a>{suffix}'
    state.pos = match.end()
    return True


def _render_list_item(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    number = tokens[index].info
    return f'<li value="{number}">' if number else "<li>"


def _render_fence(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    info, code = escape(tokens[index].info.strip()), escape(tokens[index].content)
    label = f'<span class="muted">{info}</span>\n' if info else ""
    return f"<pre>{label}<code>{code}</code></pre>"


def _create_parser() -> MarkdownIt:
    # Each of the other rules removes or replaces characters that were typed.
    blocks = ["blockquote", "code", "fence", "heading", "hr", "list", "table"]
    parser = MarkdownIt("zero").enable([*blocks, "backticks", "emphasis", "strikethrough"])
    chains = ["paragraph", "blockquote", "list"]
    parser.block.ruler.before("table", "count_step", _count_step, {"alt": chains})
    parser.inline.ruler.after("text", "visible_link", _parse_link)
    parser.add_render_rule("list_item_open", _render_list_item)
    parser.add_render_rule("fence", _render_fence)
    # A message's headings are not the page's, and cell alignment would need inline styles.
    for token_type, html in {
        "paragraph_open": '<p class="typed">',
        "paragraph_close": "</p>",
        "heading_open": "<p><strong>",
        "heading_close": "</strong></p>",
        "th_open": "<th>",
        "td_open": "<td>",
    }.items():
        parser.add_render_rule(token_type, lambda *_, html=html: html)
    return parser


_parser = _create_parser()


def render_html(text: str) -> SafeString:
    return mark_safe(render_markup(text) or f'<p class="typed">{escape(text.strip())}</p>')


def render_markup(text: str) -> str | None:
    """Return HTML, or None if `text` has no markup or is safer to show as plain text."""
    if len(text) > MAX_LENGTH or not _MARKUP.search(text):
        return None
    try:
        tokens = _parser.parse(text, {"steps_left": 3 * len(text) + 50})
    except _ComplexityError:
        return None
    if _has_ambiguous_block(tokens, _LINE_BREAK.split(text)):
        return None
    for token in tokens:
        if token.children and len(token.children) > 1:
            token.children = _restore_delimiters(token.children)
    return str(_parser.renderer.render(tokens, _parser.options, {}))


def _has_ambiguous_block(tokens: list[Token], lines: list[str]) -> bool:
    """True if rendering a block would drop characters that may be content."""
    column_count = 0
    for index, token in enumerate(tokens):
        if token.map is None:
            continue
        line = lines[token.map[0]].strip()
        match token.type:
            case "thead_open":
                column_count = _count_cells(line)
                ambiguous = False
            case "tr_open":
                ambiguous = _count_cells(line) > column_count or "\\|" in line
            case "list_item_open":
                is_empty = tokens[index + 1].type == "list_item_close"
                has_odd_number = bool(token.info) and not _LIST_NUMBER.fullmatch(token.info)
                ambiguous = is_empty or has_odd_number or token.markup == "+"
            case "blockquote_open":
                is_empty = tokens[index + 1].type == "blockquote_close"
                ambiguous = is_empty or not all(map(_QUOTED_LINE.match, lines[slice(*token.map)]))
            case "heading_open":
                is_comment = token.markup == "#" and tokens[index + 1].content[:1].islower()
                ambiguous = is_comment or line.endswith("#")
            case "hr":
                ambiguous = token.markup[0] != "-" and not (line == "***" and len(lines) > 1)
            case _:
                ambiguous = False
        if ambiguous:
            return True
    return False


def _count_cells(line: str) -> int:
    return line.removeprefix("|").removesuffix("|").count("|") + 1


def _restore_delimiters(children: list[Token]) -> list[Token]:
    """Keep the inline delimiters that may be content, as in `2*3*4` or `__init__.py`."""
    tokens = [token for token in children if token.type != "text" or token.content]
    # A space stands for the edge of the block, and a quote for the edge of another element.
    texts = [" ", *(token.content if token.type == "text" else '"' for token in tokens), " "]
    replacements: dict[int, list[Token]] = {}
    open_indexes = []
    for index, token in enumerate(tokens):
        if token.nesting > 0:
            open_indexes.append(index)
        elif token.type == "code_inline" and is_word_character(texts[index][-1]):
            replacements[index] = [_create_text(token.markup + token.content + token.markup)]
        elif token.nesting < 0:
            start, delimiter = open_indexes.pop(), _create_text(token.markup)
            before, first = texts[start][-1], texts[start + 2][0]
            last, after = texts[index][-1], texts[index + 2][0]
            if "_" in token.markup or not is_emphasis(before, first, last, after):
                replacements[start] = replacements[index] = [delimiter]
            elif token.markup == "*":
                # `*error*` may be a glob, so italics keep their asterisks.
                replacements[start] = [tokens[start], delimiter]
                replacements[index] = [delimiter, token]
    return [new for index, token in enumerate(tokens) for new in replacements.get(index, [token])]


def _create_text(content: str) -> Token:
    return Token("text", "", 0, content=content)
