"""A model's files: plain arrays and one JSON document, which never change once its row exists."""

import json
import os
import secrets
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal

import numpy as np
from django.conf import settings
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage

from evaluation.distances import Points, Vectors, is_sparse
from evaluation.errors import Refusal
from evaluation.recommending.keys import Keys
from triangle_app.spaces.models import Space
from triangle_app.storage import delete_stored, local_path, stored_keys

if TYPE_CHECKING:
    from evaluation.spaces.training import TrainedModel

ROOT = "models"
_SPARSE_PARTS = ("data", "indices", "indptr")
_OPEN_AT_ONCE = 8


@dataclass(frozen=True)
class Matrix:
    """The vectors that a model was made with, memory-mapped, so that all processes share one copy."""

    revision_ids: np.ndarray  # Ascending; one for each row.
    points: Points
    empty: np.ndarray

    def rows_of(self, revision_ids: np.ndarray) -> np.ndarray:
        """Each revision's row, or -1."""
        return self._keys.rows_of(revision_ids)

    @cached_property
    def _keys(self) -> Keys:
        return Keys(self.revision_ids)


def new_folder(ticket: str) -> str:
    """Named for the request that fills it, so that what a killed attempt left can be recognised."""
    return f"{ROOT}/{secrets.token_hex(8)}-{ticket}".rstrip("-")


def ticket_of(folder: str) -> str:
    return folder.partition("-")[2]


def save_model(folder: str, record: dict[str, Any], matrix: Matrix, model_arrays: Mapping[str, np.ndarray]) -> None:
    points = matrix.points
    arrays = {"revision_ids": matrix.revision_ids, "empty": matrix.empty, **_plain("vectors", points.vectors)}
    if points.table is not points.vectors:
        arrays |= _plain("table", points.table)
    arrays |= {f"model.{name}": array for name, array in model_arrays.items()}
    for name, array in arrays.items():
        with tempfile.TemporaryFile(dir=settings.TRIANGLE_HOME) as draft:
            np.save(draft, array, allow_pickle=False)
            keep(f"{folder}/{name}.npy", draft)
    keep(f"{folder}/model.json", ContentFile(json.dumps(record | {"arrays": list(arrays)}).encode()))


def _plain(name: str, vectors: Vectors) -> dict[str, np.ndarray]:
    if is_sparse(vectors):
        return {f"{name}.{part}": getattr(vectors, part) for part in _SPARSE_PARTS}
    return {name: vectors}


def keep(key: str, content: IO[bytes]) -> None:
    default_storage.save(key, File(content))
    if isinstance(default_storage, FileSystemStorage):
        # The row that points here will survive a power cut, so the file must too.
        with local_path(key).open("rb") as saved:
            os.fsync(saved.fileno())


def cache_folder(folder: str) -> Path:
    """Where this machine keeps what it has fetched or worked out for a model."""
    return settings.TRIANGLE_HOME / "cache" / folder


def delete_folder(folder: str) -> None:
    shutil.rmtree(cache_folder(folder), ignore_errors=True)
    for key in stored_keys(folder):
        delete_stored(key)
    if isinstance(default_storage, FileSystemStorage):
        with suppress(OSError):
            local_path(folder).rmdir()


def stored_folders() -> list[str]:
    try:
        return [f"{ROOT}/{name}" for name in default_storage.listdir(ROOT)[0]]
    except FileNotFoundError:
        return []


def trained_matrix(space: Space) -> Matrix:
    """Not for blends. Unless a matrix is small, ranking reads only its `points.table`."""
    return _open_matrix(_vector_folder(space))


def trained_model(space: Space) -> "TrainedModel | None":
    """What places text; None for imported vectors and blends."""
    return None if space.is_imported or space.is_blend else _open_model(_vector_folder(space))


def _vector_folder(space: Space) -> str:
    if space.is_lists:
        raise Refusal(f"“{space.name}” is imported lists, which have no vectors. Choose another model.")
    return space.folder


@lru_cache(maxsize=_OPEN_AT_ONCE)
def _open_matrix(folder: str) -> Matrix:
    record, arrays = _open(folder, "r")

    def vectors(name: str, layout: str) -> Vectors:
        if f"{name}.data" not in arrays:
            return arrays.get(name)
        from scipy import sparse

        parts = tuple(arrays[f"{name}.{part}"] for part in _SPARSE_PARTS)
        return getattr(sparse, layout)(parts, shape=(record["articles"], record["dimensions"]))

    distance, epsilon = record["settings"]["distance"], record["settings"]["epsilon"]
    points = Points(vectors("vectors", "csr_array"), distance, epsilon, table=vectors("table", "csc_array"))
    return Matrix(arrays["revision_ids"], points, arrays["empty"])


@lru_cache(maxsize=_OPEN_AT_ONCE)
def _open_model(folder: str) -> "TrainedModel":
    from evaluation.spaces.training import load_space

    # Copy-on-write: numba would compile its kernels a second time for read-only arrays.
    record, arrays = _open(folder, "c")
    own = {name.removeprefix("model."): array for name, array in arrays.items() if name.startswith("model.")}
    return load_space(record, own)


def _open(folder: str, mode: Literal["r", "c"]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    try:
        record = json.loads(local_path(f"{folder}/model.json").read_bytes())
        paths = {name: local_path(f"{folder}/{name}.npy") for name in record["arrays"]}
        return record, {name: np.asarray(np.load(path, mode, allow_pickle=False)) for name, path in paths.items()}
    except (FileNotFoundError, ValueError, EOFError) as error:
        raise Refusal(
            f"The model's files in “{folder}” are missing or damaged. Restore a backup, or train the model again."
        ) from error
