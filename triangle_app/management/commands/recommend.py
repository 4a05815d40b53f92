from argparse import Namespace
from typing import Any

from triangle_app.corpora.selectors import corpus_named
from triangle_app.management.base import TriangleCommand
from triangle_app.management.commands._serving import add_ranking_arguments
from triangle_app.management.output import Output, Table
from triangle_app.recommendations.selectors import live_model
from triangle_app.spaces.selectors import space_named

_ASKED = ("article", "text", "read", "n", "explain", "exclude", "category", "max_age_days")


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
        parser.add_argument("--exclude", nargs="+", default=[], metavar="ID", help="leave these articles out")
        parser.add_argument("--category", nargs="+", default=[], metavar="NAME", help="only from these categories")
        parser.add_argument("--max-age-days", type=float, metavar="DAYS", help="only articles this young")
        add_ranking_arguments(parser)

    def recommend(self, args: Namespace) -> Output:
        from triangle_app.recommendations.recommender import recommender_for

        space = live_model(corpus_named(args.model)) if args.live else space_named(args.model)
        asked = {name: getattr(args, name) for name in _ASKED}
        answer = recommender_for(space, use_rules=args.use_rules).recommend(**asked, sees_embargoed=True)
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
