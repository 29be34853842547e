import pytest
from django.db import OperationalError, connection

from tests.support.actors import assert_error, assert_ok
from tests.support.browser import assert_accessible


def test_health_needs_no_sign_in(client, db):
    assert assert_ok(client.get("/health")) == {"status": "ok"}


def test_unknown_api_route_is_a_json_error_with_the_callers_request_id(admin):
    response = admin.get("/v1/nothing", headers={"X-Request-Id": "mine-1"})
    assert assert_error(response, 404, "route-not-found")["requestId"] == "mine-1"
    assert (response["X-Request-Id"], response["Cache-Control"]) == ("mine-1", "no-store")


@pytest.mark.parametrize("answered", [0, 2])
def test_a_page_says_when_the_database_stops_answering(admin, client, answered):
    """It may stop before the middleware knows who is asking, or after."""
    client.force_login(admin.user, "django.contrib.auth.backends.ModelBackend")
    client.raise_request_exception, queries = False, []

    def raise_error(execute, *arguments):
        queries.append(arguments)
        if len(queries) > answered:
            raise OperationalError
        return execute(*arguments)

    with connection.execute_wrapper(raise_error):
        response = client.get("/people")
    assert response.status_code == 503 and "not answering" in response.text


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_error_page_is_accessible(browse, scheme):
    page = browse(None, "/nothing", color_scheme=scheme)
    assert page.get_by_role("heading").inner_text() == "Not found"
    assert_accessible(page)
