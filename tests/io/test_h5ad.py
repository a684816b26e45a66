import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from bfviz import InputError, load
from tests.io.study import H5AD
from tests.io.write_h5ad import simulate, write

LAYOUTS = {"csr_gzip": 8, "csc_lzf": 8, "anndata_0_7": 3, "anndata_0_6": 3}  # and how many columns of obs each has


def assert_holds(path, matrix, obs):
    data = load(path)
    assert data.annotations == list(obs.columns)
    found, expected = data.frame.rename_axis(None), load(matrix.join(obs)).frame
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_index_type=False)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_what_was_written(layout):
    matrix, obs = simulate()
    assert_holds(H5AD / f"{layout}.h5ad", matrix, obs.iloc[:, : LAYOUTS[layout]])


def test_what_the_installed_anndata_writes(tmp_path):
    write(tmp_path / "a.h5ad", *simulate(3000, 30))
    assert_holds(tmp_path / "a.h5ad", *simulate(3000, 30))


@pytest.mark.parametrize("part", ["indices", "indptr"])
def test_sparse_positions_outside_the_matrix_are_refused(saved, part):
    right = getattr(sparse.csr_matrix(simulate()[0]), part)
    wrong = np.where(np.arange(len(right)) == 3, 2**30, right).astype(right.dtype)
    with pytest.raises(InputError, match="damaged"):
        load(saved((H5AD / "anndata_0_6.h5ad").read_bytes().replace(right.tobytes(), wrong.tobytes()), "a.h5ad"))


def test_a_crash_of_the_library_is_a_message(monkeypatch):
    run = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda line, **how: run([*line[:3], "import os; os.abort()"], **how))
    with pytest.raises(InputError, match="genes.h5ad.*damaged.*crashed"):
        load(H5AD / "genes.h5ad")


def test_without_h5py_the_message_names_it(monkeypatch):
    monkeypatch.setattr("bfviz.io.single_cell.find_spec", lambda name: None)
    with pytest.raises(InputError, match="needs h5py"):
        load(H5AD / "genes.h5ad")


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=3)  # each starts a process
@given(seed=st.integers(0, 2**32))
def test_a_damaged_file_loads_or_is_refused(tmp_path_factory, layout, seed):
    rng, content = np.random.default_rng(seed), np.fromfile(H5AD / f"{layout}.h5ad", np.uint8)
    content[rng.choice(np.flatnonzero(content)[8:], 3) + rng.integers(-3, 1, 3)] = rng.integers(256, size=3)
    content.tofile(path := tmp_path_factory.getbasetemp() / "damaged.h5ad")
    try:
        assert len(load(path).frame) <= 60
    except InputError as error:
        assert str(error).endswith(".")
