"""Queries that are compiled to SQL once, for the requests that run most often.

Building a QuerySet and its SQL takes about ten times as long as the database takes to execute it.
Only the SQL is cached, never a result.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache, wraps
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS
from django.db.models import Expression, QuerySet
from django.db.models.expressions import RawSQL

from kindgi_console.core.connections import adapt_parameter, get_connection

RowFactory = Callable[[Sequence[Any]], Any]


def prepared_query[T](build: Callable[..., QuerySet[Any, T]]) -> Callable[..., list[T]]:
    """Makes a function that returns a QuerySet return its rows: models, or tuples.

    Keyword arguments are the query's values. `build` gets placeholders for them, which it can only
    pass to lookups; None, True and False are passed unchanged. A list is for `__in`. Positional
    arguments are passed unchanged too, and each distinct value compiles a separate statement.
    Models come with their `select_related` ones, and without annotations.
    """

    @lru_cache(256)
    def get_statement(
        constants: tuple[Hashable, ...], *shapes: tuple[str, Any]
    ) -> _PreparedStatement:
        placeholders = {name: _build_placeholder(name, shape) for name, shape in shapes}
        return _PreparedStatement(build(*constants, **placeholders))

    @wraps(build)
    def execute_query(*constants: Hashable, **values: Any) -> list[T]:
        shapes = [(name, _get_parameter_shape(value)) for name, value in values.items()]
        return get_statement(constants, *shapes).execute(values)

    return execute_query


def first_or_none[T](rows: list[T]) -> T | None:
    return rows[0] if rows else None


def _get_parameter_shape(value: Any) -> Any:
    """Lists are padded to a power of two, so that few statements serve every length."""
    if type(value) is list:
        return range(1 << (len(value) - 1).bit_length()) if value else ()
    return value if value is None or type(value) is bool else ...


def _build_placeholder(name: str, shape: Any) -> Any:
    if type(shape) is range:
        return RawSQL(
            ", ".join(["%s"] * len(shape)), [_ParameterReference(name, index) for index in shape]
        )
    return _Placeholder(name) if shape is ... else shape


class _Placeholder(Expression):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (_ParameterReference(self.name),)


@dataclass(frozen=True, slots=True)
class _ParameterReference:
    name: str
    index: int | None = None

    def resolve_value(self, values: dict[str, Any]) -> Any:
        value = values[self.name]
        return value if self.index is None else value[self.index % len(value)]


class _PreparedStatement:
    def __init__(self, rows: QuerySet[Any, Any]) -> None:
        compiler = rows.query.get_compiler(connection=get_connection())
        self.params: Sequence[Any]
        try:
            self.sql, self.params = compiler.as_sql()
        except EmptyResultSet:
            self.sql = ""
            return
        columns = [column for column, *_ in compiler.select]
        self.converters = compiler.get_converters(columns)
        self.create_row = (
            tuple if rows.query.selected else _build_model_factory(compiler.klass_info, columns)
        )

    def execute(self, values: dict[str, Any]) -> list[Any]:
        if not self.sql:
            return []
        db = get_connection()
        params = [
            adapt_parameter(param.resolve_value(values), db)
            if type(param) is _ParameterReference
            else param
            for param in self.params
        ]
        with db.cursor() as cursor:
            cursor.execute(self.sql, params)
            return [self._read_row(list(row), db) for row in cursor.fetchall()]

    def _read_row(self, values: list[Any], db: Any) -> Any:
        for index, (converters, column) in self.converters.items():
            if values[index] is not None:
                for convert in converters:
                    values[index] = convert(values[index], column, db)
        return self.create_row(values)


def _build_model_factory(klass_info: dict[str, Any], columns: list[Any]) -> RowFactory:
    model, field_indexes = klass_info["model"], klass_info["select_fields"]
    field_slice = slice(field_indexes[0], field_indexes[-1] + 1)
    names = [column.target.attname for column in columns[field_slice]]
    pk_index = field_slice.start + names.index(model._meta.pk.attname)
    related = [
        (related_info["field"].cache_name, _build_model_factory(related_info, columns))
        for related_info in klass_info.get("related_klass_infos", ())
    ]

    def create_instance(values: Sequence[Any]) -> Any:
        if values[pk_index] is None:
            return None
        row = model.from_db(DEFAULT_DB_ALIAS, names, values[field_slice])
        for name, create_related in related:
            row._state.fields_cache[name] = create_related(values)
        return row

    return create_instance
