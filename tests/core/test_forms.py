"""`ConsoleForm`: binding, schema errors and the three-way merge."""

import pytest
from django.http import QueryDict

from kindgi_console.access.forms import ProjectDetailsForm, ServiceTokenForm
from kindgi_console.core.exceptions import ApplicationError, not_found_error


@pytest.mark.parametrize(
    ("submitted", "stored", "expected"),
    [("old", "theirs", "theirs"), ("mine", "old", "mine"), ("same", "same", "same")],
)
def test_an_edit_is_merged_with_the_stored_value(submitted, stored, expected):
    data = QueryDict(f"name={submitted}&initial-name=old")
    form = ProjectDetailsForm(data, initial={"name": stored})
    assert form.is_valid()
    assert form.cleaned_data["name"] == form["name"].value() == expected


def test_a_conflict_keeps_the_input_and_renders_the_stored_value_as_initial():
    form = ProjectDetailsForm(QueryDict("name=mine&initial-name=old"), initial={"name": "theirs"})
    html = form["name"].as_field_group()
    assert form.status_code == 409
    assert 'name="name" value="mine"' in html
    assert 'name="initial-name" value="theirs"' in html


def test_crlf_line_breaks_are_not_an_edit():
    data = QueryDict("description=a%0D%0Ab&initial-description=a%0Ab")
    form = ProjectDetailsForm(data, initial={"description": "theirs"})
    assert form.is_valid()
    assert form.cleaned_data["description"] == "theirs"


@pytest.mark.parametrize(
    ("wire_name", "field_name"),
    [("projectRole", "project_role"), ("for.id", "service"), ("other", "__all__")],
)
def test_an_application_error_is_attached_to_its_field(wire_name, field_name):
    form = ServiceTokenForm(QueryDict("life=30"))
    with form.capture_errors():
        raise ApplicationError(409, "conflict", "Conflict.", field=wire_name)
    assert (form.errors, form.status_code) == ({field_name: ["Conflict."]}, 409)


def test_an_application_error_without_a_field_propagates():
    with pytest.raises(ApplicationError), ServiceTokenForm(QueryDict()).capture_errors():
        raise not_found_error("project")
