"""A matrix of samples by genes as a Dataset. A large sparse one stays sparse, in pandas' sparse columns."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bfviz.io import limits
from bfviz.io.cleaning import are_absent, clean, number_of, titled
from bfviz.io.dataset import Dataset
from bfviz.notes import Note

MOST_DENSE = 20_000_000  # values, up to which a sparse matrix is simply filled in


def from_matrix(
    matrix: Any, samples: Collection, genes: Collection, missing: Collection[str], notes: list[Note]
) -> Dataset:
    """`matrix` is a NumPy array or a SciPy sparse array, with a row for each sample. It may be overwritten."""
    if matrix.shape != (len(samples), len(genes)):
        raise ValueError(f"{len(samples):,} samples and {len(genes):,} genes are named, for a matrix of {matrix.shape}")
    index = samples if isinstance(samples, pd.Index) else pd.Index(samples)
    sparse = not isinstance(matrix, np.ndarray)
    if sparse and len(samples) * len(genes) > MOST_DENSE and 0 not in map(number_of, missing):
        return Dataset(titled(_sparse_frame(matrix, index, missing), genes), notes, expression=True)
    limits.check_shape(*matrix.shape)
    frame = pd.DataFrame(matrix.toarray() if sparse else matrix, index, genes, copy=False)
    return Dataset(clean(frame, missing, notes), notes, expression=True)


def compressed(layout: str, values: np.ndarray, indices: np.ndarray, starts: np.ndarray, shape: Sequence[int]) -> Any:
    """A checked sparse array, from the parts of the layout "csr" or "csc"."""
    from scipy import sparse

    limits.check_sparse(int(shape[0]), int(shape[1]), len(values))
    build = sparse.csr_matrix if layout.startswith("csr") else sparse.csc_matrix
    matrix = build((as_floats(values), indices, starts), shape=tuple(map(int, shape)))
    matrix.check_format()  # SciPy would write wherever the indices point
    if (np.diff(matrix.indptr) < 0).any():
        raise ValueError("the rows of the matrix overlap")
    return matrix


def as_floats(values: np.ndarray) -> np.ndarray:
    """In the machine's byte order, and in four bytes each where that loses nothing."""
    if values.dtype.kind not in "fiub":
        raise ValueError("the matrix does not hold real numbers")
    if values.dtype.kind == "f":
        return values.astype(np.float32 if values.itemsize <= 4 else float, copy=False)
    small = max(int(values.max(initial=0)), -int(values.min(initial=0))) < 2**24
    return values.astype(np.float32 if small else float)


def sparse_columns(frame: pd.DataFrame) -> np.ndarray:
    """Which columns hold numbers and do not store their zeros."""
    return np.array(
        [isinstance(dtype, pd.SparseDtype) and dtype.kind in "fiu" and dtype.fill_value == 0 for dtype in frame.dtypes],
        bool,
    )


def _sparse_frame(matrix: Any, index: pd.Index, missing: Collection[str]) -> pd.DataFrame:
    matrix = matrix.tocsc()
    matrix.sum_duplicates()
    matrix.data[are_absent(matrix.data, missing)] = np.nan
    frame = pd.DataFrame.sparse.from_spmatrix(matrix, index)
    if frame.dtypes.iloc[0].fill_value != 0:  # From pandas 3 on, what is not stored is taken to be missing.
        for _, column in frame.items():
            column.array.fill_value = 0
    return frame
