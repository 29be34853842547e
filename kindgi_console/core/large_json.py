"""Parsing of large stored JSON that lets other threads run.

One call of a C parser holds the GIL until it returns, which stalls every other request. Here
strings are decoded in chunks, and the parser calls Python hooks, where threads can switch.
"""

import json
import re
from typing import Any

from kindgi_console.core.jsonvalue import load_stored

# A page takes the GIL dozens of times, and may wait for one chunk each time.
MIN_LENGTH, CHUNK_SIZE = 2**20, 2**12
_UNTIL_UNCLOSED_STRING = re.compile(r'(?:[^"]++|"(?:[^"\\]++|\\.)*+")*+')
# Never ends inside an escape. Stored JSON has no escaped surrogate pairs to keep together.
_STRING_CHUNK = re.compile(r'(?:[^"\\]++|\\[^u]|\\u.{4})*+')


def load_json_in_chunks(text: str) -> Any:
    """Return the same value as `jsonvalue.load_stored`."""
    if len(text) < MIN_LENGTH:
        return load_stored(text)
    skeleton, strings = _extract_strings(text)
    remaining = iter(strings)
    return json.loads(
        skeleton,
        object_hook=lambda value: value,
        parse_constant=lambda _: next(remaining),
        parse_float=load_stored,
        parse_int=load_stored,
    )


def _extract_strings(text: str) -> tuple[str, list[str]]:
    """Decode each string value that crosses a chunk boundary, and leave `NaN` in its position."""
    skeleton, strings, offset = [], [], 0
    while offset < len(text):
        end = _match_chunk(_UNTIL_UNCLOSED_STRING, text, offset)
        skeleton.append(text[offset:end])
        offset = end
        if text.startswith('"', end):
            string, offset = _decode_string(text, end + 1)
            if text.startswith(":", offset):
                skeleton.append(text[end:offset])
            else:
                skeleton.append("NaN")
                strings.append(string)
    return "".join(skeleton), strings


def _decode_string(text: str, offset: int) -> tuple[str, int]:
    """Return the string whose content starts at `offset`, and the offset after its quote."""
    chunks = []
    while (end := _match_chunk(_STRING_CHUNK, text, offset)) > offset:
        chunks.append(load_stored(f'"{text[offset:end]}"'))
        offset = end
    return "".join(chunks), offset + 1


def _match_chunk(pattern: re.Pattern[str], text: str, offset: int) -> int:
    match = pattern.match(text, offset, offset + CHUNK_SIZE)
    return match.end() if match else offset
