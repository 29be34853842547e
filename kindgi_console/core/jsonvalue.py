"""JSON parsing, serialization and comparison that preserve numeric precision and types."""

import re
from contextvars import ContextVar
from decimal import Decimal
from itertools import islice
from typing import Any, Self

import msgspec

from kindgi_console.core.text import sanitize_json_escapes

MAX_DEPTH = 128
MAX_VALUES = 1_000_000
MISSING: Any = object()
_NOT_A_NUMBER = re.compile(rb"[:,\[] ?(NaN|-?Infinity)\s*[,\]}]")
# The text up to the start of the next value: a comma, or the opening of a non-empty container.
_TO_NEXT_VALUE = re.compile(
    r'(?:[^"\[{,]++|"(?:[^"\\]++|\\.?)*+"?|\[\s*+\]|\{\s*+\})*+(?:[,\[{]|\Z)', re.DOTALL
)
_ERROR_OFFSET = re.compile(r"\(byte (\d+)\)")


class InvalidJsonError(ValueError):
    """Its text finishes the sentence "This is not valid JSON: ..."."""


class TooManyValuesError(InvalidJsonError):
    def __init__(self) -> None:
        super().__init__(f"it has more than {MAX_VALUES:,} values")


def count_values(text: str, limit: int) -> int:
    """The number of values in JSON text, without allocating them. Stops just above `limit`."""
    matches = islice(_TO_NEXT_VALUE.finditer(text), max(limit, 0) + 1)
    return sum(match.end() > match.start() for match in matches)


class ValueBudget:
    """Limits the values that all `loads` calls in a `with` block create to `MAX_VALUES` in total.

    That covers JSON nested in strings. The block raises `TooManyValuesError` on exit, even if the
    code inside it caught that error.
    """

    __slots__ = ("_remaining", "_texts", "_token", "_uncounted", "_uncounted_length")

    def __init__(self) -> None:
        self._remaining, self._uncounted_length = MAX_VALUES, 0
        self._uncounted: list[str] = []
        # By `id`: a string that is parsed several times counts once.
        self._texts: dict[int, str] = {}

    def __enter__(self) -> Self:
        self._token = _budget.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _budget.reset(self._token)
        if self._remaining < 0:
            raise TooManyValuesError from None

    def charge(self, text: str) -> None:
        """Raises `TooManyValuesError` if the values in `text` exceed the budget."""
        if id(text) not in self._texts:
            self._texts[id(text)] = text
            self._uncounted.append(text)
            self._uncounted_length += len(text)
        # A value takes at least one character, so short texts need no counting.
        if self._uncounted_length > self._remaining:
            for uncounted in self._uncounted:
                self._remaining -= count_values(uncounted, self._remaining)
            self._uncounted, self._uncounted_length = [], 0
            if self._remaining < 0:
                raise TooManyValuesError


_budget: ContextVar[ValueBudget | None] = ContextVar("value_budget", default=None)


def _parse_number(text: str) -> float | Decimal:
    """A float when that holds the number as written, else a Decimal."""
    value = float(text)
    return value if repr(value) == text or Decimal(repr(value)) == Decimal(text) else Decimal(text)


_decode = msgspec.json.Decoder(float_hook=_parse_number).decode
_encoder = msgspec.json.Encoder(decimal_format="number")
_encode = _encoder.encode
_encode_sorted = msgspec.json.Encoder(decimal_format="number", order="deterministic").encode


