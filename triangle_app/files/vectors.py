"""Vectors made elsewhere: a NumPy .npz, or any table of ids and numbers."""

import math
import re
import unicodedata
import zipfile
import zlib
from array import array
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from evaluation.errors import Refusal
from triangle_app.files import limits
from triangle_app.files.options import Upload, shortened
from triangle_app.files.reading import read_records
from triangle_app.files.records import Column, Record
from triangle_app.files.sources import ZIP_MAGIC, damaged, file_source, open_archive
from triangle_app.files.values import as_id, clean_text

VECTOR_COLUMNS = (
    Column("id", ("ids", "article", "article id", "doc id", "key", "column 1")),
    Column("vector", ("vectors", "embedding", "embeddings", "values"), required=False),
)
_SPARSE_ARRAYS = ("data", "indices", "indptr", "shape")


def read_vectors(upload: Upload) -> tuple[list[str], Any]:
    """Distinct ids, and a row of finite floats for each.

    The rows are a dense array, unless an .npz holds those of a CSR matrix, as `scipy.sparse.save_npz` names them.
    """
    source = file_source(upload.path, upload.name)
    head = source.head(6)
    if head == b"\x93NUMPY":
        raise Refusal(f"{source.name} holds no ids; save both with numpy.savez(path, ids=ids, vectors=vectors).")
    is_npz = False
    if head[:4] in ZIP_MAGIC:
        with open_archive(source.name, upload.path, source.size) as archive:
            is_npz = any(member.endswith(".npy") for member in archive.namelist())
    elif source.suffix == ".npz":
        raise Refusal(f"{source.name} is not an .npz file; save it with numpy.savez(path, ids=ids, vectors=vectors).")
    ids, vectors = _read_npz(upload.path, source.name) if is_npz else _read_table(upload, source.name)
    _check(source.name, ids, vectors)
    return ids, vectors


def _read_npz(path: Path, name: str) -> tuple[list[str], Any]:
    with zipfile.ZipFile(path) as archive:
        held = [member.removesuffix(".npy") for member in archive.namelist()]
        is_sparse = "vectors" not in held and set(_SPARSE_ARRAYS) <= set(held)
        if "ids" not in held or not (is_sparse or "vectors" in held):
            raise Refusal(f"{name} holds {shortened(', '.join(held))}; it needs the arrays “ids” and “vectors”.")
        ids = _load_array(archive, name, "ids")
        if ids.ndim != 1:
            raise Refusal(f"“ids” in {name} has the shape {ids.shape}; save a flat list of ids.")
        vectors = _load_sparse(archive, name) if is_sparse else _load_array(archive, name, "vectors")
    if vectors.dtype.kind not in "fiub":
        raise Refusal(f"“vectors” in {name} does not hold real numbers; save it as floats.")
    if vectors.dtype not in (np.float32, np.float64):
        vectors = vectors.astype(np.float32 if vectors.dtype.itemsize <= 2 else np.float64)
    texts = (value.decode(errors="replace") if isinstance(value, bytes) else as_id(value) for value in ids.tolist())
    return [clean_text(text) for text in texts], vectors


def _load_array(archive: zipfile.ZipFile, name: str, key: str) -> np.ndarray:
    npy = np.lib.format
    try:
        with archive.open(f"{key}.npy") as member:
            read_header = npy.read_array_header_1_0 if npy.read_magic(member) == (1, 0) else npy.read_array_header_2_0
            shape, _, dtype = read_header(member)
            if dtype.hasobject:
                kind = "str" if key == "ids" else "float"
                raise Refusal(
                    f"“{key}” in {name} holds Python objects, which are never loaded because they can run code; "
                    f"save it as numpy.array({key}, dtype={kind})."
                )
            # NumPy sets aside what the header claims before it reads anything.
            if math.prod(shape) * max(dtype.itemsize, 1) > archive.getinfo(f"{key}.npy").file_size:
                raise damaged(name)
            member.seek(0)
            return npy.read_array(member, allow_pickle=False)
    except Refusal:
        raise
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise damaged(name) from error


