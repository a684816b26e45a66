import struct

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from bfviz import InputError, load
from tests.formats.study import H5AD
from tests.formats.write_h5ad import simulate, write

LAYOUTS = {"csr_gzip": 8, "csc_lzf": 8, "anndata_0_7": 3, "anndata_0_6": 3}  # and how many columns of obs each has


def assert_holds(path, matrix, obs):
    data = load(path)
    assert data.annotations == list(obs.columns)
    pd.testing.assert_frame_equal(data.frame, load(matrix.join(obs)).frame, check_dtype=False, check_index_type=False)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_what_was_written(layout):
    matrix, obs = simulate()
    assert_holds(H5AD / f"{layout}.h5ad", matrix, obs.iloc[:, : LAYOUTS[layout]])


@pytest.mark.parametrize("compression", [None, "gzip", "lzf"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_what_the_installed_anndata_writes(tmp_path, form, compression):
    pytest.importorskip("anndata")
    write(tmp_path / "a.h5ad", *simulate(3000, 30), form, compression)
    assert_holds(tmp_path / "a.h5ad", *simulate(3000, 30))


def test_a_layout_that_cannot_be_read_is_not_called_damaged():
    with pytest.raises(InputError, match="libver.*default options"):
        load(H5AD / "latest.h5ad")


@pytest.mark.parametrize("part", ["indices", "indptr"])
def test_sparse_positions_outside_the_matrix_are_refused(saved, part):
    right = getattr(sparse.csr_matrix(simulate()[0]), part)
    wrong = np.where(np.arange(len(right)) == 3, 2**30, right).astype(right.dtype)
    with pytest.raises(InputError, match="damaged"):
        load(saved((H5AD / "anndata_0_6.h5ad").read_bytes().replace(right.tobytes(), wrong.tobytes()), "a.h5ad"))


def test_an_attribute_that_claims_billions_of_names_is_refused(saved):
    whole = (H5AD / "csr_gzip.h5ad").read_bytes()
    place = whole.index(struct.pack("<QQ", 8, 8), whole.index(b"column-order"))
    with pytest.raises(InputError, match="longer than its space"):
        load(saved(whole[:place] + struct.pack("<Q", 2**31) + whole[place + 8 :], "a.h5ad"))


def test_a_matrix_that_claims_millions_of_chunks_is_refused(saved):
    whole = (H5AD / "anndata_0_7.h5ad").read_bytes()
    with pytest.raises(InputError, match="lacks some of its chunks"):
        load(saved(whole.replace(struct.pack("<QQ", 60, 5), struct.pack("<QQ", 5_000_000, 40)), "a.h5ad"))


@pytest.mark.parametrize("layout", LAYOUTS)
@given(seed=st.integers(0, 2**32))
def test_a_damaged_file_loads_or_is_refused(tmp_path_factory, layout, seed):
    rng, content = np.random.default_rng(seed), np.fromfile(H5AD / f"{layout}.h5ad", np.uint8)
    content[rng.choice(np.flatnonzero(content)[8:], 3) + rng.integers(-3, 1, 3)] = rng.integers(256, size=3)
    content.tofile(path := tmp_path_factory.getbasetemp() / "damaged.h5ad")
    try:
        assert len(load(path).frame) <= 60
    except InputError as error:
        assert str(error).endswith(".")
