"""Evaluators who answer through the real pages, without a browser."""

import re
from urllib.parse import urlencode
from urllib.request import urlopen


def hidden_fields(html):
    """Those of the page's first form."""
    form = html[html.index("<form") : html.index("</form>")]
    return dict(re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', form))


def choices(html):
    return re.findall(r'<button[^>]* name="choice" value="(\w+)"', html)


def has_question(html):
    return 'name="choice"' in html


def answer_all(client, path, choose=lambda html: choices(html)[0], most=10_000):
    """Consent, answer up to ``most`` questions with Django's test client, and return the page that follows."""
    html = client.post(path, {"start": "yes"}, follow=True).text
    while has_question(html) and most:
        html = client.post(path, hidden_fields(html) | {"choice": choose(html)}, follow=True).text
        most -= 1
    return html


def fetch(url, form=None):
    """GET, or POST and follow the redirect, on a server of the test's own."""
    with urlopen(url, form and urlencode(form).encode(), timeout=30) as response:
        return response.read().decode()
