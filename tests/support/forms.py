"""Reading a rendered form, to post it later as a stale tab or a reload would."""

from html.parser import HTMLParser


class FormParser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms = []

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        if tag == "form":
            self.forms.append({})
        elif tag in ("input", "button") and self.forms and "name" in attributes:
            self.forms[-1].setdefault(attributes["name"], attributes.get("value") or "")


def read_form(response, field, value=None):
    """The inputs of the first form that has `field`, with `value` if that is given."""
    parser = FormParser()
    parser.feed(response.text)
    return next(form for form in parser.forms if field in form and value in (None, form[field]))
