"""The base class and the fields of the console's forms.

A form declares widgets and normalizes input. Validation belongs to the schemas and services, which
the API uses too; `ConsoleForm.capture_errors` attaches their errors to the fields.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

from django import forms
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest
from pydantic import BaseModel, ValidationError
from pydantic.alias_generators import to_camel

from kindgi_console.core.exceptions import ApplicationError
from kindgi_console.core.schemas import convert_validation_error


class TextField(forms.CharField):
    """A text input, or a textarea if `rows` is given. `attrs` are HTML attributes."""

    def __init__(
        self, label: str, *, help_text: str = "", initial: Any = None, **attrs: Any
    ) -> None:
        attrs = {"dir": "auto", "autocomplete": "off", **attrs}
        widget = forms.Textarea(attrs) if "rows" in attrs else forms.TextInput(attrs)
        super().__init__(
            label=label, help_text=help_text, initial=initial, widget=widget, required=False
        )

    def to_python(self, value: Any) -> str:
        """Browsers post line breaks as CRLF."""
        return re.sub(r"\r\n?", "\n", super().to_python(value) or "")


class SelectField(forms.CharField):
    """A select. Unlike `ChoiceField`, it leaves validation to the schema or the service."""

    def __init__(
        self, label: str, choices: Iterable[Any] = (), *, initial: Any = None, **attrs: Any
    ) -> None:
        widget = forms.Select(attrs, choices)
        super().__init__(label=label, initial=initial, widget=widget, required=False)


class ConsoleBoundField(forms.BoundField):
    """`as_field_group` renders the label, the widget, and the error or the help text."""

    def __init__(self, form: forms.BaseForm, field: forms.Field, name: str) -> None:
        super().__init__(form, field, name)
        self.renderer = TemplatesSetting()

    @property
    def template_name(self) -> str:
        return "parts/field_group.html"

    @property
    def aria_describedby(self) -> str:
        return f"{self.id_for_label}-note" if self.errors or self.help_text else ""

    def build_widget_attrs(self, attrs: Any, widget: Any = None) -> dict[str, Any]:
        return {**super().build_widget_attrs(attrs, widget), "autofocus": bool(self.errors)}


class ConsoleForm(forms.Form):
    """Fields are snake_case here and camelCase in HTML, like those of `InputSchema`."""

    bound_field_class = ConsoleBoundField
    # On a page with several forms, the value of `do` that identifies a POST of this one.
    action: ClassVar[str] = ""
    # Maps `ApplicationError.field` to a field name, where it differs from the HTML name.
    error_aliases: ClassVar[dict[str, str]] = {}
    # The fields whose edits `clean` merges with changes stored since the form was rendered.
    merged_fields: ClassVar[tuple[str, ...]] = ()

    def __init__(self, data: Any = None, files: Any = None, **kwargs: Any) -> None:
        super().__init__(None if data is None else data.copy(), files, auto_id="%s", **kwargs)
        self.error_status = 400

    @classmethod
    def from_request(cls, request: HttpRequest, **kwargs: Any) -> Self:
        """Return a bound form if `request` is a POST of this form, else an unbound one."""
        is_submitted = request.method == "POST" and cls.action in ("", request.POST.get("do"))
        return cls(request.POST if is_submitted else None, **kwargs)

    @property
    def status_code(self) -> int:
        return self.error_status if self.errors else 200

    def add_prefix(self, field_name: str) -> str:
        return super().add_prefix(to_camel(field_name.removesuffix("_")))

    def set_choices(self, field_name: str, choices: Iterable[Any]) -> None:
        self.fields[field_name].widget.choices = choices

    def parse_as[M: BaseModel](self, schema: type[M], **defaults: Any) -> M:
        """Validate the non-blank fields that `schema` declares. `defaults` has camelCase keys."""
        aliases = {field.alias for field in schema.model_fields.values()}
        values = {self.add_prefix(name): value for name, value in self.cleaned_data.items()}
        values = {key: value for key, value in values.items() if key in aliases and value != ""}
        try:
            # Lax mode, because a form posts numbers as strings.
            return schema.model_validate(defaults | values, strict=False)
        except ValidationError as error:
            raise convert_validation_error(error.errors()[0]) from None

    @contextmanager
    def capture_errors(self) -> Iterator[None]:
        """Turn an `ApplicationError` that has a `field` into a form error."""
        try:
            yield
        except ApplicationError as error:
            if not error.field:
                raise
            names = {self.add_prefix(name): name for name in self.fields} | self.error_aliases
            self.add_error(names.get(error.field), error.message)
            self.error_status = error.status

    def clean(self) -> None:
        """Three-way merge: an unedited field takes the stored value, and a conflict is an error.

        `initial` must be the stored values. Read, validate and save in one `write_transaction`.
        """
        for bound in (self[name] for name in self.merged_fields):
            if bound.html_initial_name not in self.data or bound.errors:
                continue
            original, submitted, stored = (
                bound.field.to_python(value)
                for value in (self.data[bound.html_initial_name], bound.data, bound.initial)
            )
            if submitted == original:
                self.cleaned_data[bound.name] = stored
                self.data[bound.html_name] = stored  # type: ignore[index]
            elif stored not in (original, submitted):
                change = f"changed to “{stored}”" if stored else "cleared"
                message = f"This was {change} after you opened the page."
                self.add_error(bound.name, f"{message} Save again to replace that.")
                self.error_status = 409
