import re

from tests.support.dependencies import ROOT


def extract_examples(page, language):
    """The fenced examples of a page under docs/."""
    text = (ROOT / "docs" / page).read_text("utf-8")
    found = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    assert found
    return found
