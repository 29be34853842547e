"""Line diff of instructions, with a word diff inside each replaced block."""

import re
from collections.abc import Iterator
from difflib import Match, SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

CONTEXT_LINE_COUNT = 3
# Passages with more words, or after this many characters of changes, are shown whole.
MAX_MATCHED_WORDS, _MAX_MATCHED_CHARACTERS = 3000, 100_000
_MAX_STEPS, _MAX_SEARCHES = 2_000_000, 1000


class DiffBlock(NamedTuple):
    # "same", "removed", "added", or "folded" for unchanged lines far from any change.
    kind: str
    # (text, is_changed) pairs.
    pieces: list[tuple[str, bool]]


class _BoundedMatcher(SequenceMatcher[str]):
    """`SequenceMatcher` is cubic at worst. Past a linear budget, a range counts as replaced."""

    def __init__(self, before: list[str], after: list[str]) -> None:
        super().__init__(None, before, after)
        self._steps_left = min(100 * (len(before) + len(after)), _MAX_STEPS)
        self._searches_left = _MAX_SEARCHES
        # A search visits each element of `before` and each of its occurrences in `after`.
        occurrences = self.b2j  # type: ignore[attr-defined]
        self._costs = [0, *accumulate(1 + len(occurrences.get(element, ())) for element in before)]

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        cost = self._costs[-1 if ahi is None else ahi] - self._costs[alo]
        if cost > self._steps_left or not self._searches_left:
            return Match(alo, blo, 0)
        self._steps_left -= cost
        self._searches_left -= 1
        return super().find_longest_match(alo, ahi, blo, bhi)


def format_unified_diff(old: str, new: str, old_name: str, new_name: str) -> str:
    """As `difflib.unified_diff`, which accepts no other matcher."""
    before, after, lines = old.splitlines(), new.splitlines(), []
    for hunk in _BoundedMatcher(before, after).get_grouped_opcodes(CONTEXT_LINE_COUNT):
        (_, a, _, b, _), (_, _, a_end, _, b_end) = hunk[0], hunk[-1]
        lines.append(f"@@ -{_format_range(a, a_end)} +{_format_range(b, b_end)} @@")
        for tag, a, a_end, b, b_end in hunk:
            lines += [(" " if tag == "equal" else "-") + line for line in before[a:a_end]]
            if tag != "equal":
                lines += ["+" + line for line in after[b:b_end]]
    return "\n".join([f"--- {old_name}", f"+++ {new_name}", *lines]) if lines else ""


def _format_range(start: int, stop: int) -> str:
    length = stop - start
    return str(stop) if length == 1 else f"{start + 1 if length else start},{length}"


def iter_diff_blocks(old: str, new: str) -> Iterator[DiffBlock]:
    before, after, characters_left = old.splitlines(), new.splitlines(), _MAX_MATCHED_CHARACTERS
    for tag, a, a_end, b, b_end in _BoundedMatcher(before, after).get_opcodes():
        removed, added = before[a:a_end], after[b:b_end]
        length = sum(map(len, removed + added))
        if tag == "equal":
            yield from _collapse_unchanged_lines(added)
        elif tag != "replace":
            yield _build_block("added" if added else "removed", added or removed)
        elif length > characters_left:
            yield from (_build_block("removed", removed), _build_block("added", added))
        else:
            characters_left -= length
            yield from _diff_words("\n".join(removed), "\n".join(added))


def _build_block(kind: str, lines: list[str]) -> DiffBlock:
    return DiffBlock(kind, [("\n".join(lines), False)])


def _collapse_unchanged_lines(lines: list[str]) -> list[DiffBlock]:
    if len(lines) <= 3 * CONTEXT_LINE_COUNT:
        return [_build_block("same", lines)]
    size = CONTEXT_LINE_COUNT
    start, middle, end = lines[:size], lines[size:-size], lines[-size:]
    return [_build_block("same", start), _build_block("folded", middle), _build_block("same", end)]


def _diff_words(old: str, new: str) -> list[DiffBlock]:
    before, after = (re.findall(r"\S+\s*|\s+", text) for text in (old, new))
    if max(len(before), len(after)) > MAX_MATCHED_WORDS:
        return [_build_block("removed", [old]), _build_block("added", [new])]
    removed, added = DiffBlock("removed", []), DiffBlock("added", [])
    for tag, a, a_end, b, b_end in _BoundedMatcher(before, after).get_opcodes():
        for block, words in ((removed, before[a:a_end]), (added, after[b:b_end])):
            if words:
                block.pieces.append(("".join(words), tag != "equal"))
    return [removed, added]
