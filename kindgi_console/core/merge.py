"""Three-way merge of a form's fields, for records that two people can edit at once."""

from collections.abc import Mapping
from typing import Any


def merge_fields(
    *, initial: Mapping[str, Any], submitted: Mapping[str, Any], current: Mapping[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """Return `current` with the submitted edits applied, and the names of conflicting fields.

    `initial` is what the form showed. A field conflicts when it was edited in the form and has
    since been stored with a third value; the merged result has the submitted one.
    """
    edits = {name: value for name, value in submitted.items() if value != initial.get(name)}
    conflicts = [name for name in edits if current[name] not in (initial.get(name), edits[name])]
    return {**current, **edits}, conflicts
