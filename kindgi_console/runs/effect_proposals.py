"""Infers a tool's effect from its name. A wrong `read-only` hides regressions, so it is strict."""

import re

from kindgi_console.shapes.runs import ToolEffect

_READ_VERBS = frozenset(
    """
    calculate count describe fetch find get inspect list lookup read retrieve search show think
    view
    """.split()  # noqa: SIM905
)
_WRITE_VERBS = frozenset(
    """
    add apply approve archive assign block book buy cancel capture clear close confirm consume
    create deactivate delete deploy disable drop edit enable escalate exchange execute grant
    increment insert invite lock make mark merge modify move notify pay place pop post publish
    purge push put reject remove rename replace reserve reset restart revoke run save send set
    start stop submit suspend sync transfer unlock update upload upsert write
    """.split()  # noqa: SIM905
)
# Often nouns, as in `get_refund_status`, so they count only as the first word.
_AMBIGUOUS_WRITE_VERBS = frozenset({"charge", "refund", "return"})
_CONJUNCTIONS = frozenset({"and", "or", "then"})
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_NAMESPACE_SEPARATOR = re.compile(r"[./:]|__")


def propose_effect(tool: str) -> ToolEffect | None:
    """None if the name indicates neither effect, or both."""
    words = _split_words(_NAMESPACE_SEPARATOR.split(tool)[-1])
    if not words:
        return None
    if words[0] in _WRITE_VERBS | _AMBIGUOUS_WRITE_VERBS:
        return "writes"
    may_write = not (_WRITE_VERBS | _CONJUNCTIONS).isdisjoint(_split_words(tool))
    is_read = words[0] in _READ_VERBS or words in (["web", "search"], ["file", "search"])
    return "read-only" if is_read and not may_write else None


def _split_words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
