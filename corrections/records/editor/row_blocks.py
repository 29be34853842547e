"""Long lists of calls or items show some rows, and a button for each block of the others."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

BLOCK_SIZE = 100
type TemplateRow = dict[str, Any]


def fold_rows(
    row_count: int, is_visible: Callable[[int], bool], build_row: Callable[[int], TemplateRow]
) -> Iterator[TemplateRow]:
    """The first block is always visible. A folded row has the 1-based `first` and `last`."""

    def get_folded_block(index: int) -> int:
        return 0 if is_visible(index) else index // BLOCK_SIZE

    for block, grouped in groupby(range(row_count), get_folded_block):
        indexes = list(grouped)
        if block:
            yield {"folded": True, "first": indexes[0] + 1, "last": indexes[-1] + 1}
        else:
            yield from map(build_row, indexes)


def parse_block(text: str) -> range:
    """The indexes that a folded row's `first-last` names, at most one block; none if malformed."""
    first, _, last = text.partition("-")
    if not all(number.isdecimal() and len(number) < 10 for number in (first, last)):
        return range(0)
    start = max(int(first) - 1, 0)
    return range(start, min(int(last), start + BLOCK_SIZE))
