"""Stored JSON as an HTTP response, without parsing it."""

from collections.abc import Iterator, Mapping

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

from kindgi_console.core import jsonvalue

# Indentation multiplies the size of deep values, so the number of values is limited too.
_MAX_INDENTED_LENGTH, _MAX_INDENTED_VALUES = 1_000_000, 20_000
_CHUNK_SIZE = 2**16


def raw_json_response(members: Mapping[str, str], *, filename: str) -> HttpResponseBase:
    """Show an object of the JSON texts in `members` indented or, if large, as a download."""
    if sum(map(len, members.values())) <= _MAX_INDENTED_LENGTH:
        text = "".join(_iter_chunks(members))
        if sum(map(text.count, ",[{")) <= _MAX_INDENTED_VALUES:
            indented = jsonvalue.format_pretty(jsonvalue.wrap_raw(text))
            return HttpResponse(indented, "text/plain; charset=utf-8")
    headers = {"Content-Disposition": content_disposition_header(True, filename)}
    return StreamingHttpResponse(_iter_chunks(members), "application/json", headers=headers)


def _iter_chunks(members: Mapping[str, str]) -> Iterator[str]:
    for index, (name, text) in enumerate(members.items()):
        yield f'{"," if index else "{"}"{name}":{"" if text else "null"}'
        for offset in range(0, len(text), _CHUNK_SIZE):
            yield text[offset : offset + _CHUNK_SIZE]
    yield "}"
