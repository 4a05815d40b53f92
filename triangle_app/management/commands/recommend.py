from collections.abc import Sequence
from typing import Annotated, Any

from triangle_app.corpora.selectors import corpus_named
from triangle_app.management.base import TriangleCommand
from triangle_app.management.output import Output
from triangle_app.management.signatures import Argument, HowMany, NoRules
from triangle_app.recommendations.selectors import live_model
from triangle_app.spaces.selectors import space_named
from triangle_app.tables import Table


class Command(TriangleCommand):
    help = "Print the articles nearest to an article, a text or a reading history."

    def run(
        self,
        model: str,
        article_id: str | None = None,
        *,
        text: Annotated[str | None, "recommend for this text instead"] = None,
        read: Annotated[list[str] | None, "or for a reader of these articles, oldest first"] = None,
        live: Annotated[bool, "the first argument is a corpus: use its live model"] = False,
        explain: Annotated[bool, "add the shared topics and words"] = False,
        exclude: Annotated[Sequence[str], Argument("leave these articles out", nargs="+", metavar="ID")] = (),
        category: Annotated[Sequence[str], Argument("only from these categories", nargs="+")] = (),
        max_age_days: Annotated[float | None, "only articles this young"] = None,
        n: HowMany = 10,
        no_rules: NoRules = False,
    ) -> Output:
        from triangle_app.recommendations.recommender import recommender_for

        space = live_model(corpus_named(model)) if live else space_named(model)
        filters: dict[str, Any] = {"exclude": exclude, "category": category, "max_age_days": max_age_days}
        answer = recommender_for(space, use_rules=not no_rules).recommend(
            article=article_id, text=text, read=read, n=n, explain=explain, sees_embargoed=True, **filters
        )
        rows = [_row(item) for item in answer["recommendations"]]
        table = Table(["Article", "Distance", "Title", *(["In common"] if explain else [])], rows)
        return Output(answer, table if rows else "No article qualifies.")


def _row(item: dict[str, Any]) -> list[str]:
    distance = "" if item["distance"] is None else f"{item['distance']:.4f}"
    row = [item["id"] + (" (pinned)" if item["pinned"] else ""), distance, item["title"]]
    if why := item.get("explanation"):
        topics = [f"{topic['label']} ({topic['share']:.0%})" for topic in why["topics"]]
        row.append("; ".join([*topics, ", ".join(why["words"])]))
    return row
