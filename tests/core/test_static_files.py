import gzip
import re

from django.conf import settings

from tests.support.dependencies import ROOT


def test_stylesheet_is_served_compressed_without_authentication(client):
    response = client.get(f"{settings.STATIC_URL}css/base.css", headers={"Accept-Encoding": "gzip"})
    assert gzip.decompress(response.getvalue()) == (ROOT / "static/css/base.css").read_bytes()
    assert response["Content-Type"].startswith("text/css")
    assert response["Cache-Control"].startswith("max-age=31536000")


def test_every_stylesheet_that_a_page_names_exists():
    pages = "".join(file.read_text() for file in (ROOT / "templates").rglob("*.html"))
    linked_names = set(re.findall(r"{% static 'css/(.*?)' %}", pages))
    assert linked_names == {file.name for file in (ROOT / "static/css").iterdir()}
