import pytest

from tests.runs.test_importing import import_records


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('{"input": "Größe"}'.encode("latin-1"), "it is not UTF-8 text; save it as UTF-8."),
        (b'{"input": "cut', "it ends too early; check for a missing quotation mark or bracket."),
        ('{"input": "é" "b"}'.encode(), "commas and brackets near character 15."),
        (b'{"input": "a",}', "it has an extra comma near character 15."),
        (b'{"input": %s}' % (b"9" * 5000), "it has a number that is too large."),
        (b'{"resourceSpans": [{"scopeSpans": 3}]}', "[0].scopeSpans has the wrong type or value."),
    ],
    ids=range(6),
)
def test_error_has_no_codec_or_parser_text(app, line, expected):
    [error] = import_records(app, line)["errors"]
    assert error["message"].endswith(expected)
