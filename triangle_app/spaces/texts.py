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

from evaluation.errors import Refusal
from triangle_app.corpora.models import Corpus, Revision
from triangle_app.corpora.selectors import current_revisions
from triangle_app.database import batches

IDS_PER_QUERY = 900


def article_text(title: str, text: str) -> str:
    """Models read what evaluators see: the title, then the body."""
    return text if text.startswith(title) else f"{title}\n\n{text}"


def read_texts(revision_ids: Iterable[int]) -> Iterator[str]:
    """In the order given. Short queries by key keep memory flat, where one sorted query would copy every text."""
    for batch in batches(revision_ids, IDS_PER_QUERY):
        rows = Revision.objects.filter(pk__in=batch).values_list("pk", "title", "body__text")
        texts = {pk: article_text(title, text) for pk, title, text in rows}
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
        return read_texts(map(int, self.revision_ids))


def _counts_folder(corpus_id: int) -> Path:
    return settings.TRIANGLE_HOME / "cache" / "counts" / str(corpus_id)


def forget_counts(corpus_id: int) -> None:
    shutil.rmtree(_counts_folder(corpus_id), ignore_errors=True)


class CountsCache(MutableMapping[str, dict[str, np.ndarray]]):
    """Word counts on this machine's disk, for the latest version of a corpus that was trained on."""

    def __init__(self, snapshot: TrainingSet) -> None:
        self.folder = _counts_folder(snapshot.corpus.pk)
        self.prefix = f"{snapshot.corpus.version}-{snapshot.fingerprint[:24]}-"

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
