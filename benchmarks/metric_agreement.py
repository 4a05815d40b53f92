"""How often the text metrics agree with published human judgements, found with `triangle judge`."""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.common import parser, print_table, read_jsonl
from evaluation.metrics.judges import METRIC_JUDGES, default_judges
from evaluation.metrics.names import LEXICAL_METRICS
from triangle_app.files.options import Upload
from triangle_app.files.reading import read_records
from triangle_app.scoring.judgements import PAIR_COLUMNS, Judgements, output_columns


class Case(NamedTuple):
    title: str
    path: Path
    rating: str  # Empty where people chose between two outputs.
    options: list[str]


def termith_with_coverage(data: Path, folder: Path) -> Path:
    """Indexers rated what each list lost, from 0 to 2. Coverage turns that round, so that higher is better."""
    rows = read_jsonl(data / "keyphrases" / "termith-eval.jsonl.gz")
    path = folder / "termith.jsonl"
    path.write_text(
        "".join(json.dumps(row | {"coverage": [2 - loss for loss in row["reference_silence"]]}) + "\n" for row in rows)
    )
    return path


def longer_wins(case: Case) -> float:
    """The agreement of a judge that always picks the output with more words, on the study's own questions."""
    keyphrases = "--keyphrases" in case.options
    found = Judgements(keyphrases, show_reference=False)
    if case.rating:
        records = read_records(Upload.at(case.path), output_columns(keyphrases))
        found.add_outputs(records, case.rating, every_pair=False, rng=random.Random(0))
    else:
        found.add_pairs(read_records(Upload.at(case.path), PAIR_COLUMNS))
    credits = []
    for pair in found.pairs:
        if pair.choice != "tie":
            a, b = (len(found.texts[key].text.split()) for key in (pair.a, pair.b))
            credits.append(0.5 if a == b else (a > b) == (pair.choice == "a"))
    return sum(credits) / len(credits)


def run_study(case: Case, home: Path) -> dict[str, Any]:
    def triangle(*arguments: object) -> Any:
        command = [sys.executable, str(Path(__file__).parents[1] / "manage.py"), *map(str, arguments), "--json"]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"TRIANGLE_HOME": str(home)})
        return json.loads(done.stdout) if done.returncode == 0 else sys.exit(done.stderr)

    triangle("judge", case.title, case.path, "--rating", case.rating, *case.options)
    return triangle("study", "results", case.title)


def report(cases: list[Case], home: Path) -> None:
    results = [run_study(case, home) for case in cases]
    rows: dict[str, list[str]] = {}
    for found in results:
        for model in found["models"]:
            low, high = model["interval"]
            cell = f"{model['agreement']:.0%} ({100 * low:.0f}–{100 * high:.0f})"
            rows.setdefault(model["name"], []).append(cell)
    table = [[judge.label, *rows[name]] for name, judge in METRIC_JUDGES.items() if name in rows]
    table.append(["The longer output", *(f"{longer_wins(case):.0%}" for case in cases)])
    table.append(["Choices counted", *(f"{found['answers']:,}" for found in results)])
    print_table(["Agreement (95% interval)", *(case.title for case in cases)], table)
    for case, found in zip(cases, results, strict=True):
        print(f"- {case.title}: {found['verdict']['text']}")
    print()


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--embedding", default="", help="another embedding for the keyphrase metrics")
    args = arguments.parse_args()
    summaries = ["--stem", "--metrics", ",".join([*default_judges(), "rouge1-precision", "rouge1-recall"])]
    keyphrases = ["--keyphrases", "--language", "fr", "--embedding", args.embedding]
    keyphrases += ["--metrics", ",".join(LEXICAL_METRICS if args.quick else default_judges(keyphrases=True))]
    summeval = args.data / "summaries" / "summeval.jsonl.gz"
    aspects = ["relevance"] if args.quick else ["relevance", "coherence", "consistency", "fluency"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cases = [Case(f"SummEval {aspect}", summeval, f"human.{aspect}", summaries) for aspect in aspects]
        cases.append(Case("Writer or model", args.data / "summaries" / "pairwise-preferences.jsonl.gz", "", summaries))
        report(cases, folder / "home")
        termith = termith_with_coverage(args.data, folder)
        ratings = {"TermITH relevance": "prediction_ratings", "TermITH coverage": "coverage"}
        report([Case(title, termith, column, keyphrases) for title, column in ratings.items()], folder / "home")


if __name__ == "__main__":
    main()
