import re

from tests.support.dependencies import ROOT

# An attribute or a tag argument that starts with `/`, or a path segment appended to a variable.
HARD_CODED_PATH = re.compile(r"""=["']/|(?:%}|}})/[a-z]""")


def test_templates_have_no_hard_coded_paths():
    templates = list((ROOT / "templates").rglob("*.html"))
    assert templates
    violations = [
        f"{template}:{line_number}"
        for template in templates
        for line_number, line in enumerate(template.read_text().splitlines(), 1)
        if HARD_CODED_PATH.search(line)
    ]
    assert violations == [], "Use {% url %} with a named route."
