"""A migration must have the same effect in every later release."""

import ast
import inspect
import sys

from django.db.migrations.loader import MigrationLoader

from kindgi_console.core.migrations import _search_index

# Django serializes a field's class and its default as references to their modules.
ALLOWED_NAMES = {"kindgi_console.core.fields.JsonTextField", "kindgi_console.core.clock.now"}
ALLOWED_MODULES = {name.rpartition(".")[0] for name in ALLOWED_NAMES}


def find_application_references(source):
    references = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            references |= {
                alias.name
                for alias in node.names
                if alias.asname or alias.name not in ALLOWED_MODULES
            }
        elif isinstance(node, ast.ImportFrom) and node.module != _search_index.__name__:
            module = "." * node.level + (node.module or "")
            references |= {f"{module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) in ALLOWED_MODULES:
            references.add(ast.unparse(node))
    libraries = {"django", *sys.stdlib_module_names}
    return {name for name in references - ALLOWED_NAMES if name.split(".")[0] not in libraries}


def test_migrations_use_no_application_code():
    migrations = MigrationLoader(None).disk_migrations.values()
    modules = [_search_index, *(sys.modules[migration.__module__] for migration in migrations)]
    assert len(modules) > 20
    for module in modules:
        assert not find_application_references(inspect.getsource(module)), module.__name__


def test_application_references_are_detected():
    source = "from ..models import Run\nimport corrections\nkindgi_console.core.clock.other()"
    expected = {"..models.Run", "corrections", "kindgi_console.core.clock.other"}
    assert find_application_references(source) == expected
