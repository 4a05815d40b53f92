from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Annotated, Any

from evaluation.errors import Refusal
from evaluation.recommending.rules import NO_RULES, Rules
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import visible_corpora
from triangle_app.files.writing import write_chunks
from triangle_app.management.base import TriangleCommand, operator, run_task
from triangle_app.management.output import Output, terminal_progress
from triangle_app.management.signatures import Argument, ArgumentGroup, HowMany, NoRules
from triangle_app.names import count_of
from triangle_app.options.arguments import add_options, flag, given_options
from triangle_app.recommendations import selectors, services
from triangle_app.recommendations.models import Promotion
from triangle_app.serving import promotion, retraining, wording
from triangle_app.spaces.models import Space
from triangle_app.studies.models import Study
from triangle_app.tables import Table

RULES = NO_RULES.to_json()
Note = Annotated[str, "kept in the history"]


def _add_rules(parser: ArgumentParser) -> None:
    # These lists are separate words, since an id or a tag may hold a comma.
    lists = {name: option for name, option in Rules.declared().items() if option.is_list}
    add_options(parser, Rules, without=lists)
    for name, option in lists.items():
        parser.add_argument(flag(name), nargs="*", metavar="ENTRY", help=f"{option.label}. {option.help}")
    names = [name.replace("_", "-") for name in RULES]
    parser.add_argument("--clear", nargs="*", choices=names, metavar="RULE", help="unset these rules, or all")


def _rule_changes(args: Namespace) -> dict[str, Any]:
    cleared = RULES if args.clear == [] else [name.replace("-", "_") for name in args.clear or ()]
    return {name: RULES[name] for name in cleared} | given_options(args, Rules)


class Command(TriangleCommand):
    help = "Promote and retrain the live model, set a corpus's rules, and export recommendations."

    def status(self) -> Output:
        """List each corpus's live model, and whether it is stale."""
        found, rows = [], []
        for corpus in visible_corpora():
            serving = selectors.serving_of(corpus)
            live, freshness = serving.live.name if serving.live else None, retraining.freshness_of(serving)
            found.append({"name": corpus.name, "live": live} | freshness)
            every = wording.in_days(serving.retrain_days) if serving.retrain_days else ""
            rows.append([corpus.name, live or "none", every, wording.freshness_in_words(freshness)])
        return Output({"corpora": found}, Table(["Corpus", "Live model", "Retrained every", "Freshness"], rows))

    def promote(self, model: Space, *, study: Study | None = None, note: Note = "") -> Output:
        """Make a model its corpus's live one. A study's verdict can be recorded as the evidence."""
        return _switched(promotion.promote(model, who=operator(), study=study, note=note))

    def rollback(self, corpus: Corpus, *, note: Note = "") -> Output:
        """Undo the latest promotion that still stands."""
        return _switched(promotion.roll_back(corpus, who=operator(), note=note))

    def stop(self, corpus: Corpus, *, note: Note = "") -> Output:
        """Leave a corpus with no live model."""
        return _switched(promotion.stop_serving(corpus, who=operator(), note=note))

    def history(self, corpus: Corpus) -> Output:
        """List every switch of a corpus's live model."""
        history = [selectors.describe_promotion(switch) for switch in corpus.promotions.all()]
        rows = [
            [
                f"{entry['when']:%Y-%m-%d %H:%M} UTC",
                (entry["model"] or "none") + (" (rollback)" if entry["rollback"] else ""),
                *(entry[column] or "" for column in ("who", "study", "note")),
            ]
            for entry in history
        ]
        return Output({"history": history}, Table(["When", "Live model", "Who", "Study", "Note"], rows))

    def rules(
        self,
        corpus: Corpus,
        changes: Annotated[dict, ArgumentGroup(_add_rules, _rule_changes)],
        *,
        near_duplicate_model: Annotated[Space | None, "which measures it (default: the live one)"] = None,
    ) -> Output:
        """Show a corpus's rules, after changing those that are given."""
        if "story_pins" in changes:
            changes["story_pins"] = dict.fromkeys(selectors.serving_of(corpus).rules.story_pins, ())
        if changes or near_duplicate_model:
            services.change_rules(corpus, changes, near_duplicate_model=near_duplicate_model)
        return _rules_of(corpus)

    def pin(self, corpus: Corpus, story_id: str, article_id: Annotated[list[str], Argument(nargs="*")]) -> Output:
        """Set the links that come first under one story, in order. With none, it has no pins."""
        services.change_rules(corpus, {"story_pins": {story_id: article_id}})
        return _rules_of(corpus)

    def retrain(self, corpus: Corpus) -> Output:
        """Retrain a corpus's live model, and promote the result."""
        result = run_task(*retraining.retraining_request(corpus, operator()))
        return Output({"model": result["model"], "previous": result["previous"]}, result["message"])

    def schedule(self, corpus: Corpus, *, days: int | None = None, never: bool = False) -> Output:
        """Have a worker do that every so many days, or never."""
        if never == (days is not None):
            raise Refusal("Give either --days or --never.")
        serving = retraining.set_schedule(corpus, days)
        schedule = {"every_days": serving.retrain_days, "next": serving.retrain_due_at}
        return Output(schedule, wording.schedule_in_words(serving))

    def export(self, model: Space, out: Path, *, n: HowMany = 10, no_rules: NoRules = False) -> Output:
        """Write every article's recommendations as CSV, or as JSON Lines if OUT ends in .jsonl."""
        from triangle_app.recommendations.exporting import Export

        with terminal_progress() as progress:
            export = Export(model, n=n, use_rules=not no_rules, progress=progress)
            write_chunks(out, export.jsonl() if out.suffix == ".jsonl" else export.csv())
        message = f"Wrote the recommendations for {count_of(export.articles, 'article')}."
        return Output({"articles": export.articles}, message)


def _rules_of(corpus: Corpus) -> Output:
    serving = selectors.serving_of(corpus)
    idle = list(wording.idle_rules(serving))
    return Output({"rules": selectors.describe_rules(serving), "notes": idle}, *wording.rules_in_words(serving), *idle)


def _switched(switch: Promotion) -> Output:
    return Output(selectors.describe_promotion(switch), promotion.announcement(switch))
