"""Keyset paging on (time, primary key): a page's cost is independent of its offset.

Under `x IN (...)`, SQLite reads only the head of each value's part of an index, unless the query
has a join. So such a list fetches related rows with `prefetch_related`.
"""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Model, Q, QuerySet
from pydantic import Field

from kindgi_console.core.clock import parse_timestamp
from kindgi_console.core.exceptions import invalid_input_error
from kindgi_console.core.prepared_queries import prepared_query
from kindgi_console.core.schemas import InputSchema
from kindgi_console.shapes.common import Page

DEFAULT_LIMIT, MAX_LIMIT = 25, 100
NEWEST_FIRST = "-created_at"


class PaginationParams(InputSchema):
    limit: str = Field(
        "", description="25 by default, at most 100.", json_schema_extra={"type": "integer"}
    )
    cursor: str = Field("", description="The previous page's `nextCursor`.")

    @property
    def size(self) -> int:
        digits = self.limit.lstrip("0")
        if not (digits.isascii() and digits.isdigit()):
            return DEFAULT_LIMIT
        return min(int(digits[:4]), MAX_LIMIT)


@dataclass
class CursorPage[R]:
    rows: list[R]
    next_cursor: str

    def serialize[S](self, serializer: Callable[[R], S]) -> Page[S]:
        page: Page[S] = {"data": [serializer(row) for row in self.rows], "hasMore": False}
        if self.next_cursor:
            page["hasMore"], page["nextCursor"] = True, self.next_cursor
        return page


def paginate[R: Model](
    rows: QuerySet[R], *, size: int, cursor: str = "", order: str = NEWEST_FIRST
) -> CursorPage[R]:
    """`order` names a time field, with `-` for newest first."""
    time, key = _decode_cursor(cursor, rows.model)
    return build_page(list(_slice_page(rows, size, order, time, key)), size, order)


def filter_from_cursor[R: Model](
    rows: QuerySet[R], cursor: str, order: str = NEWEST_FIRST
) -> QuerySet[R]:
    """Return all `rows` after `cursor`, in `order`."""
    return _apply_keyset(rows, order, *_decode_cursor(cursor, rows.model))


def paginate_prepared[R: Model](
    rows: QuerySet[R], lookups: dict[str, Any], *, size: int, cursor: str
) -> CursorPage[R]:
    """`paginate(rows.filter(**lookups))` as a prepared query. `rows` must be a module constant."""
    time, key = _decode_cursor(cursor, rows.model)
    return build_page(_fetch_newest_rows(rows, size, _time=time, _key=key, **lookups), size)


@prepared_query
def _fetch_newest_rows[R: Model](
    rows: QuerySet[R], size: int, *, _time: Any, _key: Any, **lookups: Any
) -> QuerySet[R]:
    return _slice_page(rows.filter(**lookups), size, NEWEST_FIRST, _time, _key)


def _slice_page[R: Model](
    rows: QuerySet[R], size: int, order: str, time: Any, key: Any
) -> QuerySet[R]:
    """Select `size` + 1 rows. The extra row shows whether there is a next page."""
    return _apply_keyset(rows, order, time, key)[: size + 1]


def _apply_keyset[R: Model](rows: QuerySet[R], order: str, time: Any, key: Any) -> QuerySet[R]:
    field = order.lstrip("-")
    operator, tiebreaker = ("lt", "-pk") if order.startswith("-") else ("gt", "pk")
    if time is not None:
        # The first condition is redundant, but it is the one that an index can seek on.
        rows = rows.filter(
            Q(**{f"{field}__{operator}e": time}),
            Q(**{f"{field}__{operator}": time}) | Q(**{f"pk__{operator}": key}),
        )
    return rows.order_by(order, tiebreaker)


def build_page[R: Model](rows: list[R], size: int, order: str = NEWEST_FIRST) -> CursorPage[R]:
    """`rows` is sorted by `order`, and is longer than `size` if there is a next page."""
    if len(rows) <= size:
        return CursorPage(rows, "")
    last = rows[size - 1]
    position = f"{getattr(last, order.lstrip('-')).isoformat()} {last.pk}"
    return CursorPage(rows[:size], urlsafe_b64encode(position.encode()).decode().rstrip("="))


def _decode_cursor(cursor: str, model: type[Model]) -> tuple[Any, Any]:
    if not cursor:
        return None, None
    try:
        time, key = urlsafe_b64decode(cursor + "==").decode("ascii").split(" ", 1)
        if key.isprintable():
            pk = model._meta.pk.to_python(key)
            model._meta.pk.run_validators(pk)
            return parse_timestamp(time), pk
    except ValueError, ValidationError:
        pass
    raise invalid_input_error("cursor", "Use the nextCursor of an earlier page, unchanged.")
