"""Table columns that are rendered by template partials."""

from collections.abc import Callable
from functools import partial

from django.utils.html import format_html
from django.utils.safestring import SafeString
from django_tables2 import Column, Table


class PartialColumn(Column):
    """A column whose cells `render_rows` renders with a partial of `template`."""

    def __init__(self, template: str, partial_name: str, heading: str) -> None:
        super().__init__(verbose_name=heading, orderable=False)
        self.template_name = f"{template}#{partial_name}"


def make_column_factory(template: str) -> Callable[[str, str], PartialColumn]:
    return partial(PartialColumn, template)


def render_rows(table: Table) -> list[SafeString]:
    """Render each row's cells with `record`, in the context of `{% render_table %}`.

    Every column must be a `PartialColumn`. `BoundRow.items` is not used, because it resolves an
    accessor and calls `inspect.signature` for each cell.
    """
    context = table.context
    get_template = context.template.engine.get_template
    columns = [
        (format_html('<td class="col-{}">', column.name), get_template(column.column.template_name))
        for column in table.columns
    ]
    rows = []
    for record in table.data:
        with context.push(record=record):
            cells = (f"{start_tag}{cell.render(context)}</td>" for start_tag, cell in columns)
            rows.append(SafeString("".join(cells)))
    return rows