def loads(data: str | bytes) -> Any:
    """Parse untrusted JSON: sanitize its text, and enforce `MAX_DEPTH` and `MAX_VALUES`."""
    try:
        text = data if isinstance(data, str) else data.decode().removeprefix("\ufeff")
    except UnicodeDecodeError:
        raise InvalidJsonError("it is not UTF-8 text; save it as UTF-8") from None
    if budget := _budget.get():
        budget.charge(text)
    elif len(text) > MAX_VALUES:
        ValueBudget().charge(text)
    try:
        value = _decode(sanitize_json_escapes(text) if "\\" in text else text)
        could_be_deep = len(text) > 2 * MAX_DEPTH and text.count("[") + text.count("{") > MAX_DEPTH
        if could_be_deep and _is_too_deep(value):
            raise RecursionError
    except RecursionError:
        raise InvalidJsonError(f"it is nested more than {MAX_DEPTH} levels deep") from None
    except (ValueError, ArithmeticError) as error:
        raise InvalidJsonError(_describe_error(error, text)) from None
    return value


def _describe_error(error: Exception, text: str) -> str:
    """Replaces the parser's message, which users can't act on."""
    if isinstance(error, UnicodeError):
        return "it is not UTF-8 text; save it as UTF-8"
    if isinstance(error, ArithmeticError) or "out of range" in str(error):
        return "it has a number that is too large"
    if not (offset := _ERROR_OFFSET.search(str(error))):
        return "it ends too early; check for a missing quotation mark or bracket"
    data = text.encode(errors="replace")
    # Python's own `json` writes these unless it is told not to.
    if _NOT_A_NUMBER.search(data):
        return "JSON has no NaN or Infinity, so write null"
    position = min(len(data[: int(offset[1])].decode(errors="ignore")) + 1, len(text))
    if "trailing comma" in str(error):
        return f"it has an extra comma near character {position:,}"
    return f"check the quotation marks, commas and brackets near character {position:,}"


def _is_too_deep(value: Any) -> bool:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(MAX_DEPTH):
        if not level:
            return False
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in (dict, list)
        ]
    return bool(level)


def load_stored(text: str) -> Any:
    """Read JSON that `dumps` wrote."""
    return _decode(text)


def encode(value: Any) -> bytes:
    return _encode(value)


def encode_sorted(value: Any) -> bytes:
    """Encode with sorted keys. Much faster than `dumps_canonical`, but `1.0` differs from `1`."""
    return _encode_sorted(value)


def encode_lines(values: list[Any]) -> bytes:
    return _encoder.encode_lines(values)


def dumps(value: Any) -> str:
    return _encode(value).decode()


def format_pretty(value: Any) -> str:
    return msgspec.json.format(dumps(value), indent=2)


def wrap_raw(text: str) -> Any:
    """Wrap stored JSON `text`, so that it is embedded in a response without parsing."""
    return msgspec.Raw(text)


def dumps_canonical(value: Any) -> str:
    """Return the canonical form: keys sorted, `1.0` equal to `1`, `false` distinct from `0`."""
    return dumps(_normalize_value(value))


def is_equal(left: Any, right: Any) -> bool:
    return dumps_canonical(left) == dumps_canonical(right)


def _normalize_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _normalize_value(value[key]) for key in sorted(value)}
    if isinstance(value, list | tuple):
        return [_normalize_value(element) for element in value]
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return value
    if not value:
        return 0
    sign, digits, exponent = Decimal(str(value)).as_tuple()
    significant_digits = "".join(map(str, digits)).rstrip("0")
    return wrap_raw(
        f"{'-' * sign}{significant_digits}e{int(exponent) + len(digits) - len(significant_digits)}"
    )


POINTER_PATTERN = r"^(/([^~/]|~[01])*)*$"
_ARRAY_INDEX = re.compile(r"0|[1-9][0-9]{0,17}")


def build_pointer(*segments: str | int) -> str:
    return "".join("/" + str(segment).replace("~", "~0").replace("/", "~1") for segment in segments)


def resolve_pointer(value: Any, pointer: str) -> Any:
    """Return the value at the RFC 6901 `pointer`, or `MISSING`."""
    for segment in pointer.split("/")[1:]:
        key = segment.replace("~1", "/").replace("~0", "~")
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and _ARRAY_INDEX.fullmatch(key) and int(key) < len(value):
            value = value[int(key)]
        else:
            return MISSING
    return value
