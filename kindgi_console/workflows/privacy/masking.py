"""Masks credentials in a row of the database or of an upgrade backup."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from kindgi_console.core import jsonvalue
from kindgi_console.core.credentials import MASK, find_credentials, mask_credentials
from kindgi_console.workflows.privacy.columns import COLUMNS, RUN_CONTENT

# By model label: the lookup of the row's run id.
RUN_LOOKUPS = {
    "runs.Run": "id",
    "runs.RunContent": "run_id",
    "records.Correction": "run_id",
    "agreement.Disagreement": "run_id",
    "test_set.FrozenCase": "correction__run_id",
    "test_set.Result": "case__correction__run_id",
}
MASKED_FIELDS = {
    **{label: COLUMNS[label][RUN_CONTENT].split() for label in RUN_LOOKUPS},
    "runs.AgentVersion": ["declared_tools", "seen_tools"],
    "traces.StagedSpans": ["spans"],
}
# Truncated or case-folded copies, in which the credential patterns may not match.
_EXCERPT_FIELDS = ("question", "search_text", "contrasts", "item_title", "reasons")
_WHITESPACE = re.compile(r"\\+[nrt]|\s")
_MIN_WORD_LENGTH, _PREFIX_LENGTH = 6, 12


def find_row_credentials(label: str, row: dict[str, Any]) -> set[str]:
    return set(find_credentials(jsonvalue.dumps([row.get(f) for f in MASKED_FIELDS[label]])))


def mask_row(label: str, pk: int, row: dict[str, Any], credentials: set[str]) -> dict[str, Any]:
    """Return the fields of `row` that change. `credentials` are those found in its run."""
    changes = {}
    for name in row.keys() & MASKED_FIELDS[label]:
        value = mask_credentials(row[name])
        if credentials and name in _EXCERPT_FIELDS:
            value = jsonvalue.load_stored(_mask_excerpts(jsonvalue.dumps(value), credentials))
        if value != row[name]:
            # A disagreement's `part` is unique within its run.
            changes[name] = f"{value} {pk}" if name == "part" else value
    return changes


def _mask_excerpts(text: str, credentials: Iterable[str]) -> str:
    """Mask each word of `credentials`, and its prefixes of at least `_PREFIX_LENGTH` characters."""
    words_by_prefix = defaultdict(set)
    for credential in credentials:
        for word in _WHITESPACE.split(credential):
            if len(word := word.replace("\\", "")) >= _MIN_WORD_LENGTH:
                for variant in (word, word.casefold()):
                    words_by_prefix[variant[:_PREFIX_LENGTH]].add(variant)
    if not words_by_prefix:
        return text
    prefixes = sorted(words_by_prefix, key=len, reverse=True)
    # An escape sequence is consumed whole, so that the JSON stays valid.
    pattern = re.compile(rf"\\u[0-9a-f]{{4}}|\\.|({'|'.join(map(re.escape, prefixes))})")
    parts, offset = [], 0
    for match in pattern.finditer(text):
        if match[1] and (start := match.start()) >= offset:
            parts += [text[offset:start], MASK]
            offset = start + max(
                _get_common_prefix_length(w, text, start) for w in words_by_prefix[match[1]]
            )
    return "".join([*parts, text[offset:]])


def _get_common_prefix_length(word: str, text: str, start: int) -> int:
    """The length of the longest prefix of `word` that is in `text` at `start`."""
    matches = map(str.__eq__, word, text[start : start + len(word)], strict=False)
    return len(list(takewhile(bool, matches)))
