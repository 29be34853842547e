"""The `--table` output format."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from kindgi_console.cli.terminal import Columns, escape_control_characters
from kindgi_console.core import jsonvalue
from kindgi_console.core.text import make_excerpt

CELL_LENGTH, VALUE_LENGTH = 80, 2000
_TIME = re.compile(r"[\d-]{10}T[\d:.]{12}Z")


def print_table(result: dict[str, Any], columns: Columns | None) -> None:
    """Print one row per entry of `result["data"]` if `columns` is set, else one row per field."""
    table = Table(box=None, pad_edge=False, show_header=bool(columns))
    if columns:
        for index, heading in enumerate(columns):
            # The first column is an id that users copy into other commands, so it never wraps.
            table.add_column(Text(heading, no_wrap=True), no_wrap=index == 0)
        for row in result["data"]:
            table.add_row(*(_build_column_cell(row, source) for source in columns.values()))
    else:
        table.add_column(style="bold", no_wrap=True)
        table.add_column(overflow="fold")
        for name, value in result.items():
            if isinstance(value, Iterator):
                value = f"({sum(1 for _ in value):,})"
            table.add_row(_build_cell(name, CELL_LENGTH), _build_cell(value, VALUE_LENGTH))
    console = Console()
    if not console.is_terminal:
        console.width = 2 * VALUE_LENGTH  # Do not wrap piped output.
    console.print(table)


def _build_column_cell(row: Any, source: str | Callable[[Any], Any]) -> Text:
    if callable(source):
        value = source(row)
    else:
        value = jsonvalue.resolve_pointer(row, jsonvalue.build_pointer(*source.split(".")))
    if isinstance(value, str) and _TIME.fullmatch(value):
        value = f"{value[:10]} {value[11:16]}Z"
    cell = _build_cell(None if value is jsonvalue.MISSING else value, CELL_LENGTH)
    cell.no_wrap = True
    return cell


def _build_cell(value: Any, length: int) -> Text:
    """`Text`, because rich would read a string's brackets as markup."""
    text = "" if value is None else value if isinstance(value, str) else jsonvalue.dumps(value)
    return Text(escape_control_characters(make_excerpt(text, length)))
