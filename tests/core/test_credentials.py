import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kindgi_console.core.credentials import MASK, mask_credentials, mask_text

BODY = "A1b2C3d4E5" * 4
PEM_LINES = f"\n{BODY}/+{BODY}\n{BODY}\nQQ==\n"
# Each is the text before the credential, the credential, and the text after it.
CREDENTIALS = [
    *[
        ("key: ", prefix + BODY, " end")
        for prefix in ("kgi_", "sk-", "sk-proj-", "sk-ant-api03-", "AIza", "ghp_", "github_pat_")
    ],
    *[("x\n", prefix + BODY, "") for prefix in ("xoxb-", "hf_", "sk_live_", "glpat-", "gsk_")],
    ("", "AKIA" + "ABCDEFGH23456789", "."),
    ("t=", f"eyJ{BODY}.eyJ{BODY}.{BODY}", "&a=1"),
    ("Authorization: Bearer ", "abc123", ""),
    ('{"authorization": "Basic ', "dXNlcjpwYXNz==", '"}'),
    ("AUTHORIZATION=Token%20", BODY, ""),
    ("send Bearer ", BODY, " along"),
    ("{'X-Api-Key': '", BODY, "'}"),
    ("AWS_SECRET_ACCESS_KEY=", BODY[:20] + "/" + BODY[:19], ""),
    ("postgres://shop:", "hunter2!", "@db/shop"),
    ("", f"-----BEGIN RSA PRIVATE KEY-----{PEM_LINES}-----END RSA PRIVATE KEY-----", "\nThanks"),
    ("", f"-----BEGIN PRIVATE KEY-----\n{BODY}\n{BODY}", "\nwas cut off"),
]


@pytest.mark.parametrize(("before", "credential", "after"), CREDENTIALS)
def test_credential_is_masked_at_every_level_of_json_escaping(before, credential, after):
    text, expected = before + credential + after, before + MASK + after
    for _ in range(3):
        assert mask_credentials({"values": [text]}) == {"values": [expected]}
        text, expected = json.dumps(text), json.dumps(expected)


@pytest.mark.parametrize(
    "text",
    [
        "Bearer bonds are paid to the bearer immediately",
        "Authorization: Bearer token",
        "Authorization: Bearer $KINDGI_API_TOKEN",
        f"risk-{BODY} and sk-learn-is-not-a-secret-of-any-kind",
        "https://example.com:8080/@ada, mailto:ada@example.com",
        f"data:image/png;base64,AAAA+AIza{BODY}/AAAA",
        "It starts with -----BEGIN PRIVATE KEY----- and then the key",
        "ASIAPACIFICREGIONALOFFICE",
    ],
)
def test_ordinary_text_is_unchanged(text):
    assert mask_text(text) == text


FRAGMENTS = [part for parts in CREDENTIALS for part in parts] + list('\\"\n\b/:@,')


@given(st.lists(st.lists(st.sampled_from(FRAGMENTS)).map("".join), max_size=5))
def test_masking_keeps_json_valid_and_its_structure(strings):
    masked = mask_credentials([json.dumps(strings)])
    assert len(json.loads(masked[0])) == len(strings)
