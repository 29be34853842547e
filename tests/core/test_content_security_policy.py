import pytest
from django.conf import settings

EXPECTED_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none';"
    " form-action 'self'; frame-ancestors 'none'"
)


@pytest.mark.parametrize("method", ["get", "delete"])
@pytest.mark.parametrize(
    "path", ["/", "/health", "/v1/runs", "/v1/missing", f"{settings.STATIC_URL}icon.svg"]
)
def test_every_response_has_the_same_policy(client, db, method, path):
    response = getattr(client, method)(path)
    response.getvalue()  # Closes a static file.
    assert response["Content-Security-Policy"] == EXPECTED_POLICY
