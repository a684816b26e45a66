import gzip

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from bfviz import InputError, load
from bfviz.data import main_file
from bfviz.notes import findings

COUNTS = pd.DataFrame(
    np.random.default_rng(0).poisson(0.7, (9, 5)), [f"ACGT{i}-1" for i in range(9)], ["CD3E", "LYZ", "B2M", "X", "Y"]
)


def write_folder(folder, prefix="", genes="features", turned=False):
    io.mmwrite(folder / "plain.mtx", sparse.coo_matrix(COUNTS if turned else COUNTS.T))
    texts = {
        "matrix.mtx": (folder / "plain.mtx").read_text(),
        "barcodes.tsv": "\n".join(COUNTS.index) + "\n",
        f"{genes}.tsv": "".join(f"ENSG{i}\t{name}\tGene Expression\n" for i, name in enumerate(COUNTS.columns)),
    }
    (folder / "plain.mtx").unlink()
    for name, text in texts.items():
        (folder / f"{prefix}{name}.gz").write_bytes(gzip.compress(text.encode()))


def assert_counts(data):
    pd.testing.assert_frame_equal(data.frame, COUNTS, check_dtype=False)
    assert data.expression and not findings(data.notes)


@pytest.mark.parametrize("how", [{}, {"prefix": "GSM1_a_", "genes": "genes"}, {"turned": True}])
def test_a_folder_or_its_files_together(tmp_path, how):
    write_folder(tmp_path, **how)
    assert_counts(load(tmp_path))
    main, annotations = main_file(list(tmp_path.iterdir()))
    assert_counts(load(main, annotations=annotations))


def test_files_of_other_runs_are_not_mixed_in(tmp_path):
    write_folder(tmp_path, "a_")
    write_folder(tmp_path, "b_")
    with pytest.raises(InputError, match="several matrices"):
        load(tmp_path)
    (tmp_path / "a_barcodes.tsv.gz").write_text("AAAA-1\n")
    assert_counts(load(tmp_path / "b_matrix.mtx.gz"))
    with pytest.raises(InputError, match="9 cells.*names 1"):
        load(tmp_path / "a_matrix.mtx.gz")


@pytest.mark.slow
def test_a_matrix_without_names_says_which_way_it_was_read(tmp_path, saved):
    io.mmwrite(path := tmp_path / "a.mtx", sparse.coo_matrix(COUNTS.T))
    data = load(path)
    np.testing.assert_array_equal(data.frame, COUNTS)
    assert load(path, **findings(data.notes)[-1].options).frame.shape == (5, 9)
    for damaged in (path.read_bytes()[:-20], gzip.compress(path.read_bytes())[:-20]):
        with pytest.raises(InputError, match="truncated"):
            load(saved(damaged, "b.mtx"))


@pytest.mark.slow
def test_a_matrix_that_was_edited_by_hand(saved):
    text = "%%MatrixMarket matrix coordinate integer general\r\n2 3 2\r\n1 1 4\r\n2 3 1.5 "
    assert load(saved(text, "a.mtx")).frame.to_numpy().tolist() == [[4, 0], [0, 0], [0, 1.5]]
    with pytest.raises(InputError, match="damaged"):
        load(saved(text + "\0\n", "a.mtx"))


@pytest.mark.parametrize("group, names", [("matrix", "features/name"), ("GRCh38", "gene_names")])
def test_hdf5_from_either_cell_ranger(tmp_path, group, names):
    matrix = sparse.csc_matrix(COUNTS.T)
    parts = {part: getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")}
    parts |= {"barcodes": np.array(COUNTS.index, "S"), names: np.array(COUNTS.columns, "S")}
    with pytest.importorskip("h5py").File(tmp_path / "a.h5", "w") as file:
        for name, values in parts.items():
            file[f"{group}/{name}"] = values
    assert_counts(load(tmp_path / "a.h5"))
