"""Print results. Runs contain untrusted text, so control characters are always escaped."""

import sys
from collections.abc import Iterator
from typing import Any

import click

from kindgi_console.cli.global_flags import get_global_flag
from kindgi_console.cli.tables import print_table
from kindgi_console.cli.terminal import Columns, escape_control_characters
from kindgi_console.core import jsonvalue


def print_notice(text: str) -> None:
    click.echo(escape_control_characters(text), file=sys.stderr)


def print_result(result: dict[str, Any], columns: Columns | None = None) -> None:
    """A value that is an iterator is printed as a list, without being held in memory."""
    if get_global_flag("quiet"):
        return
    if get_global_flag("style") == "table":
        print_table(result, columns)
        if cursor := result.get("nextCursor"):
            print_notice(f"There is more: add --cursor={cursor} or --all.")
        return
    for chunk in _iter_json_chunks(result, indented=get_global_flag("style") != "raw"):
        sys.stdout.buffer.write(escape_control_characters(chunk).encode())
    sys.stdout.buffer.flush()


def _iter_json_chunks(result: dict[str, Any], *, indented: bool) -> Iterator[str]:
    def format_newline(depth: int) -> str:
        return "\n" + "  " * depth if indented else ""

    def format_value(value: Any, depth: int) -> str:
        if indented:
            return jsonvalue.format_pretty(value).replace("\n", format_newline(depth))
        return jsonvalue.dumps(value)

    yield "{"
    for index, (name, value) in enumerate(result.items()):
        yield f"{',' if index else ''}{format_newline(1)}{format_value(name, 1)}:{' ' * indented}"
        if isinstance(value, Iterator):
            separator = "["
            for element in value:
                yield f"{separator}{format_newline(2)}{format_value(element, 2)}"
                separator = ","
            yield "[]" if separator == "[" else f"{format_newline(1)}]"
        else:
            yield format_value(value, 1)
    yield f"{format_newline(0)}}}\n"
