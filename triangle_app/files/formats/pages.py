"""A saved web page: its article without the menus, and the details that the page states for search engines."""

import json
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from triangle_app.files.dates import parse_date
from triangle_app.files.file import PAGE_SUFFIXES, File
from triangle_app.files.formats.documents import document_batches
from triangle_app.files.markup import node_text, parse_html
from triangle_app.files.records import Batch
from triangle_app.files.values import as_text

SUFFIXES = PAGE_SUFFIXES
# A page with fewer links has no menus or teasers to find, and the extractor could only lose text.
FEW_LINKS = 10
MANY_LINKS = 5_000  # Beyond which the extractor takes too long.
_FURNITURE = (
    "nav, aside, footer, body > header, [role=navigation], [role=banner], [role=contentinfo], [role=complementary], "
    "[role=search], [role=dialog]"
)
# For each detail, its name in JSON-LD and then the tags that may state it.
_DETAILS = {
    "url": ("", "link[rel=canonical]", "meta[property='og:url']"),
    "published": (
        "datePublished",
        "meta[property='article:published_time']",
        "[itemprop~=datePublished]",
        "meta[name=date], meta[name=pubdate], meta[name='DC.date.issued']",
        "time[datetime]",
    ),
    "category": ("articleSection", "meta[property='article:section']"),
    "author": ("author", "meta[name=author]"),
    "source": ("publisher", "meta[property='og:site_name']"),
    "language": ("inLanguage", "html[lang]"),
    "summary": ("description", "meta[property='og:description']", "meta[name=description]"),
    "image": ("", "meta[property='og:image']"),
    "title": ("headline", "meta[property='og:title']"),
}


def matches(file: File) -> bool:
    return file.is_page


def read(file: File) -> Iterator[Batch]:
    page = parse_html(file.whole_text)
    cells = _details(page)
    is_one = "published" in cells and page.css_first("meta[content=article], script[type='application/ld+json']")
    title = cells["title"] = _title(page, cells.get("title", ""))
    parts = [] if is_one else _parts(page)
    text = (FEW_LINKS <= len(page.css("a[href]")) <= MANY_LINKS and _extracted(file.whole_text)) or _main_text(page)
    return document_batches(file, cells | {"text": text.removeprefix(title + "\n")}, parts)


def _details(page: Any) -> dict[str, str]:
    stated, cells = _linked_data(page), {}
    for name, (key, *selectors) in _DETAILS.items():
        tags = [node.attributes for node in map(page.css_first, selectors) if node]
        values = [as_text(stated.get(key) or "")]
        values += [tag.get(attribute) for tag in tags for attribute in ("content", "href", "datetime", "lang")]
        if found := [value for value in values if value and (name != "published" or parse_date(value))]:
            cells[name] = found[0]
    return cells


def _linked_data(page: Any) -> dict[str, Any]:
    """What JSON-LD says of the article, or failing that of the page."""
    things: list[Any] = []
    for script in page.css("script[type='application/ld+json']"):
        with suppress(ValueError, RecursionError):
            found = json.loads(script.text(), strict=False)
            found = found.get("@graph", found) if isinstance(found, dict) else found
            things += found if isinstance(found, list) else [found]
    dated = [thing for thing in things if isinstance(thing, dict) and {"datePublished", "headline"} & thing.keys()]
    articles = [thing for thing in dated if as_text(thing.get("@type", "")).endswith(("Article", "Posting"))]
    return (articles or dated or [{}])[0]


def _title(page: Any, stated: str) -> str:
    """The first heading may be the site's name, and the stated title may end in it."""
    headings = [" ".join(node.text().split()) for node in [*page.css("article h1"), *page.css("h1")][:20]]
    tab = " ".join(node.text().split()) if (node := page.css_first("title")) else ""
    agreed = [
        heading for heading in headings if heading and heading in f"{stated} {tab}" and len(heading) > len(tab) / 3
    ]
    return next(filter(None, [max(agreed, key=len, default=""), stated, *headings, tab]), "")


def _parts(page: Any) -> list[dict[str, str]]:
    parts = []
    for article in page.css("article")[:10_000]:
        if (
            (heading := article.css_first("h1, h2, h3"))
            and not heading.css_first("a")
            and len(article.css("article")) < 2
        ):
            text = "\n\n".join(filter(None, (" ".join(node.text().split()) for node in article.css("p"))))
            parts += [{"title": heading.text(), "text": text}] * (len(text) > 80)
    lengths = [len(part["text"]) for part in parts]
    return parts if lengths and max(lengths) < 0.75 * sum(lengths) else []  # Else the rest are teasers or comments.


def _main_text(page: Any) -> str:
    for node in reversed(page.css(_FURNITURE)):
        node.decompose()
    articles = page.css("article")
    main = articles[0] if len(articles) == 1 else page.css_first("main, [role=main]") or page.body
    if main and (heading := main.css_first("h1")):
        heading.decompose()
    return node_text(main)


def _extracted(markup: str) -> str:
    with warnings.catch_warnings(action="ignore"):  # About SOCKS proxies, for downloads that it never makes here.
        import trafilatura

    found = trafilatura.extract(markup, include_comments=False, deduplicate=False) or ""
    return "\n\n".join(filter(None, map(str.strip, found.split("\n"))))
