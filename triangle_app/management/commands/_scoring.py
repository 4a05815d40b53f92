"""What the rouge and keyphrases commands share. Neither touches the database."""

import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from triangle_app.files.options import ReadOptions, Upload
from triangle_app.files.writing import csv_chunks, write_chunks
from triangle_app.management.output import Output, printable, terminal_progress
from triangle_app.management.signatures import ArgumentGroup, reading
from triangle_app.scoring import tables
from triangle_app.scoring.items import item_columns, read_items


def scoring_of(keyphrases: bool) -> ArgumentGroup:
    """Gives a function that scores the command's file under some settings."""

    def add(parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="CSV, Excel, JSON or JSON Lines, compressed or not")
        parser.add_argument("--compare", metavar="METRIC", help="on which tables rank systems (default: the first)")
        parser.add_argument("--seed", type=int, default=0, help="of the bootstrap")
        parser.add_argument("--csv", metavar="OUT", help="also write every item's scores to this file")
        reading(*item_columns(keyphrases)).add(parser)

    return ArgumentGroup(add, lambda args: partial(_score_file, args, keyphrases))


def _score_file(args: Namespace, keyphrases: bool, settings: dict[str, Any]) -> Output:
    from triangle_app.scoring.reports import score_items

    with terminal_progress() as progress:
        upload = Upload(Path(args.file), Path(args.file).name, ReadOptions.from_arguments(vars(args)), progress)
        items = read_items(upload, keyphrases)
        scored = score_items(items, keyphrases, settings | {"seed": args.seed}, progress)
    summary = scored.summary
    metric = tables.chosen_metric(summary, args.compare)
    if args.csv:
        write_chunks(args.csv, csv_chunks(*tables.spreadsheet(summary, scored.details())))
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
    return Output(None, *sections, *closing, *tables.remarks(summary), tables.described(summary))
