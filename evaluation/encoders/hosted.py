"""Embeddings from a service with OpenAI's interface: POST {"model", "input"} to .../embeddings."""

import json
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import urllib3

from evaluation.encoders.base import EncoderUnavailable, unit_rows
from evaluation.progress import Progress, quietly

_TEXTS_PER_REQUEST = 32  # The default limit of Text Embeddings Inference; the large services take more.
_CHARACTERS_PER_PIECE = 1500  # Within 512 tokens of English, the smallest common window.
_ATTEMPTS = 7
_FIRST_WAIT, _LONGEST_WAIT = 1.0, 600
_LARGEST_REPLY = 32 * 2**20
_WORTH_RETRYING = (408, 429, 500, 502, 503, 504)

_connections = urllib3.PoolManager()


@dataclass(frozen=True, kw_only=True)
class HostedEncoder:
    """The key is read from the environment for each request, and kept nowhere."""

    name: str
    endpoint: str
    key_variable: str
    prompt: str = ""

    def embed(self, texts: Sequence[str], progress: Progress = quietly) -> np.ndarray:
        """One unit-length row per text: the mean of its pieces, by their length. Some text must not be blank.

        Only work that reports its `progress` waits and tries again. Other work has a person waiting for it.
        """
        pieces = [
            (row, piece)
            for row, text in enumerate(texts)
            for start in range(0, len(text), _CHARACTERS_PER_PIECE)
            if (piece := text[start : start + _CHARACTERS_PER_PIECE].encode(errors="replace").decode().strip())
        ]
        found: list[np.ndarray] = []
        for start in range(0, len(pieces), _TEXTS_PER_REQUEST):
            progress("Embedding texts", start, len(pieces))
            batch = [f"{self.prompt.strip()} {text}".lstrip() for _, text in pieces[start : start + _TEXTS_PER_REQUEST]]
            found.extend(self._vectors(self._send(batch, progress), len(batch)))
        if len({len(vector) for vector in found}) != 1:
            raise self._failure("gave vectors of different sizes")
        vectors = np.zeros((len(texts), len(found[0])), np.float32)
        for (row, piece), vector in zip(pieces, found, strict=True):
            vectors[row] += len(piece) * vector
        return unit_rows(vectors)

    def _send(self, batch: list[str], progress: Progress) -> bytes:
        patient, key = progress is not quietly, os.environ.get(self.key_variable, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise self._failure(f"was not called, because {self.key_variable} holds characters that no key has")
        for attempt in range(_ATTEMPTS if patient else 1):
            wait = _FIRST_WAIT * 2**attempt
            try:
                status, asked_wait, body = self._post(batch, key, timeout=120 if patient else 10)
            except urllib3.exceptions.HTTPError:
                problem = "could not be reached"
            else:
                if status == 200:
                    return body
                if status not in _WORTH_RETRYING:
                    raise self._failure(self._objection(status, body, key))
                problem, wait = f"is busy or failing (HTTP {status})", wait if asked_wait is None else asked_wait
            if wait > _LONGEST_WAIT:
                raise self._failure(f"asks to be left alone for {wait / 60:,.0f} minutes")
            if not patient or attempt == _ATTEMPTS - 1:
                break
            deadline = time.monotonic() + wait
            while (left := deadline - time.monotonic()) > 0:
                progress(f"The embedding service {problem}; trying again", 0, 0)
                time.sleep(min(left, 1))
        raise self._failure(problem)

    def _post(self, batch: list[str], key: str, timeout: float) -> tuple[int, float | None, bytes]:
        """The status, the seconds of Retry-After, and the body. A redirect is not followed, or the key would be."""
        response = _connections.request(
            "POST",
            self.endpoint.rstrip("/").removesuffix("/embeddings") + "/embeddings",
            json={"model": self.name, "input": batch},
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=timeout,
            retries=False,
            redirect=False,
            preload_content=False,
        )
        with response:
            body = response.read(_LARGEST_REPLY)
        try:
            return response.status, urllib3.Retry().get_retry_after(response), body
        except urllib3.exceptions.InvalidHeader:
            return response.status, None, body

    def _objection(self, status: int, body: bytes, key: str) -> str:
        if status in (401, 403):
            # Not the service's own words, which often quote part of the key.
            return f"refused the key in {self.key_variable}" if key else f"needs a key: set {self.key_variable}"
        words = body[:2000].decode(errors="replace").split()
        stretches = {key[start : start + 4] for start in range(max(1, len(key) - 3))} - {""}
        said = " ".join("…" if any(stretch in word for stretch in stretches) else word for word in words)
        return f"refused the request (HTTP {status}: {said[:200] or 'no reason given'})"

    def _vectors(self, body: bytes, count: int) -> np.ndarray:
        try:
            items: list[Any] = sorted(json.loads(body)["data"], key=lambda item: item.get("index", 0))
            vectors = np.array([item["embedding"] for item in items], np.float32)
        except (ValueError, TypeError, KeyError, AttributeError):
            vectors = np.empty(0, np.float32)
        if vectors.ndim != 2 or len(vectors) != count or not vectors.size or not np.isfinite(vectors).all():
            raise self._failure("did not reply with one vector for each text")
        return unit_rows(vectors)

    def _failure(self, what: str) -> EncoderUnavailable:
        return EncoderUnavailable(
            f"The embedding service at {self.endpoint} {what}. Mend that, or try later: training resumes."
        )
