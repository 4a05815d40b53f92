"""Feeding texts to a transformer: tokens, windows and batches."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evaluation.encoders.base import TokenVectors, unit_rows
from evaluation.progress import Progress, quietly

LONGEST_WINDOW = 512  # Attention takes time and memory in the square of a window.
_TOKENS_PER_BATCH = 1024  # Larger batches leave the CPU's cache and run slower.
_TEXTS_PER_ROUND = 256
_LONG_TEXT = 1000

# Token ids and attention mask in; a vector per token and a vector per window out.
Network = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, kw_only=True)
class TransformerEncoder:
    """A transformer with its tokenizer. `dataclasses.replace` gives one that reads differently at no cost."""

    name: str
    tokenizer: Any  # One that neither pads nor truncates.
    network: Network
    pad_id: int
    threads: int  # How many batches to run side by side.
    window: int
    # What the model asks to have put before a text that is compared with its like. It is not added unasked.
    usual_prompt: str
    prompt: str = ""
    # Read only a text's first window, as sentence-transformers does, instead of them all.
    truncate: bool = False
    # Give each window a batch of its own, since padding and 8-bit scaling let texts in one batch affect each other.
    separately: bool = False

    @cached_property
    def dimensions(self) -> int:
        return len(next(self._run([self.tokenizer.encode("a").ids]))[2])

    def embed(self, texts: Sequence[str], progress: Progress = quietly) -> np.ndarray:
        """One unit-length float32 row per text: the mean of its windows, by their length. A blank text gives zeros."""
        vectors, frame = np.zeros((len(texts), self.dimensions), np.float32), sum(map(len, self._frame))
        # Texts of like length go together, so that little of a batch is padding.
        order = sorted(range(len(texts)), key=lambda row: len(texts[row]))
        done = 0
        while done < len(texts):
            progress("Embedding texts", done, len(texts))
            rows = order[done : done + _TEXTS_PER_ROUND // (1 if len(texts[order[done]]) < _LONG_TEXT else 8)]
            owners, windows = self._windows([texts[row] for row in rows])
            for window, _, pooled in self._run(windows):
                vectors[rows[owners[window]]] += (len(windows[window]) - frame) * pooled
            done += len(rows)
        progress("Embedding texts", len(texts), len(texts))
        return unit_rows(vectors)

    def token_vectors(self, texts: Sequence[str]) -> list[TokenVectors]:
        """The last layer's vector for every token of each text."""
        (owners, windows), (opening, closing) = self._windows(texts), self._frame
        found = {window: tokens for window, tokens, _ in self._run(windows)}
        vectors = [[np.zeros((0, self.dimensions), np.float32)] for _ in texts]
        special = [[np.zeros(0, bool)] for _ in texts]
        for window, owner in enumerate(owners):
            position = np.arange(len(windows[window]))
            vectors[owner].append(found[window])
            special[owner].append((position < len(opening)) | (position >= len(position) - len(closing)))
        return [TokenVectors(np.concatenate(v), np.concatenate(s)) for v, s in zip(vectors, special, strict=True)]

    @cached_property
    def _frame(self) -> tuple[list[int], list[int]]:
        """The token ids before and after a text's own in each window."""
        probe = self.tokenizer.encode("a")
        first, last = probe.special_tokens_mask.index(0), len(probe.ids) - probe.special_tokens_mask[::-1].index(0)
        prompt = self.tokenizer.encode(self.prompt.strip(), add_special_tokens=False).ids
        return probe.ids[:first] + prompt[: self.window // 2], probe.ids[last:]

    def _windows(self, texts: Sequence[str]) -> tuple[list[int], list[list[int]]]:
        """Every window's text number and token ids."""
        valid = [text.encode("utf-8", "replace").decode().strip() for text in texts]  # No lone surrogates.
        opening, closing = self._frame
        room, owners, windows = self.window - len(opening) - len(closing), [], []
        for owner, encoding in enumerate(self.tokenizer.encode_batch_fast(valid, add_special_tokens=False)):
            ids = encoding.ids[: room if self.truncate else None]
            for start in range(0, len(ids), room):
                owners.append(owner)
                windows.append(opening + ids[start : start + room] + closing)
        return owners, windows

    def _run(self, windows: list[list[int]]) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each window's number, token vectors and pooled vector, longest window first."""
        order = sorted(range(len(windows)), key=lambda window: -len(windows[window]))
        batches, done = [], 0
        while done < len(order):
            size = 1 if self.separately else max(1, _TOKENS_PER_BATCH // len(windows[order[done]]))
            batches.append(order[done : done + size])
            done += size

        def run(batch: list[int]) -> tuple[np.ndarray, np.ndarray]:
            ids = np.full((len(batch), len(windows[batch[0]])), self.pad_id, np.int64)
            mask = np.zeros_like(ids)
            for row, window in enumerate(batch):
                ids[row, : len(windows[window])] = windows[window]
                mask[row, : len(windows[window])] = 1
            return self.network(ids, mask)

        with ThreadPoolExecutor(self.threads) as pool:
            for batch, (tokens, pooled) in zip(batches, pool.map(run, batches), strict=True):
                for row, window in enumerate(batch):
                    yield window, tokens[row, : len(windows[window])], pooled[row]
