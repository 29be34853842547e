"""Authentication from the headers alone, before a large body is stored."""

from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.core.handlers.wsgi import WSGIRequest
from django.db import close_old_connections

from kindgi_console.access.authentication import BearerToken
from kindgi_console.access.caller import Caller
from kindgi_console.core.error_handlers import is_api_request
from kindgi_console.core.exceptions import ApplicationError
from kindgi_console.server.gateway.environ import Environ


def authenticate_sender(environ: Environ) -> str:
    """Return the sender's actor id, or raise `ApplicationError`. The view checks permissions."""
    close_old_connections()
    request = WSGIRequest(dict(environ))
    if is_api_request(request):
        return BearerToken()(request).actor_id
    request.session = SessionStore(request.COOKIES.get(settings.SESSION_COOKIE_NAME))
    user = get_user(request)
    if not user.is_authenticated:
        message = "You are signed out. Sign in from another tab, then try again here."
        raise ApplicationError(403, "auth-missing", message)
    return Caller(user).actor_id
