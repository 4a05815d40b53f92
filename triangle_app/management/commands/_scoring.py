"""What the rouge and keyphrases commands share. Neither touches the database."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from typing import Any

from triangle_app.files.options import ReadOptions, add_read_arguments
from triangle_app.files.writing import write_csv
from triangle_app.management.output import Output, Table, printable, terminal_progress
from triangle_app.scoring import tables
from triangle_app.scoring.items import item_columns, read_items


def add_scoring_arguments(parser: ArgumentParser, keyphrases: bool) -> None:
    parser.add_argument("file", help="CSV, Excel, JSON or JSON Lines, compressed or not")
    parser.add_argument(
        "--compare", metavar="METRIC", help="the metric on which tables rank systems (default: the first)"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the bootstrap")
    parser.add_argument("--csv", metavar="OUT", help="also write every item's scores to this file")
    add_read_arguments(parser, item_columns(keyphrases))


def score_file(args: Namespace, keyphrases: bool, settings: dict[str, Any]) -> Output:
    from triangle_app.scoring.reports import score_items

    with terminal_progress() as progress:
        options = ReadOptions.from_arguments(vars(args))
        items = read_items(args.file, keyphrases=keyphrases, options=options, progress=progress)
        scored = score_items(items, keyphrases, settings | {"seed": args.seed}, progress)
    summary = scored.summary
    metric = tables.chosen_metric(summary, args.compare)
    if args.csv:
        write_csv(args.csv, *tables.spreadsheet(summary, scored.details()))
    if args.json:
        for warning in summary["warnings"]:
            print(printable(warning), file=sys.stderr)
        return Output(scored.document())

    sections = [tables.means(summary)]
    closing = []
    if summary["systems"]:
        tests = tables.paired_tests(summary, metric, leader_only=len(summary["systems"]) > tables.FEW_SYSTEMS)
        sections += [tables.ranking(summary, metric), tests, *tables.analyses(summary)]
        closing = [tables.verdict(summary, metric)]
    return Output(None, *printed_sections(sections), *closing, *tables.remarks(summary), tables.described(summary))


def printed_sections(sections: Iterable[tables.Section]) -> Iterator[str | Table]:
    for section in sections:
        if section.rows:
            yield from (f"{section.title}. {section.note}".strip(), Table(section.headers, section.rows), "")
