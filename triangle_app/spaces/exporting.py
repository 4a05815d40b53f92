"""A model's vectors as a file that `model import` reads back."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from evaluation.distances import Vectors, is_sparse
from evaluation.errors import Refusal
from triangle_app.corpora.selectors import current_revisions
from triangle_app.files.writing import csv_chunks
from triangle_app.spaces.models import Space
from triangle_app.spaces.vectors import place_missing, usable, vectors_of

# Beyond half a gigabyte of mostly zeros, sparse vectors are written as they are.
MOST_DENSE_VALUES = 2**27
_MOST_CSV_COLUMNS = 16_000
_BLOCK_VALUES = 2**20


@dataclass(frozen=True)
class VectorExport:
    """Today's articles, without those that have no usable vector: read back, they would all look identical."""

    ids: list[str]
    vectors: Vectors
    left_out: int

    @classmethod
    def of(cls, space: Space) -> Self:
        """It first stores the vectors of any articles that are still waiting for theirs."""
        if space.is_blend:
            raise Refusal(f"“{space.name}” is a blend, which has distances but no vectors. Export its parts instead.")
        article_ids = dict(current_revisions(space.corpus).order_by("pk").values_list("pk", "article_id"))
        revisions = np.fromiter(article_ids, dtype=np.int64)
        place_missing(space, revisions)
        kept = revisions[usable(space, revisions)]
        return cls([article_ids[pk] for pk in kept.tolist()], vectors_of(space, kept), len(revisions) - len(kept))

    def csv(self) -> Iterator[bytes]:
        width = self.vectors.shape[1]
        if width > _MOST_CSV_COLUMNS:
            raise Refusal(f"These vectors have {width:,} columns, too many for a spreadsheet. Export them as .npz.")
        numbers = (row.tolist() for block in _dense_blocks(self.vectors) for row in block)
        rows = ([article, *row] for article, row in zip(self.ids, numbers, strict=True))
        return csv_chunks(["id", *(f"v{column + 1}" for column in range(width))], rows)

    def npz(self) -> Iterator[bytes]:
        """Streamed, so that neither the archive nor a dense form of sparse vectors is ever held whole."""
        vectors, arrays = self.vectors, {"ids": np.array(self.ids, dtype=str)}
        if is_sparse(vectors) and vectors.shape[0] * vectors.shape[1] > MOST_DENSE_VALUES:
            arrays |= {name: np.asarray(getattr(vectors, name)) for name in ("data", "indices", "indptr", "shape")}
            arrays["format"] = np.array([b"csr"])
        else:
            arrays["vectors"] = vectors
        pipe = _Pipe()
        compression = zipfile.ZIP_DEFLATED if is_sparse(vectors) else zipfile.ZIP_STORED
        with zipfile.ZipFile(pipe, "w", compression, compresslevel=1) as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    header = {"descr": array.dtype.str, "fortran_order": False, "shape": tuple(map(int, array.shape))}
                    np.lib.format.write_array_header_1_0(member, header)
                    for block in _dense_blocks(array):
                        member.write(block.tobytes())
                        yield pipe.drain()
        yield pipe.drain()


def _dense_blocks(array: Vectors) -> Iterator[np.ndarray]:
    step = max(1, _BLOCK_VALUES // (array.shape[1] if array.ndim == 2 else 1))
    for start in range(0, array.shape[0], step):
        block = array[start : start + step]
        yield block.toarray() if is_sparse(block) else block


class _Pipe(io.RawIOBase):
    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: Any) -> int:
        self._written += data
        return len(data)

    def drain(self) -> bytes:
        written, self._written = self._written, bytearray()
        return bytes(written)
