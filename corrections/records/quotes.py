"""Finds a quoted passage in what an agent wrote. Validation, pages and the grader all use it."""

import html
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any, NamedTuple

from corrections.records.matching import get_answer_text, normalize_text, search_phrase
from kindgi_console.core import markdown
from kindgi_console.runs.transcript import Transcript

_INLINE_DELIMITER = re.compile(r"\*\*|~~|`")
_LINK_ADDRESS = re.compile(r'(?<=</a>) <span class="muted">[^<]*</span>')
_INLINE_TAG = re.compile(r"</?(?:a|code|em|s|span|strong)\b[^>]*>")
_BLOCK_TAG = re.compile(r"<[^>]*>")
_WORD = re.compile(r"[^\W_]+")
_MAX_FILTER_WORDS = 20
_MIN_SHARED_WORD_RATIO = 0.7


class QuoteMatch(NamedTuple):
    """A message as plain text on one line, split around the quote."""

    before: str
    quoted: str
    after: str


def contains_quote(text: str, quote: str) -> bool:
    return locate_quote(text, quote) is not None


def locate_quote(text: str, quote: str) -> QuoteMatch | None:
    """Find `quote` in Markdown `text`, as rendered or as written.

    Case, spacing and inline delimiters are ignored. A number never matches inside a longer one.
    """
    phrase = normalize_text(_INLINE_DELIMITER.sub("", quote))
    # A quote that has only delimiters is matched literally.
    for form in _iter_text_forms(text, phrase) if phrase else [text]:
        line = " ".join(form.split())
        match = search_phrase(phrase or normalize_text(quote), line.casefold())
        if match and match[0]:
            # Case folding can lengthen a character, as from ß to ss.
            offsets = list(accumulate(map(len, map(str.casefold, line)), initial=0))
            start, end = bisect_right(offsets, match.start()) - 1, bisect_left(offsets, match.end())
            return QuoteMatch(line[:start], line[start:end], line[end:])
    return None


def _iter_text_forms(text: str, phrase: str) -> Iterator[str]:
    source = _INLINE_DELIMITER.sub("", text)
    folded = source.casefold()
    # Rendering is slow and adds no word, so `text` must already contain those of `phrase`.
    if not all(word[0] in folded for word in islice(_WORD.finditer(phrase), _MAX_FILTER_WORDS)):
        return
    if markup := markdown.render_markup(text):
        for variant in (markup, _LINK_ADDRESS.sub("", markup)):
            rendered = html.unescape(_BLOCK_TAG.sub(" ", _INLINE_TAG.sub("", variant)))
            yield _INLINE_DELIMITER.sub("", rendered)
    yield source


def find_quoted_text(transcript: Transcript, quote: str) -> str | None:
    """Return the first agent message, answer or string of a typed answer that contains `quote`."""
    return next((text for text in _get_texts(transcript) if contains_quote(text, quote)), None)


def has_similar_passage(transcript: Transcript, quote: str) -> bool:
    """Whether a passage twice as long as `quote` has most of its words, in any order.

    A negation also matches, so this may withhold a pass but must never cause a failure.
    """
    expected = Counter(_WORD.findall(quote.casefold()))
    window_size, min_count = 2 * expected.total(), _MIN_SHARED_WORD_RATIO * expected.total()
    for text in _get_texts(transcript) if expected else ():
        words, remaining, shared_count = _WORD.findall(text.casefold()), expected.copy(), 0
        for index, word in enumerate(words):
            if index >= window_size:
                shared_count -= remaining[words[index - window_size]] >= 0
                remaining[words[index - window_size]] += 1
            shared_count += remaining[word] > 0
            remaining[word] -= 1
            if shared_count >= min_count:
                return True
    return False


def _get_texts(transcript: Transcript) -> list[str]:
    typed_texts = _iter_strings(transcript.typed_answer)
    return [*transcript.agent_texts, get_answer_text(transcript), *typed_texts]


def _iter_strings(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        match pending.pop():
            case str(text):
                yield text
            case dict(fields):
                pending += fields.values()
            case list(elements):
                pending += elements
