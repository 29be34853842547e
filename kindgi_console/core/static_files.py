"""Static files are compressed as they are served, so installation needs no build step."""

from typing import Any

from django.http import HttpRequest
from django.middleware.gzip import GZipMiddleware
from whitenoise.middleware import WhiteNoiseMiddleware


class StaticFilesMiddleware(WhiteNoiseMiddleware):
    def serve(self, static_file: Any, request: HttpRequest) -> Any:
        response = WhiteNoiseMiddleware.serve(static_file, request)
        return GZipMiddleware(lambda _: response)(request)
