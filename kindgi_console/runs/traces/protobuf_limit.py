"""Applies the value limit to a protobuf message before it is parsed."""

from typing import Any

from google.protobuf.message import DecodeError

from kindgi_console.core import jsonvalue

_VARINT, _LENGTH_DELIMITED = 0, 2
# By wire type: fixed64, start and end of a group, fixed32.
_FIXED_SIZES = {1: 8, 3: 0, 4: 0, 5: 4}
_OTHER_BYTES = bytes(byte for byte in range(256) if byte & 7 != _LENGTH_DELIMITED)


def check_field_count(body: bytes, descriptor: Any) -> None:
    """Raises `TooManyValuesError` if `body` has more than `MAX_VALUES` fields at any depth."""
    limit = jsonvalue.MAX_VALUES
    # Only length-delimited fields allocate. Few bytes that could be their tag means few of them.
    if len(body) <= limit or len(body.translate(None, _OTHER_BYTES)) <= limit:
        return
    # The end offset and the descriptor of each message that is being read.
    stack, offset = [(len(body), descriptor)], 0
    for _ in range(limit + 1):
        while offset >= stack[-1][0]:
            offset = stack.pop()[0]
            if not stack:
                return
        tag, offset = _read_varint(body, offset)
        if tag & 7 == _LENGTH_DELIMITED:
            length, offset = _read_varint(body, offset)
            field = stack[-1][1].fields_by_number.get(tag >> 3 & 0xFFFF)
            if field and field.message_type and tag >> 3 == field.number:
                stack.append((min(offset + length, stack[-1][0]), field.message_type))
            else:
                offset += length
        elif tag & 7 == _VARINT:
            offset = _read_varint(body, offset)[1]
        elif tag & 7 in _FIXED_SIZES:
            offset += _FIXED_SIZES[tag & 7]
        else:
            raise DecodeError
    raise jsonvalue.TooManyValuesError


def _read_varint(body: bytes, offset: int) -> tuple[int, int]:
    """The value at `offset`, and the offset after it."""
    value = 0
    for index in range(offset, min(offset + 10, len(body))):
        byte = body[index]
        value |= (byte & 0x7F) << 7 * (index - offset)
        if byte < 0x80:
            return value, index + 1
    raise DecodeError
