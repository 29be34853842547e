import django_tables2 as tables

from kindgi_console.core.tables import make_column_factory

_cell = make_column_factory("records/to_fix_cells.html")


class CorrectionsTable(tables.Table):
    """Its records are `CorrectionRow`s."""

    pick = _cell("pick", "Select")
    reason = _cell("reason", "What is wrong")
    agent = _cell("agent", "Agent")
    author = _cell("author", "From")
    status = _cell("status", "Status")
    menu = _cell("menu", "Actions")

    class Meta:
        attrs = {"class": "to-fix"}
        row_attrs = {"data-stop": "", "tabindex": "-1"}
