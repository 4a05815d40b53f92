"""Pretrained text embeddings, run by onnxruntime or by the optional sentence-transformers package."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"

_LONGEST_WINDOW = 512
_TOKENS_PER_BATCH = 1024  # Larger batches leave the CPU's cache and run slower.
_TEXTS_PER_ROUND = 256

# Token ids and attention mask in; a vector per token and a vector per window out.
_Network = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class TokenVectors(NamedTuple):
    """One text's contextual vectors, of shape (n_tokens, d), and which tokens are markers such as ``[CLS]``."""

    vectors: np.ndarray
    special: np.ndarray


class Encoder(Protocol):
    """What models and metrics need from an embedding. Any object with these members will do."""

    name: str

    def embed(self, texts: Sequence[str], progress: Progress = quietly) -> np.ndarray:
        """One float32 row per text."""

    def token_vectors(self, texts: Sequence[str]) -> list[TokenVectors]:
        """One vector per model token of each text."""


class EncoderUnavailable(Refusal):
    """The embedding could not be found or loaded."""


class TransformerEncoder:
    """A transformer that reads a long text window by window, so that nothing is cut off."""

    def __init__(self, name: str, tokenizer: Any, network: _Network, window: int, pad_id: int) -> None:
        self.name = name
        self._tokenizer, self._network, self._pad_id = tokenizer, network, pad_id
        tokenizer.no_padding()
        tokenizer.no_truncation()
        probe = tokenizer.encode("a")
        first, last = probe.special_tokens_mask.index(0), len(probe.ids) - probe.special_tokens_mask[::-1].index(0)
        self._opening, self._closing = probe.ids[:first], probe.ids[last:]
        self._room = min(window, _LONGEST_WINDOW) - len(self._opening) - len(self._closing)
        self.dimensions = next(self._run([probe.ids]))[2].shape[0]

    def embed(self, texts: Sequence[str], progress: Progress = quietly) -> np.ndarray:
        """One unit-length float32 row per text: the mean of its windows, by their length. A blank text gives zeros."""
        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        # Texts of like length go together, so that little of a batch is padding.
        order = sorted(range(len(texts)), key=lambda row: len(texts[row]))
        done = 0
        while done < len(texts):
            progress("Embedding texts", done, len(texts))
            rows = order[done : done + (_TEXTS_PER_ROUND if len(texts[order[done]]) < 500 else _TEXTS_PER_ROUND // 8)]
            owners, windows = self._windows([texts[row] for row in rows])
            for window, _, pooled in self._run(windows):
                words = len(windows[window]) - len(self._opening) - len(self._closing)
                vectors[rows[owners[window]]] += words * pooled
            done += len(rows)
        progress("Embedding texts", len(texts), len(texts))
        return unit_rows(vectors)

    def token_vectors(self, texts: Sequence[str]) -> list[TokenVectors]:
        """The last layer's vector for every token of each text."""
        owners, windows = self._windows(texts)
        found = {window: tokens for window, tokens, _ in self._run(windows)}
        vectors = [[np.zeros((0, self.dimensions), np.float32)] for _ in texts]
        special = [[np.zeros(0, bool)] for _ in texts]
        for window, owner in enumerate(owners):
            position = np.arange(len(windows[window]))
            vectors[owner].append(found[window])
            special[owner].append((position < len(self._opening)) | (position >= len(position) - len(self._closing)))
        return [TokenVectors(np.concatenate(v), np.concatenate(s)) for v, s in zip(vectors, special, strict=True)]

    def _windows(self, texts: Sequence[str]) -> tuple[list[int], list[list[int]]]:
        """Every window's text number and token ids."""
        valid = [text.encode("utf-8", "replace").decode() for text in texts]  # The tokenizer rejects lone surrogates.
        owners, windows = [], []
        for owner, encoding in enumerate(self._tokenizer.encode_batch(valid, add_special_tokens=False)):
            ids = encoding.ids
            for start in range(0, len(ids), self._room):
                owners.append(owner)
                windows.append(self._opening + ids[start : start + self._room] + self._closing)
        return owners, windows

    def _run(self, windows: list[list[int]]) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each window's number, token vectors and pooled vector, longest window first."""
        order = sorted(range(len(windows)), key=lambda window: -len(windows[window]))
        done = 0
        while done < len(order):
            width = len(windows[order[done]])
            batch = order[done : done + max(1, _TOKENS_PER_BATCH // width)]
            ids = np.full((len(batch), width), self._pad_id, np.int64)
            mask = np.zeros_like(ids)
            for row, window in enumerate(batch):
                ids[row, : len(windows[window])] = windows[window]
                mask[row, : len(windows[window])] = 1
            tokens, pooled = self._network(ids, mask)
            for row, window in enumerate(batch):
                yield window, tokens[row, : len(windows[window])], pooled[row]
            done += len(batch)


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to length 1, so that dot products are cosines. A row of zeros stays as it is."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


@lru_cache(maxsize=2)
def load_encoder(name_or_folder: str = DEFAULT_ENCODER) -> TransformerEncoder:
    """Load an embedding from a folder, or by its Hugging Face name. A download happens once and is cached.

    An ONNX export (``onnx/model.onnx`` or ``model.onnx``, with ``tokenizer.json``) is mean-pooled by onnxruntime.
    Any other model, and any that declares its own pooling, needs the sentence-transformers extra.
    """
    name = str(name_or_folder).strip() or DEFAULT_ENCODER
    if (Path(name).is_absolute() or name.startswith((".", "~"))) and not os.path.isdir(os.path.expanduser(name)):
        raise EncoderUnavailable(f"There is no folder at {name}: check the embedding's path.")
    try:
        declares_pooling = name != DEFAULT_ENCODER and _find(name, "modules.json")
        if not declares_pooling and (network := _find(name, "onnx/model.onnx") or _find(name, "model.onnx")):
            return _load_onnx(name, network)
        if name != DEFAULT_ENCODER and find_spec("sentence_transformers"):
            return _load_sentence_transformer(name)
    except Exception as error:  # These libraries share no error type; several raise a bare Exception.
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")[:200]
        raise EncoderUnavailable(
            f"The embedding “{name}” could not be loaded ({cause}): check its name or folder, and the connection."
        ) from error
    if name == DEFAULT_ENCODER:
        raise EncoderUnavailable(
            f"The embedding “{name}” could not be downloaded: connect to huggingface.co once, or name a folder."
        )
    raise EncoderUnavailable(
        f"“{name}” is not an ONNX embedding that could be found: check the name, or for a sentence-transformers "
        "model run pip install 'triangle-similarity[sentence-transformers]'."
    )


def _find(name: str, filename: str) -> Path | None:
    """A file of the model, from its folder, the download cache or the hub."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder / filename if (folder / filename).is_file() else None

    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    if cached := try_to_load_from_cache(name, filename):
        return Path(cached) if isinstance(cached, str) else None
    try:
        return Path(hf_hub_download(name, filename))
    except EntryNotFoundError:
        return None


def _load_onnx(name: str, path: Path) -> TransformerEncoder:
    import onnxruntime
    from tokenizers import Tokenizer

    tokenizer_file, config_file = _find(name, "tokenizer.json"), _find(name, "config.json")
    if tokenizer_file is None:
        raise FileNotFoundError("it has no tokenizer.json")
    config = json.loads(config_file.read_bytes()) if config_file else {}
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Leave idle cores to the web server.
    session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    inputs = [needed.name for needed in session.get_inputs()]

    def network(ids: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        known = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        tokens = session.run(None, {needed: known[needed] for needed in inputs})[0]
        weights = (mask / mask.sum(axis=1, keepdims=True)).astype(np.float32)
        return tokens, np.einsum("bt,btd->bd", weights, tokens)

    window = config.get("max_position_embeddings", _LONGEST_WINDOW)
    tokenizer = Tokenizer.from_file(str(tokenizer_file))
    return TransformerEncoder(name, tokenizer, network, window, config.get("pad_token_id") or 0)


def _load_sentence_transformer(name: str) -> TransformerEncoder:
    import torch
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(str(Path(name).expanduser()) if name.startswith("~") else name).eval()

    def network(ids: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        features = {"input_ids": ids, "attention_mask": mask}
        with torch.inference_mode():
            found = model({key: torch.from_numpy(value).to(model.device) for key, value in features.items()})
        return found["token_embeddings"].float().cpu().numpy(), found["sentence_embedding"].float().cpu().numpy()

    tokenizer = model.tokenizer
    window = model.max_seq_length or _LONGEST_WINDOW
    return TransformerEncoder(name, tokenizer.backend_tokenizer, network, window, tokenizer.pad_token_id or 0)
