from argparse import Namespace
from typing import Any

from triangle_app.corpora.selectors import corpus_named
from triangle_app.management.base import TriangleCommand
from triangle_app.management.commands._serving import add_ranking_arguments
from triangle_app.management.output import Output, Table
from triangle_app.recommendations.selectors import live_model
from triangle_app.spaces.selectors import space_named


class Command(TriangleCommand):
    help = "Print the articles nearest to an article, a text or a reading history."

    def declare(self) -> None:
        parser = self.only_action(self.recommend)
        parser.add_argument("model")
        parser.add_argument("article", nargs="?", metavar="article_id")
        parser.add_argument("--text", help="recommend for this text instead")
        parser.add_argument("--read", nargs="+", metavar="ID", help="or for a reader of these articles, oldest first")
        parser.add_argument("--live", action="store_true", help="the first argument is a corpus: use its live model")
        parser.add_argument("--explain", action="store_true", help="add the shared topics and words")
        add_ranking_arguments(parser)

    def recommend(self, args: Namespace) -> Output:
        from triangle_app.recommendations.recommender import recommender_for

        space = live_model(corpus_named(args.model)) if args.live else space_named(args.model)
        answer = recommender_for(space, use_rules=args.use_rules).recommend(
            article=args.article, text=args.text, read=args.read, n=args.n, explain=args.explain
        )
        rows = [_row(item) for item in answer["recommendations"]]
        table = Table(["Article", "Distance", "Title", *(["In common"] if args.explain else [])], rows)
        return Output(answer, table if rows else "No article qualifies.")


def _row(item: dict[str, Any]) -> list[str]:
    distance = "" if item["distance"] is None else f"{item['distance']:.4f}"
    row = [item["id"] + (" (pinned)" if item["pinned"] else ""), distance, item["title"]]
    if why := item.get("explanation"):
        topics = [f"{topic['label']} ({topic['share']:.0%})" for topic in why["topics"]]
        row.append("; ".join([*topics, ", ".join(why["words"])]))
    return row
