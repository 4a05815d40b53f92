"""Ranked lists as a model: what an outside recommender shows, or the links that editors picked.

They are kept by article id, so they outlast edits of the articles.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import chain

from django.core.files.base import ContentFile

from evaluation.errors import OptionRefusal, Refusal
from evaluation.progress import Progress
from triangle_app.corpora.identity import url_digest
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import current_revisions, known_articles, revision_column
from triangle_app.files.options import Upload, shortened
from triangle_app.files.reading import read_records
from triangle_app.files.values import without_decimals
from triangle_app.files.vectors import VECTOR_COLUMNS
from triangle_app.spaces import stored
from triangle_app.spaces.list_files import looks_like_lists, read_lists
from triangle_app.spaces.models import LISTS, Space
from triangle_app.spaces.services import free_names
from triangle_app.spaces.training import drafts
from triangle_app.storage import local_path

LONGEST_LIST = 100
UNKNOWN_SHOWN = 20
_ORIGIN = re.compile(r"^\w+://[^/]+")


class ArticleLookup:
    """Finds a corpus's articles by id or by URL."""

    def __init__(self, corpus: Corpus) -> None:
        self.urls: dict[str, str] = dict(current_revisions(corpus).values_list("article_id", "url"))

    @cached_property
    def _by_url(self) -> dict[int | None, str]:
        """Also by path alone, as analytics tools export them. An address that several articles have names none."""
        holders = defaultdict(set)
        for article, url in self.urls.items():
            for spelled in (url, _ORIGIN.sub("", url)):
                holders[url_digest(spelled)].add(article)
        return {digest: articles.pop() for digest, articles in holders.items() if digest and len(articles) == 1}

    def __call__(self, spelled: str) -> str | None:
        if spelled in self.urls:
            return spelled
        if "/" in spelled:
            return self._by_url.get(url_digest(spelled))
        return whole if (whole := without_decimals(spelled)) in self.urls else None


def import_lists(corpus: Corpus, name: str, upload: Upload, ticket: str, progress: Progress) -> Space:
    """Ids that the corpus lacks are left out and counted, since a site's lists reach beyond any sample of it."""

    names, lookup = free_names([name]), ArticleLookup(corpus)
    progress("Reading the lists", 0, 0)
    spelled = read_lists(upload, lookup)
    found = {text: lookup(text) for text in dict.fromkeys(chain(spelled, *spelled.values()))}
    unknown = [text for text, article in found.items() if article is None]
    lists: dict[str, list[str]] = {}
    for text, links in spelled.items():
        if (article := found[text]) is not None:
            known = dict.fromkeys([*lists.get(article, []), *filter(None, map(found.get, links))])
            if kept := [link for link in known if link != article][:LONGEST_LIST]:
                lists[article] = kept
    if not lists:
        example = f" It has no “{shortened(unknown[0])}”, for one." if unknown else ""
        raise Refusal(
            f"{upload.name} links no article of “{corpus.name}” to another.{example} "
            "Name the articles by their ids or URLs in that corpus."
        )
    with drafts(corpus, names, ticket, progress) as (space,):
        space.kind = space.distance = LISTS
        space.record = {
            "format": 1,
            "settings": {"kind": LISTS, "source": upload.name},
            "corpus_version": corpus.version,
            "articles": len(lists),
            "coverage": len(lists) / len(lookup.urls),
            "links": sum(map(len, lists.values())),
            "unknown": len(unknown),
            "unknown_links": sum(found[link] is None for links in spelled.values() for link in links),
            "unknown_examples": [shortened(text, 200) for text in unknown[:UNKNOWN_SHOWN]],
        }
        stored.keep(f"{space.folder}/lists.json", ContentFile(json.dumps(lists).encode()))
    return space


def coverage_report(space: Space) -> str:
    record = space.record
    report = (
        f"“{space.name}” has a list for {record['articles']:,} of the articles ({record['coverage']:.0%}), "
        f"with {record['links'] / record['articles']:.1f} links on average."
    )
    if record["unknown"]:
        report += (
            f" Left out because the corpus has no such id or URL: {record['unknown']:,}, "
            f"such as “{shortened(record['unknown_examples'][0])}”."
        )
    return report


def refuse_lists_as_vectors(corpus: Corpus, upload: Upload) -> None:
    """Numeric ids would pass for coordinates."""
    are_lists = False
    with suppress(Refusal):  # It is no table, or the reader of vectors will say what is wrong with it.
        are_lists = looks_like_lists(read_records(upload, VECTOR_COLUMNS), ArticleLookup(corpus))
    if are_lists:
        sentence = f"The cells of {upload.name} name articles of “{corpus.name}”, so it holds lists and not vectors."
        raise OptionRefusal(sentence, "lists", True, "Import it as lists")


@lru_cache(maxsize=4)
def _open(folder: str) -> dict[str, list[str]]:
    try:
        return json.loads(local_path(f"{folder}/lists.json").read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise Refusal(
            f"The lists in “{folder}” are missing or damaged. Restore a backup, or import them again."
        ) from error


def stored_lists(space: Space) -> dict[str, list[str]]:
    """By article id, in the file's order. Do not change it."""
    return _open(space.folder)


def listed_links(space: Space, anchor_revision_ids: Iterable[int]) -> list[list[int]]:
    """Each anchor's list as current revision ids, best first. Withdrawn articles are left out."""
    anchors = list(map(int, anchor_revision_ids))
    article_of, lists = revision_column("article_id", anchors), stored_lists(space)
    wanted: list[Sequence[str]] = [lists.get(article_of.get(anchor, ""), ()) for anchor in anchors]
    version = Corpus.objects.values_list("version", flat=True).get(pk=space.corpus_id)
    current = known_articles(space.corpus_id, version, chain.from_iterable(wanted))
    return [[key for link in links if (key := current.get(link))] for links in wanted]
