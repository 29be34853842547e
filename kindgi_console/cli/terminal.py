"""Types and escaping shared by the JSON and table printers."""

import re
from collections.abc import Callable, Mapping
from typing import Any

# A heading, and the cell's dotted path in a row or a function of the row.
Columns = Mapping[str, str | Callable[[Any], Any]]

# Control characters other than tab and newline, and the overrides that reorder text.
_CONTROL_CHARACTERS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_control_characters(text: str) -> str:
    """Control characters become `\\uXXXX`, which inside JSON is still the same value."""
    return _CONTROL_CHARACTERS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
