import io
import zipfile

import numpy as np
import pytest
from scipy.sparse import csr_array

from evaluation.errors import Refusal
from triangle_app.files.options import Upload
from triangle_app.files.vectors import read_vectors

IDS, VECTORS = ["a", "7"], np.array([[0.5, 1.125], [0, -2]])


def npz(**arrays):
    content = io.BytesIO()
    np.savez(content, **arrays)
    return content.getvalue()


SAME_VECTORS = {
    "plain.npz": npz(ids=IDS, vectors=VECTORS),
    "bytes.npz": npz(ids=np.array(IDS, "S"), vectors=VECTORS.astype(np.float16)),
    "columns.csv": "id,x,y\na,0.5,1.125\n7,0,-2\n",
    "data-frame.csv": ",0,1\na,0.5,1.125\n7,0,-2\n",
    "indexed-frame.csv": ",id,0,1\n0,a,0.5,1.125\n1,7,0,-2\n",
    "no-header.csv": "a,0.5,1.125\n7,0,-2\n",
    "decimal-comma.csv": "ID;x;y;\na;0,5;1,125;\n7;0;−2;\n",
    "one-cell.csv": 'id,embedding\na,"[0.5, 1.125]"\n7,[ 0. -2.]\n',
    "lines.jsonl": '{"id": "a", "vector": [0.5, 1.125]}\n{"id": 7, "vector": [0, -2]}\n',
}


@pytest.mark.parametrize("name", SAME_VECTORS)
def test_every_way_of_saving_gives_the_same_vectors(saved, name):
    ids, vectors = read_vectors(Upload.at(saved(name, SAME_VECTORS[name])))
    assert (ids, vectors.tolist()) == (IDS, VECTORS.tolist())


def test_a_sparse_matrix_stays_sparse(saved):
    matrix = csr_array(VECTORS)
    content = npz(ids=IDS, data=matrix.data, indices=matrix.indices, indptr=matrix.indptr, shape=matrix.shape)
    assert read_vectors(Upload.at(saved("sparse.npz", content)))[1].toarray().tolist() == VECTORS.tolist()


def overstated():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in ("ids.npy", "vectors.npy"):
            with archive.open(name, "w") as member:
                header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
                np.lib.format.write_array_header_1_0(member, header)
    return content.getvalue()


WRONG = {
    "never loaded": ("v.npz", npz(ids=np.array(IDS, object), vectors=VECTORS)),
    "needs the arrays": ("v.npz", npz(names=IDS, vectors=VECTORS)),
    "1 ids but 2 vectors": ("v.npz", npz(ids=["a"], vectors=VECTORS)),
    "more than one vector for “a”": ("v.npz", npz(ids=["a", "a"], vectors=VECTORS)),
    "“7” .* NaN": ("v.npz", npz(ids=IDS, vectors=[[1], [np.nan]])),
    "one row of numbers": ("v.npz", npz(ids=IDS, vectors=[1, 2])),
    "valid CSR": ("v.npz", npz(ids=IDS, data=[1.0], indices=[9], indptr=[0, 1, 1], shape=[2, 2])),
    "claims 2,000,000,000 columns": (
        "v.npz",
        npz(ids=IDS, data=[1.0], indices=[0], indptr=[0, 1, 1], shape=[2, 2 * 10**9]),
    ),
    "damaged": ("v.npz", overstated()),
    "not an .npz": ("v.npz", b"hello"),
    "row 3, column “y”": ("v.csv", "id,x,y\na,1,2\nb,1,n/a\n"),
    "1,125": ("v.csv", "id;x\na;1,125\n"),
    "has 1 numbers": ("v.jsonl", '{"id": "a", "vector": [1, 2]}\n{"id": "b", "vector": [1]}'),
}


@pytest.mark.parametrize("cause", WRONG)
def test_wrong_vectors_are_refused_with_the_cause(saved, cause):
    with pytest.raises(Refusal, match=cause):
        read_vectors(Upload.at(saved(*WRONG[cause])))
