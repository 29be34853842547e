"""Client for the configured OpenAI-compatible chat completions endpoint."""

import math
import random
import re
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Self
from urllib.parse import quote, unquote, unquote_plus, urlsplit

from django.conf import settings

from corrections.test_set.llm_response import (
    ChatCompletion,
    LLMError,
    parse_completion,
    read_token_counts,
)
from kindgi_console.core import jsonvalue
from kindgi_console.core.text import make_excerpt, sanitize_text

MAX_ATTEMPTS, INITIAL_RETRY_DELAY, MAX_RETRY_DELAY = 4, 1.0, 60
# For the estimated usage of a timed-out call, which the provider bills but never reports.
BYTES_PER_TOKEN, OUTPUT_TOKENS_PER_SECOND = 4, 100
# Providers reject these in a request without `tools`, such as the judge's.
_TOOL_OPTIONS = ("tool_choice", "parallel_tool_calls")
_DECIMAL = re.compile(r"[0-9]+(\.[0-9]+)?")


@dataclass
class LLMUsage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


class LLMClient:
    """Thread-safe. `usage` accumulates calls and tokens; `stop()` rejects further calls."""

    def __init__(self) -> None:
        import httpx  # Only a server with a model needs it.

        self.usage = LLMUsage()
        self.reports_token_counts = False
        self._max_output_tokens = 0
        self._usage_lock, self._stopped = threading.Lock(), threading.Event()
        self._http = httpx.Client(
            timeout=settings.MODEL_TIMEOUT, trust_env=not _is_local_endpoint()
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def stop(self) -> None:
        self._stopped.set()

    def reserve_call(self) -> None:
        """Runs before each billable request. A subclass raises here to enforce a budget."""

    def chat(
        self, messages: list[dict[str, Any]], tools: list[Any] | None = None
    ) -> ChatCompletion:
        content = self._post(_build_body(messages, tools))
        try:
            completion = jsonvalue.loads(content)
        except jsonvalue.InvalidJsonError:
            completion = None
        input_tokens, output_tokens = read_token_counts(completion)
        self._record_call(input_tokens, output_tokens)
        if input_tokens:
            self.reports_token_counts = True
        return parse_completion(completion)

    def _post(self, body: bytes) -> bytes:
        import httpx

        headers = {"Content-Type": "application/json"}
        if settings.MODEL_KEY:
            headers["Authorization"] = f"Bearer {settings.MODEL_KEY}"
        delay, is_reserved = 0.0, False
        for attempt in range(MAX_ATTEMPTS):
            if not is_reserved:
                self.reserve_call()
                is_reserved = True
            if self._stopped.wait(min(delay, MAX_RETRY_DELAY)):
                raise LLMError("Stopped.")
            delay = INITIAL_RETRY_DELAY * 2**attempt * random.uniform(0.5, 1)
            try:
                response = self._http.post(_build_url(), content=body, headers=headers)
            except httpx.TimeoutException as error:
                error_message = f"The model did not answer in {settings.MODEL_TIMEOUT:g} seconds."
                # After any other timeout, the provider has not received the request.
                if isinstance(error, httpx.ReadTimeout):
                    self._record_timeout(body)
                    is_reserved = False
                continue
            except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
                # The exception message may quote a header or URL that contains the key.
                error_message = f"The model can't be reached ({type(error).__name__})."
                continue
            if response.is_success:
                return response.content
            error_message = _format_http_error(response.status_code, response.text)
            if response.status_code < 500 and response.status_code not in (408, 429):
                break
            if (retry_delay := _parse_retry_delay(response.headers)) is not None:
                delay = retry_delay
        raise LLMError(error_message)

    def _record_timeout(self, body: bytes) -> None:
        generated_tokens = math.ceil(settings.MODEL_TIMEOUT * OUTPUT_TOKENS_PER_SECOND)
        input_tokens = math.ceil(len(body) / BYTES_PER_TOKEN)
        self._record_call(input_tokens, max(generated_tokens, self._max_output_tokens))

    def _record_call(self, input_tokens: int, output_tokens: int) -> None:
        with self._usage_lock:
            self.usage.calls += 1
            self.usage.input_tokens += input_tokens
            self.usage.output_tokens += output_tokens
            self._max_output_tokens = max(self._max_output_tokens, output_tokens)


def _build_body(messages: list[dict[str, Any]], tools: list[Any] | None) -> bytes:
    body = settings.MODEL_EXTRA_BODY | {"model": settings.MODEL, "messages": messages}
    if tools:
        return jsonvalue.encode(body | {"tools": tools})
    return jsonvalue.encode({name: body[name] for name in body if name not in _TOOL_OPTIONS})


def _build_url() -> str:
    url = urlsplit(settings.MODEL_URL)
    return url._replace(path=f"{url.path.rstrip('/')}/chat/completions", fragment="").geturl()


def _parse_retry_delay(headers: Mapping[str, str]) -> float | None:
    """Seconds, from `retry-after-ms`, or from `Retry-After` as a number or an HTTP date."""
    if _DECIMAL.fullmatch(milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    if _DECIMAL.fullmatch(retry_after := headers.get("retry-after", "")):
        return float(retry_after)
    try:
        date = parsedate_tz(retry_after)
        return max(mktime_tz(date) - time.time(), 0) if date else None
    except ValueError, OverflowError:
        return None


def _is_local_endpoint() -> bool:
    """A loopback endpoint bypasses the proxy, which can't reach it and must not see its key."""
    return urlsplit(settings.MODEL_URL).hostname in ("localhost", "127.0.0.1", "::1")


def _format_http_error(status: int, body: str) -> str:
    if status in (401, 403):
        # Providers quote part of a key that they reject.
        return f"The model's server answered {status}. Check KINDGI_MODEL_KEY."
    reason = make_excerpt(sanitize_text(_mask_secrets(body)), 300) or "no reason given"
    return f"The model's server answered {status}: {reason}"


def _mask_secrets(text: str) -> str:
    """Any query parameter of `MODEL_URL` except `api-version` may hold a key."""
    url = urlsplit(settings.MODEL_URL)
    parameters = [pair for pair in url.query.split("&") if not pair.startswith("api-version=")]
    values = [pair.partition("=")[2] or pair for pair in parameters]
    secrets = {
        decode(value)
        for value in (settings.MODEL_KEY, url.password or "", *values)
        for decode in (str, unquote, unquote_plus)
    }
    # An error response may quote a value percent-encoded or JSON-escaped.
    secrets |= {
        encoded
        for secret in secrets
        for encoded in (quote(secret), quote(secret, safe=""), secret.replace("/", r"\/"))
    }
    pattern = "|".join(map(re.escape, sorted(secrets - {""}, key=len, reverse=True)))
    return re.sub(pattern, "(the key)", text) if pattern else text


def is_llm_configured() -> bool:
    return bool(settings.MODEL_URL and settings.MODEL)
