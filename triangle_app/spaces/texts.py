"""Articles as the models read them."""

import hashlib
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, MutableMapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from django.conf import settings
from django.db.models.functions import Left

from evaluation.errors import Refusal
from evaluation.spaces.languages import OPENING, Text, language_of
from triangle_app.corpora.models import Corpus, Revision
from triangle_app.corpora.selectors import current_revisions
from triangle_app.database import KEYS_PER_QUERY, batches


def article_text(title: str, text: str, language: str = "") -> str:
    """Models read what evaluators see: the title, then the body."""
    whole = text if text.startswith(title) else f"{title}\n\n{text}"
    return Text.of(whole, language) if language else whole


def text_of(revision: Revision) -> str:
    return article_text(revision.title, revision.text, revision.language)


def languages_of(revision_ids: Iterable[int]) -> list[str]:
    """Each revision's language: its file's, or else as detected. Empty where that is unclear."""
    return [language_of(text) for text in read_openings(revision_ids, OPENING)]


def read_openings(revision_ids: Iterable[int], length: int) -> list[str]:
    """The start of each text, to about this many characters."""
    return list(read_texts(revision_ids, Left("body__text", length)))


def read_texts(revision_ids: Iterable[int], body: Left | str = "body__text") -> Iterator[str]:
    """In the order given. Short queries by key keep memory flat, where one sorted query would copy every text."""
    for batch in batches(map(int, revision_ids), KEYS_PER_QUERY):
        rows = Revision.objects.filter(pk__in=batch).values_list("pk", "title", body, "language")
        texts = {pk: article_text(*fields) for pk, *fields in rows}
        if len(texts) < len(set(batch)):
            raise Refusal("The corpus, or some of its articles, was deleted while it was being read. Start again.")
        yield from (texts[pk] for pk in batch)


@dataclass(frozen=True)
class TrainingSet:
    """A corpus at one version. The fingerprint is the same wherever the same articles were imported in that order."""

    corpus: Corpus
    revision_ids: np.ndarray  # Ascending.
    fingerprint: str

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        rows = current_revisions(corpus).order_by("pk").values_list("pk", "article_id", "title", "digest")
        fingerprint, ids = hashlib.sha256(), []
        for pk, article_id, title, digest in rows.iterator(chunk_size=5000):
            ids.append(pk)
            fingerprint.update(f"{article_id}\0{title}\0{digest}\0".encode())
        return cls(corpus, np.array(ids, dtype=np.int64), fingerprint.hexdigest())

    def read(self) -> Iterator[str]:
        return read_texts(self.revision_ids)


def _counts_folder(corpus_id: int) -> Path:
    return settings.TRIANGLE_HOME / "cache" / "counts" / str(corpus_id)


def embeddings_folder(corpus_id: int) -> Path:
    return settings.TRIANGLE_HOME / "cache" / "embeddings" / str(corpus_id)


def clear_caches(corpus_id: int) -> None:
    for folder in (_counts_folder(corpus_id), embeddings_folder(corpus_id)):
        shutil.rmtree(folder, ignore_errors=True)


class CountsCache(MutableMapping[str, dict[str, np.ndarray]]):
    """Word counts on this machine's disk, for the latest version of a corpus that was trained on."""

    def __init__(self, articles: TrainingSet) -> None:
        self.folder = _counts_folder(articles.corpus.pk)
        self.prefix = f"{articles.corpus.version}-{articles.fingerprint[:24]}-"

    def _path(self, key: str) -> Path:
        return self.folder / f"{self.prefix}{key}.npz"

    def __getitem__(self, key: str) -> dict[str, np.ndarray]:
        try:
            with self._path(key).open("rb") as file, np.load(file, allow_pickle=False) as saved:
                return dict(saved)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            raise KeyError(key) from None

    def __setitem__(self, key: str, arrays: dict[str, np.ndarray]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        for path in self.folder.iterdir():
            if not path.name.startswith(self.prefix):
                path.unlink(missing_ok=True)
        # Another training, of a later version, may clear the draft away before it is put in place.
        with suppress(FileNotFoundError), tempfile.NamedTemporaryFile(dir=self.folder, prefix=self.prefix) as draft:
            np.savez(draft, allow_pickle=False, **arrays)
            draft.flush()
            os.replace(draft.name, self._path(key))

    def __delitem__(self, key: str) -> None:
        self._path(key).unlink()

    def __iter__(self) -> Iterator[str]:
        return (path.stem.removeprefix(self.prefix) for path in self.folder.glob(f"{self.prefix}*.npz"))

    def __len__(self) -> int:
        return sum(1 for _ in self)
