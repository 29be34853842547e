"""Masks credentials in well-known formats.

The patterns match plain text and JSON text at any level of escaping. A match never includes a
quotation mark or a part of an escape sequence, so masked JSON is still valid. Each pattern is
possessive or bounded, so matching takes linear time.
"""

import re
from typing import Any

from kindgi_console.core import jsonvalue

MASK = "[masked]"

_KEY = r"[A-Za-z0-9_-]"
_TOKEN = r"(?:[A-Za-z0-9._~+/-]|\\++/)"
# Not inside a word or base64 data. `\n` and `%20` count as separators.
_BOUNDARY = r"(?:(?<![A-Za-z0-9_+/\\-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
# What separates a header's name from its value, in HTTP, JSON, Python or a query string.
_SEPARATOR = r"""[\\"' ]{0,10}+[:=,][\\"' \[]{0,10}+"""
_SPACE = r"(?: {1,8}+|%20)"
_PEM_LABEL = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_PEM_BREAK = r"(?:\s|\\++[nrt])"

# The pattern of the rest of a key, by its prefix.
_PREFIXED_KEYS = {
    "sk-": rf"(?:(?:proj|ant|svcacct|admin|or|lf)-|(?=[A-Za-z0-9]{{20}})){_KEY}{{20,}}+",
    **dict.fromkeys(["xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-", "glpat-"], _KEY + "{20,}+"),
    **dict.fromkeys(["xai-", "pplx-", "hf_", "gsk_", "npm_"], r"[A-Za-z0-9]{30,}+"),
    **dict.fromkeys(["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], r"[A-Za-z0-9]{30,}+"),
    **dict.fromkeys(["github_pat_", "lsv2_"], _KEY + "{30,}+"),
    **dict.fromkeys(["sk_live_", "sk_test_", "rk_live_", "whsec_"], r"[A-Za-z0-9]{20,}+"),
    **dict.fromkeys(["AKIA", "ASIA"], r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    "AIza": _KEY + "{35,}+",
    "eyJ": rf"{_KEY}{{8,}}+\.eyJ{_KEY}{{8,}}+\.{_KEY}*+",
}
# Each is the context, which is kept, and the credential.
_FORMATS = [
    ("", rf"kgi_{_KEY}{{20,}}+"),
    ("", _BOUNDARY + f"(?:{'|'.join(prefix + rest for prefix, rest in _PREFIXED_KEYS.items())})"),
    (
        rf"(?:[Aa]uthorization|AUTHORIZATION){_SEPARATOR}(?i:bearer|basic|token){_SPACE}",
        rf"(?![a-z]{{1,15}}+(?!{_TOKEN})){_TOKEN}{{6,}}+=*+",
    ),
    (rf"(?:[Bb]earer|BEARER){_SPACE}", rf"(?=[\w.~+/-]{{0,64}}[0-9A-Z]){_TOKEN}{{20,}}+=*+"),
    (rf"(?i:api-key){_SEPARATOR}", _KEY + "{20,}+"),
    (rf"(?i:secret_access_key){_SEPARATOR}", _TOKEN + "{40,}+"),
    (r"://[\w.%+-]{0,100}+:", r"""[^\s\\"'/@,\[\]{}<>$]{1,200}+(?=@)"""),
    (
        "",
        rf"-----BEGIN{_PEM_LABEL}(?:{_PEM_BREAK}++[A-Za-z-]{{1,20}}: [\w,. -]{{1,80}}+){{0,4}}+"
        rf"(?:{_PEM_BREAK}*+(?:[A-Za-z0-9+/=]|\\++/)++(?={_PEM_BREAK}*+-----END)"
        rf"|{_PEM_BREAK}*+(?:[A-Za-z0-9+/=]|\\++/){{16,}}+)++"
        rf"(?:{_PEM_BREAK}*+(?:=[\w+/]{{4}}{_PEM_BREAK}*+)?-----END{_PEM_LABEL})?",
    ),
]
_CREDENTIAL = re.compile("|".join(f"{context}({secret})" for context, secret in _FORMATS), re.ASCII)


def _build_prefix_pattern(last_character: str) -> str:
    prefixes = [prefix for prefix in [*_PREFIXED_KEYS, "kgi_"] if prefix.endswith(last_character)]
    return f"(?={_KEY}{{16}})(?:{'|'.join(f'(?<={prefix})' for prefix in prefixes)})"


# `_CREDENTIAL` is far slower than a pattern that starts with a literal character, so it runs only
# on text that one of these matches. Together they match every text that `_CREDENTIAL` does.
_PREFILTERS = {
    "_": re.compile(rf"_(?:{_build_prefix_pattern('_')}|(?i:access_key))"),
    "-": re.compile(rf"-(?:{_build_prefix_pattern('-')}|(?i:key)|BEGIN)"),
    "I": re.compile(r"I(?:A(?<=A[KS]IA)|za|ZATION)"),
    "J": re.compile(r"J(?<=eyJ)"),
    "z": re.compile(rf"zation{_SEPARATOR}"),
    "b": re.compile(r"bearer"),
    "B": re.compile(r"B(?:earer|EARER)"),
    "@": re.compile(r"://[\w.%+-]{0,100}+:"),
}


def _may_contain_credential(text: str) -> bool:
    for character, pattern in _PREFILTERS.items():
        if character in text and pattern.search(text):
            return True
    return False


def has_credentials(text: str) -> bool:
    return _may_contain_credential(text) and _CREDENTIAL.search(text) is not None


def _mask_match(match: re.Match[str]) -> str:
    return match.string[match.start() : match.start(match.lastindex or 0)] + MASK


def mask_text(text: str) -> str:
    """Replace each credential in `text`, which may be JSON text, with `MASK`."""
    return _CREDENTIAL.sub(_mask_match, text) if _may_contain_credential(text) else text


def mask_credentials(value: Any) -> Any:
    """Mask every string of a JSON value. Returns `value` itself if it has no credential."""
    text = jsonvalue.dumps(value)
    masked = mask_text(text)
    return value if masked == text else jsonvalue.load_stored(masked)


def find_credentials(text: str) -> list[str]:
    """The substrings that `mask_text` replaces."""
    matches = _CREDENTIAL.finditer(text) if _may_contain_credential(text) else ()
    return [match[match.lastindex or 0] for match in matches]