def _load_sparse(archive: zipfile.ZipFile, name: str) -> Any:
    from scipy.sparse import csr_array

    data, indices, indptr, shape = (_load_array(archive, name, key) for key in _SPARSE_ARRAYS)
    try:
        if "format.npy" in archive.namelist() and _load_array(archive, name, "format").astype(str) != "csr":
            raise ValueError("another format")
        vectors = csr_array((data, indices, indptr), shape=tuple(shape))
        vectors.check_format()
    except (ValueError, TypeError) as error:
        raise Refusal(f"The sparse arrays in {name} are not a valid CSR matrix; save matrix.tocsr().") from error
    if vectors.shape[-1] > limits.MAX_SPARSE_COLUMNS:
        raise Refusal(
            f"{name} claims {vectors.shape[-1]:,} columns, and the limit is {limits.MAX_SPARSE_COLUMNS:,}; "
            "drop the columns that no article uses."
        )
    vectors.sum_duplicates()
    return vectors


def _read_table(upload: Upload, name: str) -> tuple[list[str], np.ndarray]:
    ids: list[str] = []
    numbers = array("d")
    keys: list[str] = []
    width = 0
    for record in read_records(upload, VECTOR_COLUMNS):
        if not ids:  # Spreadsheets leave empty columns at the end, and pandas an unnamed index at the start.
            keys = [key for key, cell in record.extra.items() if key != "column 1" and (cell != "" or " " not in key)]
        row = _numbers(record, keys)
        width = width or len(row)
        if len(row) != width:
            raise Refusal(
                f"{record.file}, row {record.number}, has {len(row)} numbers where the first row has {width}; "
                "give every article the same number."
            )
        ids.append(as_id(record.values["id"]))
        numbers.extend(row)
    return ids, np.frombuffer(numbers, dtype=np.float64).reshape(len(ids), width)


def _numbers(record: Record, keys: list[str]) -> list[float]:
    if "vector" in record.values:
        cells = record.values["vector"]
        if not isinstance(cells, list):
            cells = re.findall(r"[^\s,;\[\]()]+", str(cells))
        keys = ["vector"] * len(cells)
    else:
        cells = [record.extra.get(key, "") for key in keys]
    with suppress(ValueError, TypeError, OverflowError):
        return list(map(float, cells))
    texts = [unicodedata.normalize("NFKC", str(cell)).replace("−", "-") for cell in cells]
    # 1,234 may be a thousand, so commas are decimal only in a row where one of them can be nothing else.
    if any(re.fullmatch(r"-?(0,\d+|\d+,(\d{1,2}|\d{4,}))([eE][-+]?\d+)?", text) for text in texts):
        texts = [text.replace(",", ".") for text in texts]
    return [_number(record, key, text) for key, text in zip(keys, texts, strict=True)]


def _number(record: Record, column: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise Refusal(
            f"{record.file}, row {record.number}, column “{column}”, holds “{shortened(text)}” where a number "
            "like 0.25 is needed; mend the cell, or remove the column if it is no part of the vector."
        ) from None


def _check(name: str, ids: list[str], vectors: Any) -> None:
    if vectors.ndim != 2 or 0 in vectors.shape:
        raise Refusal(f"The vectors in {name} have the shape {vectors.shape}; give one row of numbers per article.")
    if len(ids) != vectors.shape[0]:
        raise Refusal(f"{name} has {len(ids):,} ids but {vectors.shape[0]:,} vectors; give one id per vector.")
    if "" in ids:
        raise Refusal(f"Vector {ids.index('') + 1} in {name} has no id; give each the id of its article.")
    if len(set(ids)) < len(ids):
        repeated = Counter(ids).most_common(1)[0][0]
        raise Refusal(f"{name} has more than one vector for “{shortened(repeated)}”; keep one.")
    if isinstance(vectors, np.ndarray):
        bad_rows = np.flatnonzero(~np.isfinite(vectors).all(axis=1))
    else:
        bad_rows = np.searchsorted(vectors.indptr, np.flatnonzero(~np.isfinite(vectors.data)), side="right") - 1
    if len(bad_rows):
        raise Refusal(f"The vector for “{shortened(ids[bad_rows[0]])}” in {name} holds NaN or infinity; mend it.")
