"""LDA training against gensim and tomotopy: time, held-out perplexity and coherence, on the same word counts."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.common import parser, print_table, read_jsonl, timed
from evaluation.distances import shares
from evaluation.spaces import Preprocessing, lda
from evaluation.spaces.bags import Bags
from evaluation.spaces.coherence import coherence, leading_words
from evaluation.spaces.training import Texts

TOPICS = 50
NEWS = ("bbc", "allsides", "reuters-c50", "reuters21578")


def news(folder: Path, count: int) -> list[dict[str, Any]]:
    """A seeded mix of the English news: all of it in the order of `NEWS` up to `count`, shuffled."""
    articles: list[dict[str, Any]] = []
    for name in NEWS:
        if len(articles) < count:
            articles += [{**row, "id": f"{name}-{row['id']}"} for row in read_jsonl(folder / f"news/{name}.jsonl.gz")]
    return [articles[row] for row in np.random.default_rng(0).permutation(min(count, len(articles)))]


def text_of(article: dict[str, Any]) -> str:
    return f"{article.get('title', '')}\n\n{article['text']}"


class Task(NamedTuple):
    training: Bags
    held_out: Bags
    terms: int

    @classmethod
    def of(cls, articles: list[dict[str, Any]]) -> "Task":
        lexicon, bags = Texts.of([text_of(row) for row in articles]).counted(Preprocessing()).common_terms()
        cut = bags.articles * 12 // 13
        return cls(bags.rows(0, cut), bags.rows(cut, bags.articles), len(lexicon))

    def perplexity(self, word_topics: np.ndarray) -> float:
        """Document completion: fit θ to half of each unseen article's words, and predict the other half.

        Every library's topics go through this same plain fit, so only the topics are compared.
        """
        phi, rng, log_likelihood, words = shares(word_topics.T).T, np.random.default_rng(0), 0.0, 0
        for _, (_, terms, counts) in self.held_out.blocks(1):
            seen, rows, theta = rng.binomial(counts, 0.5), phi[terms], np.ones(phi.shape[1])
            for _ in range(30):
                theta = 1 / len(theta) + theta * (seen / (rows @ theta) @ rows)
            log_likelihood += (counts - seen) @ np.log(rows @ theta / theta.sum())
            words += (counts - seen).sum()
        return float(np.exp(-log_likelihood / words))

    def npmi(self, word_topics: np.ndarray) -> float:
        return float(coherence(leading_words(word_topics), self.training, self.terms).mean())


def run_gensim(task: Task) -> tuple[np.ndarray, float]:
    from gensim.models import LdaModel
    from gensim.utils import FakeDict

    corpus = [list(zip(bag.terms.tolist(), bag.counts.tolist(), strict=True)) for _, bag in task.training.blocks(1)]
    # Without gensim's default perplexity logging, which only slows it.
    options = {"id2word": FakeDict(task.terms), "passes": 5, "random_state": 0, "eval_every": None}
    model, seconds = timed(lambda: LdaModel(corpus, TOPICS, **options))
    return model.get_topics().T, seconds


def run_tomotopy(task: Task, perplexity: float, most_sweeps: int) -> tuple[str, np.ndarray, float]:
    """Sweep until tomotopy's perplexity is as low as ours, or give up. Only the sweeps are timed."""
    import tomotopy

    model = tomotopy.LDAModel(k=TOPICS, alpha=1 / TOPICS, eta=lda.ETA, seed=0)
    for _, bag in task.training.blocks(1):
        if len(bag.terms):
            model.add_doc(np.repeat(bag.terms, bag.counts).astype(str).tolist())
    model.train(0, workers=1)
    rows, seconds = [int(word) for word in model.used_vocabs], 0.0
    for sweeps in range(20, most_sweeps + 1, 20):
        seconds += timed(lambda: model.train(20, workers=1))[1]
        word_topics = np.full((task.terms, TOPICS), lda.ETA)
        word_topics[rows] = np.transpose([model.get_topic_word_dist(k, normalize=False) for k in range(TOPICS)])
        if task.perplexity(word_topics) <= perplexity:
            return f"{sweeps} sweeps, the first to match", word_topics, seconds
    return f"{most_sweeps} sweeps, still short of a match", word_topics, seconds


def main() -> None:
    args = parser(__doc__).parse_args()
    task = Task.of(news(args.data, 1300 if args.quick else 26_000))
    lda.fit(task.held_out, task.terms, TOPICS, 0, passes=1)  # Loads the compiled kernel, as importing does for peers.
    ours, seconds = timed(lambda: lda.fit(task.training, task.terms, TOPICS, 0, threads=1))
    threaded, threaded_seconds = timed(lambda: lda.fit(task.training, task.terms, TOPICS, 0))
    label, swept, swept_seconds = run_tomotopy(task, task.perplexity(ours), 40 if args.quick else 200)
    runs = [
        ("Triangle, one thread", ours, seconds),
        ("Triangle, every core", threaded, threaded_seconds),
        ("gensim, 5 passes", *run_gensim(task)),
        (f"tomotopy, one thread, {label}", swept, swept_seconds),
    ]
    print(f"{task.training.articles:,} articles, {task.terms:,} terms, {TOPICS} topics.")
    print(f"Identical topics on one thread and on every core: {np.array_equal(ours, threaded)}.\n")
    print_table(
        ["Training", "Seconds", "Time against Triangle on one thread", "Held-out perplexity", "NPMI"],
        [
            (name, f"{took:.2f}", f"{took / seconds:.1f}×", f"{task.perplexity(found):.0f}", f"{task.npmi(found):.3f}")
            for name, found, took in runs
        ],
    )


if __name__ == "__main__":
    main()
