"""Human-readable formatting of numbers and JSON values."""

import re
from collections.abc import Iterator
from typing import Any
from unicodedata import east_asian_width

from kindgi_console.core import jsonvalue
from kindgi_console.core.text import make_excerpt

DATA_URI = re.compile(r"data:([\w.+/-]{0,100})(?:;[\w=.-]{1,60}){0,4};base64,([^\s\"'()<>\\]*)")
_JSON_LITERAL = re.compile(r"|true|false|null|-?\d++(\.\d++)?")
_BOLD = re.compile(r"\*\*([^\s*][^*\n]*+)(?<=\S)\*\*")
# A one-line summary reads only this many characters of a string, whatever its length.
_MAX_SCANNED, _MAX_HEADING = 10_000, 200


def format_count(number: float, noun: str) -> str:
    """Such as `1 run` or `2,000 runs`."""
    return f"{number:,.15g} {noun}{'' if number == 1 else 's'}"


def format_percent(ratio: float | None) -> str:
    """A `ratio` strictly between 0 and 1 never rounds to 0% or 100%."""
    if ratio is None:
        return "–"
    return f"{min(max(ratio, 0.01), 0.99) if 0 < ratio < 1 else ratio:.0%}"


def format_scalar(value: Any) -> str:
    """Quote a string only if it is empty, padded or could be read as a JSON literal."""
    if isinstance(value, str):
        return f'"{value}"' if needs_quotes(value) else value
    return jsonvalue.dumps(value)


def needs_quotes(text: str) -> bool:
    if text[:1].isspace() or text[-1:].isspace():
        return True
    return len(text) <= _MAX_SCANNED and _JSON_LITERAL.fullmatch(text) is not None


def _truncate_text(text: str) -> str:
    return text if len(text) <= _MAX_SCANNED else f"{text[:_MAX_SCANNED]} …"


def summarize_value(value: Any, length: int = 120) -> str:
    """One line, such as `orderId A-1042, lines [(sku K-1, quantity 2)]`."""
    line = ""
    for part in _iter_summary_parts(value, is_root=True):
        line += part
        if len(line) > length:
            break
    return make_excerpt(line, length)


def _iter_summary_parts(value: Any, is_root: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        yield "" if is_root else "("
        for index, (key, child) in enumerate(value.items()):
            yield f"{', ' if index else ''}{_truncate_text(str(key))} "
            yield from _iter_summary_parts(child)
        yield "" if is_root else ")"
    elif isinstance(value, list):
        yield "["
        for index, child in enumerate(value):
            yield ", " if index else ""
            yield from _iter_summary_parts(child)
        yield "]"
    else:
        text = (
            format_scalar(_truncate_text(value))
            if isinstance(value, str)
            else _truncate_text(format_scalar(value))
        )
        yield DATA_URI.sub("(a file)", text) if ";base64," in text else text


def humanize_key(key: str) -> str:
    """`helpArticles` and `help_articles` read "Help articles"."""
    key = key if len(key) <= _MAX_HEADING else f"{key[:_MAX_HEADING]}…"
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]+", " ", key).strip()
    return words.capitalize() or key


def strip_bold(markdown: str) -> str:
    """For quoting the start of a message on one line. `2**3` keeps its asterisks."""
    text = _truncate_text(markdown)

    def remove_delimiters(match: re.Match[str]) -> str:
        before = text[match.start() - 1] if match.start() else " "
        after = text[match.end() : match.end() + 1] or " "
        return match[1] if is_emphasis(before, match[1][0], match[1][-1], after) else match[0]

    return _BOLD.sub(remove_delimiters, text)


def is_emphasis(before: str, first: str, last: str, after: str) -> bool:
    """Judge a pair of delimiters by the characters on each side of the opener and the closer."""
    touches_word = is_word_character(before) or is_word_character(after)
    return not (touches_word or before in "/\\.*)" or first in "/\\.,*" or last in "/\\*")


def is_word_character(character: str) -> bool:
    """Wide characters are excluded, since Chinese and Japanese put no spaces between words."""
    return character.isalnum() and east_asian_width(character) != "W"
