"""Part of the migrations that import it, so it must never change."""

from collections.abc import Callable
from typing import Any

_OBJECTS = {
    "sqlite": [
        *(("TRIGGER", suffix) for suffix in ("_drop", "_change")),
        *(("TABLE", suffix) for suffix in ("_terms", "", "_mark")),
    ],
    "postgresql": [("INDEX", ""), ("INDEX", "_wide")],
}


def build_index_drop(table: str) -> Callable[[Any, Any], None]:
    """Return a `RunPython` function. `install_indexes` creates the index again after `migrate`."""

    def drop_index(apps: Any, schema_editor: Any) -> None:
        for kind, suffix in _OBJECTS[schema_editor.connection.vendor]:
            schema_editor.execute(f"DROP {kind} IF EXISTS {table}_search{suffix}")

    return drop_index
