"""ROUGE against rouge-score and rouge-rust, from raw text to per-pair scores. Every pair is different.

rouge-score has one thread, so it meets Triangle on one. It is slow enough to be timed on an even sample of the pairs.
"""

import json
import os
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.common import parser, print_table, read_jsonl, timed
from evaluation.metrics.rouge import rouge
from evaluation.text import stemming
from evaluation.text.sentences import split_sentences
from evaluation.threads import thread_count

BASIC = ["rouge1", "rouge2", "rougeL"]
SETTINGS = {"1, 2, L": (BASIC, False), "1, 2, L, Lsum": ([*BASIC, "rougeLsum"], False)}
SETTINGS["1, 2, L, Lsum, stemmed"] = ([*BASIC, "rougeLsum"], True)
# Timed and checked alike with the settings that reproduce rouge-score. The defaults differ on purpose.
AS_ROUGE_SCORE = {"tokenizer": "rouge-score", "sentences": "newline"}
PEER_COMMAND = """
import json, sys
from rouge_score.rouge_scorer import RougeScorer
scorer = RougeScorer(["rouge1", "rouge2", "rougeL", "rougeLsum"], use_stemmer=True)
print(json.dumps([scorer.score_multi(r["references"], r["candidate"]) for r in map(json.loads, open(sys.argv[1]))]))
"""

Pairs = list[tuple[str, str]]


def by_line(text: str) -> str:
    """One sentence a line, so that every tool gets the same sentences."""
    return "\n".join(split_sentences(" ".join(text.split())))


def workloads(data: Path, quick: bool) -> dict[str, tuple[Pairs, int]]:
    """Each workload's pairs, and how many of them rouge-score is timed on."""
    rows = read_jsonl(data / "summaries" / "summeval.jsonl.gz")
    summeval = list(dict.fromkeys((row["candidate"], text) for row in rows for text in row["references"]))[:10_000]
    news = list(dict.fromkeys(row["text"] for row in read_jsonl(data / "news" / "allsides.jsonl.gz")))
    openings = [(" ".join(words[:55]), " ".join(words[55:110])) for words in map(str.split, news) if len(words) > 110]
    found = {
        "SummEval summaries": (summeval, 2000),
        "55-word passages, no text twice": (list(dict(openings).items())[:10_000], 2000),
        "whole articles": (list(zip(news[:1000], news[1000:2000], strict=True)), 16),
    }
    shrink = 8 if quick else 1
    return {
        name: ([(by_line(a), by_line(b)) for a, b in pairs[: len(pairs) // shrink]], sample // shrink)
        for name, (pairs, sample) in found.items()
    }


def best_of(work: Callable[[list[str], list[str]], object], pairs: Pairs, repeats: int = 3) -> float:
    """The best time. Nothing carries over between runs: not a stem, nor a string's hash or UTF-8 form."""
    times, stored = [], json.dumps(list(zip(*pairs, strict=True)))
    for _ in range(repeats):
        candidates, references = json.loads(stored)
        stemming._porter_stem.cache_clear()
        times.append(timed(lambda: work(candidates, references))[1])  # noqa: B023
    return min(times)


def against_rouge_score(name: str, pairs: Pairs, sample: int) -> list[list[object]]:
    from rouge_score.rouge_scorer import RougeScorer

    table = []
    chosen = np.linspace(0, len(pairs) - 1, sample).astype(int)
    cells = np.array([len(candidate) * len(reference) for candidate, reference in pairs])
    for label, (types, stem) in SETTINGS.items():
        scorer = RougeScorer(types, use_stemmer=stem)
        theirs, seconds = timed(lambda: [scorer.score(*pairs[row][::-1]) for row in chosen])  # noqa: B023
        seconds *= cells.sum() / cells[chosen].sum()  # Its time goes with the size of its tables.
        ours = best_of(lambda c, r: rouge(c, r, types, stem=stem, threads=1, **AS_ROUGE_SCORE), pairs)  # noqa: B023
        same = rouge(*zip(*pairs, strict=True), types, stem=stem, **AS_ROUGE_SCORE)
        equal = all(same[row] == score for row, score in zip(chosen, theirs, strict=True))
        table.append([name, len(pairs), label, f"{seconds:.1f}", f"{ours:.3f}", f"{seconds / ours:.0f}×", equal])
    return table


def against_rouge_rust(name: str, pairs: Pairs, threads: int) -> list[object]:
    """This needs a process of its own, because rouge-rust reads its thread count once."""
    os.environ["RAYON_NUM_THREADS"] = str(threads)
    import fast_rouge

    theirs = best_of(lambda candidates, references: fast_rouge.score_batch_flat(references, candidates), pairs)
    ours = best_of(lambda candidates, references: rouge(candidates, references, BASIC, threads=threads), pairs)
    return [name, len(pairs), threads, f"{theirs:.3f}", f"{ours:.3f}", f"{theirs / ours:.1f}×"]


def whole_commands(data: Path, quick: bool) -> list[list[object]]:
    """Start-up, reading, stemming, scoring and printing, on SummEval with all eleven references."""
    rows = [
        {"candidate": by_line(row["candidate"]), "references": list(map(by_line, row["references"]))}
        for row in read_jsonl(data / "summaries" / "summeval.jsonl.gz")
    ]
    table = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.jsonl"
        environment = os.environ | {"TRIANGLE_HOME": folder}

        def seconds(*command: object) -> float:
            arguments = [sys.executable, *map(str, command)]
            return timed(lambda: subprocess.run(arguments, check=True, capture_output=True, env=environment))[1]

        for count in (3, 100 if quick else len(rows)):
            path.write_text("".join(json.dumps(row) + "\n" for row in rows[:count]))
            flags = [f"--{name}={value}" for name, value in AS_ROUGE_SCORE.items()]
            manage = Path(__file__).parents[1] / "manage.py"
            ours = min(seconds(manage, "rouge", path, "--stem", "--json", *flags) for _ in range(2))
            theirs = seconds("-c", PEER_COMMAND, path)
            table.append([count, f"{theirs:.2f}", f"{ours:.2f}", f"{theirs / ours:.1f}×"])
    return table


def long_text_memory(pairs: Pairs) -> float:
    """Peak megabytes for ROUGE-L on two texts of 20,000 words."""
    candidate, reference = (" ".join(" ".join(side).split()[:20_000]) for side in zip(*pairs, strict=True))
    tracemalloc.start()
    rouge([candidate], [reference], "rougeL")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main() -> None:
    args = parser(__doc__).parse_args()
    work = workloads(args.data, args.quick)
    print_table(
        ["Texts", "Pairs", "ROUGE", "rouge-score (s, scaled from a sample)", "Triangle (s)", "Speed", "Equal scores"],
        [row for name, (pairs, sample) in work.items() for row in against_rouge_score(name, pairs, sample)],
    )
    table = []
    for threads in sorted({1, thread_count()}):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            table += [pool.submit(against_rouge_rust, name, work[name][0], threads).result() for name in work]
    print_table(["Texts (ROUGE-1, 2 and L)", "Pairs", "Threads", "rouge-rust (s)", "Triangle (s)", "Speed"], table)
    print(f"ROUGE-L on two 20,000-word texts peaks at {long_text_memory(work['whole articles'][0]):.1f} MB.\n")
    headers = ["SummEval rows, stemmed", "A rouge-score script (s)", "`triangle rouge` (s)", "Speed"]
    print_table(headers, whole_commands(args.data, args.quick))


if __name__ == "__main__":
    main()
