from evaluation.errors import Refusal
from triangle_app.corpora.models import Corpus
from triangle_app.feeds import services
from triangle_app.feeds.models import Feed
from triangle_app.management.base import TriangleCommand
from triangle_app.management.output import Output, terminal_progress
from triangle_app.tables import Table


class Command(TriangleCommand):
    help = "Add articles to a corpus from RSS and Atom feeds."

    def list_(self) -> Output:
        """List the feeds, and how their last polls went."""
        return _listed(list(Feed.objects.select_related("corpus")))

    def add(self, corpus: Corpus, url: str, *, minutes: int = services.USUAL_MINUTES) -> Output:
        """Have the server poll a feed, every five minutes unless told, or change how often it does."""
        return _listed([services.add_feed(corpus, url, minutes)])

    def remove(self, corpus: Corpus, url: str) -> Output:
        """Stop polling a feed. Its articles stay."""
        services.remove_feed(*_chosen(corpus, url))
        return Output({"removed": url}, "The feed is no longer polled.")

    def poll(self, corpus: Corpus, url: str | None = None) -> Output:
        """Poll a corpus's feeds now, or one of them."""
        chosen = _chosen(corpus, url)
        with terminal_progress() as progress:
            for done, feed in enumerate(chosen):
                progress("Polling the feeds", done, len(chosen))
                services.poll(feed)
        if failed := [f"{feed.url}: {feed.outcome}" for feed in chosen if feed.failures]:
            raise Refusal(" ".join(failed))
        return _listed(chosen)


def _chosen(corpus: Corpus, url: str | None) -> list[Feed]:
    if chosen := [feed for feed in corpus.feeds.all() if url in (None, feed.url)]:
        return chosen
    raise Refusal(f"“{corpus.name}” has no {'such ' if url else ''}feed. See them all with: triangle feed list")


def _listed(chosen: list[Feed]) -> Output:
    rows = [[feed.corpus.name, feed.url, feed.minutes, feed.outcome or "Not polled yet."] for feed in chosen]
    facts = ("url", "minutes", "polled_at", "due_at", "outcome", "failures")
    described = [{"corpus": feed.corpus.name} | {name: getattr(feed, name) for name in facts} for feed in chosen]
    return Output({"feeds": described}, Table(["Corpus", "Address", "Minutes", "Last poll"], rows))
