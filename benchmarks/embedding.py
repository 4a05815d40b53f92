"""Embedding the leads of AllSides articles, against fastembed and sentence-transformers on the same text."""

import time
from collections.abc import Callable

import numpy as np

from benchmarks.common import parser, print_table, read_jsonl, timed
from benchmarks.lda import text_of
from evaluation.encoders import DEFAULT_ENCODER, unit_rows
from evaluation.spaces import Settings
from evaluation.spaces.embedding import LEAD, opening
from evaluation.spaces.training import train

Embed = Callable[[list[str]], np.ndarray]
PEER_BATCH = 8  # Their defaults of 32 and 256 are slower on a processor.


def triangle(precision: str) -> Embed:
    return lambda texts: train(texts, Settings(kind="embedding", precision=precision)).vectors


def fastembed(file: str) -> Embed:
    """On the very files that Triangle runs, with texts of like length batched together."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from huggingface_hub import hf_hub_download, snapshot_download

    folder = snapshot_download(DEFAULT_ENCODER, allow_patterns=["*.json"])
    hf_hub_download(DEFAULT_ENCODER, file)
    TextEmbedding.add_custom_model(file, PoolingType.MEAN, True, ModelSource(hf=DEFAULT_ENCODER), 384, model_file=file)
    model = TextEmbedding(file, specific_model_path=folder)

    def embed(texts: list[str]) -> np.ndarray:
        order = np.argsort([len(text.split()) for text in texts])
        return np.array(list(model.embed([texts[row] for row in order], batch_size=PEER_BATCH)))[np.argsort(order)]

    return embed


def sentence_transformers() -> Embed:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    return lambda texts: model.encode(texts, batch_size=PEER_BATCH)


def top_fives(vectors: np.ndarray) -> list[set[int]]:
    return [set(row) for row in np.argsort(-vectors @ vectors.T, axis=1)[:, 1:6].tolist()]


def main() -> None:
    args = parser(__doc__).parse_args()
    articles = [text_of(row) for row in read_jsonl(args.data / "news/allsides.jsonl.gz")[: 60 if args.quick else 600]]
    leads = [opening(text, LEAD) for text in articles]
    runs = {
        "sentence-transformers": sentence_transformers(),
        "fastembed": fastembed("onnx/model.onnx"),
        "fastembed, given the int8 file": fastembed("onnx/model_quantized.onnx"),
        "Triangle, float32": triangle("float32"),
        "Triangle, int8 (the default)": triangle("int8"),
    }
    found = {}
    for name, embed in runs.items():
        embed(leads[:8])
        started = time.process_time()
        vectors, seconds = timed(lambda embed=embed: embed(leads))
        found[name] = unit_rows(vectors), seconds, time.process_time() - started
    exact, ours = found["sentence-transformers"][0], found["Triangle, int8 (the default)"][1]
    rows = []
    for name, (vectors, seconds, cpu) in found.items():
        shared = np.mean([len(a & b) / 5 for a, b in zip(top_fives(vectors), top_fives(exact), strict=True)])
        rates = [f"{len(leads) / seconds:.0f}", f"{len(leads) / cpu:.0f}", f"{seconds / ours:.1f}×"]
        rows.append([name, *rates, f"{(vectors * exact).sum(axis=1).min():.4f}", f"{shared:.0%}"])
    print(f"{len(leads):,} leads, with all-MiniLM-L6-v2. Agreement is with sentence-transformers.\n")
    headers = ["Articles a second", "Per second of CPU", "Time against the default", "Lowest cosine", "Same top five"]
    print_table(["Library", *headers], rows)
    train(articles[:8], Settings(kind="hybrid"))
    _, seconds = timed(lambda: train(articles, Settings(kind="hybrid")))
    print(f"The hybrid trains on {len(articles) / seconds:.0f} whole articles a second.")


if __name__ == "__main__":
    main()
