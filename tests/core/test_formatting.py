import pytest
from django.template import engines

from kindgi_console.core.formatting import format_count


@pytest.mark.parametrize(
    ("share", "shown"),
    [(0, "0%"), (0.004, "1%"), (0.5, "50%"), (0.996, "99%"), (1, "100%"), (None, "–")],
)
def test_only_all_is_100_percent_and_only_none_is_0(share, shown):
    template = engines["django"].from_string("{% load test_set %}{{ share|percent }}")
    assert template.render({"share": share}) == shown


def test_a_noun_agrees_with_its_number():
    said = [format_count(number, "day") for number in (0, 1, 1.0, 1.5, 1_234_567)]
    assert said == ["0 days", "1 day", "1 day", "1.5 days", "1,234,567 days"]
