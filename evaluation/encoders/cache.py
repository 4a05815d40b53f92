"""Embedded texts kept on disk, so that a training resumes after a failure and a retraining embeds only what is new."""

import hashlib
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evaluation.encoders.base import TextEncoder
from evaluation.progress import Progress, quietly


@dataclass(frozen=True)
class CachedEncoder:
    """The file must belong to this encoder and the way that it reads."""

    encoder: TextEncoder
    path: Path

    @property
    def name(self) -> str:
        return self.encoder.name

    def embed(self, texts: Sequence[str], progress: Progress = quietly) -> np.ndarray:
        keys = [hashlib.sha256(text.encode(errors="replace")).digest()[:16] for text in texts]
        known = self._read(keys)
        if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            new = dict(zip(missing, self.encoder.embed(list(missing.values()), progress), strict=True))
            self._write(new)
            known |= new
        return np.array([known[key] for key in keys])

    def _read(self, keys: list[bytes]) -> dict[bytes, np.ndarray]:
        try:
            with closing(self._connect()) as database:
                rows = [database.execute("SELECT * FROM vectors WHERE key = ?", [key]).fetchone() for key in keys]
        except sqlite3.DatabaseError:  # A damaged cache is only a lost one.
            self.path.unlink(missing_ok=True)
            return {}
        return {key: np.frombuffer(vector, "<f4") for key, vector in filter(None, rows)}

    def _write(self, vectors: dict[bytes, np.ndarray]) -> None:
        rows = [(key, vector.astype("<f4").tobytes()) for key, vector in vectors.items()]
        with suppress(sqlite3.DatabaseError), closing(self._connect()) as database, database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(self.path, timeout=60)
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
        return database
