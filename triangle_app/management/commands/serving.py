from argparse import ArgumentParser, Namespace
from pathlib import Path

from evaluation.recommending.rules import NO_RULES, Rules
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import corpus_named, visible_corpora
from triangle_app.management.base import TriangleCommand, run_task
from triangle_app.management.commands._serving import add_ranking_arguments, operator
from triangle_app.management.output import Output, Table, terminal_progress
from triangle_app.options.arguments import add_options, flag, given_options
from triangle_app.recommendations import selectors, services
from triangle_app.recommendations.models import Promotion
from triangle_app.serving import promotion, retraining, wording
from triangle_app.spaces.selectors import space_named
from triangle_app.studies.selectors import study_named

RULES = NO_RULES.to_json()


class Command(TriangleCommand):
    help = "Promote and retrain the live model, set a corpus's rules, and export recommendations."

    def declare(self) -> None:
        self.action("status", self.status, "List each corpus's live model, and whether it is stale.")
        promote = self.action("promote", self.promote, "Make a model its corpus's live one.")
        promote.add_argument("model")
        promote.add_argument("--study", help="the study whose verdict is the evidence")
        rollback = self.action("rollback", self.rollback, "Undo the latest promotion that still stands.")
        stop = self.action("stop", self.stop, "Leave a corpus with no live model.")
        history = self.action("history", self.history, "List every switch of a corpus's live model.")
        rules = self.action("rules", self.rules, "Show a corpus's rules, after changing those that are given.")
        pin = self.action("pin", self.pin, "Set the links that come first under one story.")
        retrain = self.action("retrain", self.retrain, "Retrain a corpus's live model, and promote the result.")
        schedule = self.action("schedule", self.schedule, "Have a worker do that every so many days.")
        when = schedule.add_mutually_exclusive_group(required=True)
        when.add_argument("--days", type=int, metavar="N")
        when.add_argument("--never", action="store_true")
        for parser in (rollback, stop, history, rules, pin, retrain, schedule):
            parser.add_argument("corpus")
        pin.add_argument("story", metavar="story_id")
        pin.add_argument("articles", nargs="*", metavar="article_id", help="in order; none unpins them all")
        for parser in (promote, rollback, stop):
            parser.add_argument("--note", default="", help="kept in the history")
        _add_rule_arguments(rules)
        export = self.action("export", self.export, "Write every article's recommendations to a file.")
        export.add_argument("model")
        export.add_argument("out", type=Path, help="CSV, or JSON Lines if it ends in .jsonl")
        add_ranking_arguments(export)

    def status(self, args: Namespace) -> Output:
        found, rows = [], []
        for corpus in visible_corpora():
            serving = selectors.serving_of(corpus)
            live, freshness = serving.live.name if serving.live else None, retraining.freshness_of(serving)
            found.append({"name": corpus.name, "live": live} | freshness)
            every = wording.in_days(serving.retrain_days) if serving.retrain_days else ""
            rows.append([corpus.name, live or "none", every, wording.freshness_in_words(freshness)])
        return Output({"corpora": found}, Table(["Corpus", "Live model", "Retrained every", "Freshness"], rows))

    def retrain(self, args: Namespace) -> Output:
        result = run_task(*retraining.retraining_request(corpus_named(args.corpus), operator()))
        return Output({"model": result["model"], "previous": result["previous"]}, result["message"])

    def schedule(self, args: Namespace) -> Output:
        serving = retraining.set_schedule(corpus_named(args.corpus), args.days)
        schedule = {"every_days": serving.retrain_days, "next": serving.retrain_due_at}
        return Output(schedule, wording.schedule_in_words(serving))

    def promote(self, args: Namespace) -> Output:
        study = study_named(args.study) if args.study else None
        return _switched(promotion.promote(space_named(args.model), who=operator(), study=study, note=args.note))

    def rollback(self, args: Namespace) -> Output:
        return _switched(promotion.roll_back(corpus_named(args.corpus), who=operator(), note=args.note))

    def stop(self, args: Namespace) -> Output:
        return _switched(promotion.stop_serving(corpus_named(args.corpus), who=operator(), note=args.note))

    def history(self, args: Namespace) -> Output:
        history = [selectors.describe_promotion(switch) for switch in corpus_named(args.corpus).promotions.all()]
        rows = [
            [
                f"{entry['when']:%Y-%m-%d %H:%M} UTC",
                (entry["model"] or "none") + (" (rollback)" if entry["rollback"] else ""),
                *(entry[column] or "" for column in ("who", "study", "note")),
            ]
            for entry in history
        ]
        return Output({"history": history}, Table(["When", "Live model", "Who", "Study", "Note"], rows))

    def rules(self, args: Namespace) -> Output:
        corpus = corpus_named(args.corpus)
        cleared = RULES if args.clear == [] else [name.replace("-", "_") for name in args.clear or ()]
        changes = {name: RULES[name] for name in cleared}
        if "story_pins" in changes:
            changes["story_pins"] = dict.fromkeys(selectors.serving_of(corpus).rules.story_pins, ())
        changes |= given_options(args, Rules)
        judge = space_named(args.near_duplicate_model) if args.near_duplicate_model else None
        if changes or judge:
            services.change_rules(corpus, changes, near_duplicate_model=judge)
        return _rules_of(corpus)

    def pin(self, args: Namespace) -> Output:
        corpus = corpus_named(args.corpus)
        services.change_rules(corpus, {"story_pins": {args.story: args.articles}})
        return _rules_of(corpus)

    def export(self, args: Namespace) -> Output:
        from triangle_app.files.writing import write_chunks
        from triangle_app.recommendations.exporting import Export

        with terminal_progress() as progress:
            export = Export(space_named(args.model), n=args.n, use_rules=args.use_rules, progress=progress)
            write_chunks(args.out, export.jsonl() if args.out.suffix == ".jsonl" else export.csv())
        return Output({"articles": export.articles}, f"Wrote the recommendations for {export.articles:,} articles.")


def _rules_of(corpus: Corpus) -> Output:
    serving = selectors.serving_of(corpus)
    idle = list(wording.idle_rules(serving))
    return Output({"rules": selectors.describe_rules(serving), "notes": idle}, *wording.rules_in_words(serving), *idle)


def _switched(switch: Promotion) -> Output:
    return Output(selectors.describe_promotion(switch), promotion.announcement(switch))


def _add_rule_arguments(parser: ArgumentParser) -> None:
    # These lists are separate words, since an id or a tag may hold a comma.
    lists = {name: option for name, option in Rules.declared().items() if option.is_list}
    add_options(parser, Rules, without=lists)
    for name, option in lists.items():
        parser.add_argument(flag(name), nargs="*", metavar="ENTRY", help=f"{option.label}. {option.help}")
    parser.add_argument("--near-duplicate-model", metavar="MODEL", help="which measures it (default: the live one)")
    names = [name.replace("_", "-") for name in RULES]
    parser.add_argument("--clear", nargs="*", choices=names, metavar="RULE", help="unset these rules, or all")
