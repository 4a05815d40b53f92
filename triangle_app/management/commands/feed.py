from argparse import Namespace

from evaluation.errors import Refusal
from triangle_app.corpora.selectors import corpus_named
from triangle_app.feeds import services
from triangle_app.feeds.models import Feed
from triangle_app.feeds.services import describe_feed
from triangle_app.management.base import TriangleCommand
from triangle_app.management.output import Output, Table, terminal_progress


class Command(TriangleCommand):
    help = "Add articles to a corpus from RSS and Atom feeds."

    def declare(self) -> None:
        self.action("list", self.show, "List the feeds, and how their last polls went.")
        add = self.action("add", self.add, "Have the server poll a feed, or change how often it does.")
        remove = self.action("remove", self.remove, "Stop polling a feed. Its articles stay.")
        poll = self.action("poll", self.poll, "Poll a corpus's feeds now, or one of them.")
        for parser in (add, remove, poll):
            parser.add_argument("corpus")
            parser.add_argument("url", nargs="?" if parser is poll else None)
        add.add_argument("--minutes", type=int, default=services.USUAL_MINUTES, help="between polls (default: 5)")

    def show(self, args: Namespace) -> Output:
        return _listed(list(Feed.objects.select_related("corpus")))

    def add(self, args: Namespace) -> Output:
        return _listed([services.add_feed(corpus_named(args.corpus), args.url, args.minutes)])

    def remove(self, args: Namespace) -> Output:
        for feed in _chosen(args):
            services.remove_feed(feed)
        return Output({"removed": args.url}, "The feed is no longer polled.")

    def poll(self, args: Namespace) -> Output:
        chosen = _chosen(args)
        with terminal_progress() as progress:
            for done, feed in enumerate(chosen):
                progress("Polling the feeds", done, len(chosen))
                services.poll(feed)
        if failed := [f"{feed.url}: {feed.outcome}" for feed in chosen if feed.failures]:
            raise Refusal(" ".join(failed))
        return _listed(chosen)


def _chosen(args: Namespace) -> list[Feed]:
    if chosen := [feed for feed in corpus_named(args.corpus).feeds.all() if args.url in (None, feed.url)]:
        return chosen
    raise Refusal(f"“{args.corpus}” has no {'such ' if args.url else ''}feed. See them all with: triangle feed list")


def _listed(chosen: list[Feed]) -> Output:
    rows = [[feed.corpus.name, feed.url, feed.minutes, feed.outcome or "Not polled yet."] for feed in chosen]
    described = [{"corpus": feed.corpus.name, **describe_feed(feed)} for feed in chosen]
    return Output({"feeds": described}, Table(["Corpus", "Address", "Minutes", "Last poll"], rows))
