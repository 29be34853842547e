"""Pagination of a test run's entries, of which a case has one or more."""

import re

from corrections.test_set.entries import CaseEntry
from corrections.test_set.models import TestRun
from corrections.test_set.selectors.test_runs import get_cases_with_content, load_histories
from kindgi_console.core.pagination import build_page, paginate

# A page that ends inside a case: the previous case's cursor, this case's key, and the last turn.
_ENTRY_CURSOR = re.compile(r"([^.]*)\.([0-9]{1,19})\.([0-9]{1,9})")


def paginate_entries(test_run: TestRun, *, size: int, cursor: str) -> tuple[list[CaseEntry], str]:
    """Return at most `size` entries, and the next page's cursor or ""."""
    match = _ENTRY_CURSOR.fullmatch(cursor)
    cursor, last_pk, last_turn = (
        (match[1], int(match[2]), int(match[3])) if match else (cursor, None, 0)
    )
    cases = get_cases_with_content().select_related("correction__run")
    cases = cases.defer("correction__run__search_text")
    cases = cases.filter(test_run=test_run, correction__run__erased_for_privacy=False)
    page = paginate(cases, size=size, cursor=cursor, order="created_at")
    keys = [
        (case, turn)
        for case in page.rows
        for turn in case.entry_turns
        if case.pk != last_pk or turn > last_turn
    ]
    next_cursor = page.next_cursor
    if len(keys) > size:
        case, turn = keys[size - 1]
        if index := page.rows.index(case):
            cursor = build_page(page.rows, index, "created_at").next_cursor
        next_cursor = f"{cursor}.{case.pk}.{turn}"
    histories = load_histories({case for case, _ in keys[:size]})
    entries = [
        CaseEntry(case.correction, turn, histories[case.correction_id])
        for case, turn in keys[:size]
    ]
    return entries, next_cursor
