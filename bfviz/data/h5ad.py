"""AnnData's h5ad files, in each layout that anndata has written: the matrix X, with obs as annotations."""

import warnings
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bfviz.data import limits
from bfviz.data.annotations import with_annotations
from bfviz.data.cleaning import clean
from bfviz.data.dataset import Dataset
from bfviz.data.files import reading
from bfviz.errors import InputError

if TYPE_CHECKING:
    from bfviz.data.hdf5 import File


def read_h5ad(path: Path, missing: Collection[str], notes: list[str]) -> Dataset:
    from bfviz.data.hdf5 import File  # loads pyfive

    # pyfive meets damage with every kind of error.
    with reading(path, "h5ad", Exception), warnings.catch_warnings(action="ignore"), path.open("rb") as stream:
        file = File(stream)
        if "X" not in file or file["X"].attrs.get("encoding-type") == "null":
            raise InputError(f"{path.name} has no matrix X. Save the AnnData with the layer you want as X.")
        values = _matrix(file, file["X"])
        cells, genes = _table(file, "obs", len(values)), _table(file, "var", values.shape[1], names_only=True)
    notes.append("Read the matrix X, and no other layer.")
    frame = clean(pd.DataFrame(values, cells.index, genes.index, copy=False), missing, notes)
    return with_annotations(Dataset(frame, notes, expression=True), clean(cells, missing, notes))


def _matrix(file: "File", matrix: Any) -> np.ndarray:
    about = matrix.attrs
    dense = hasattr(matrix, "shape")
    rows, columns = map(int, matrix.shape if dense else about.get("shape", about.get("h5sparse_shape")))
    limits.check_shape(rows, columns)
    if dense:
        return _numbers(file, matrix)
    from scipy import sparse

    form = {"csr": sparse.csr_array, "csc": sparse.csc_array}[
        _text(about.get("encoding-type", about.get("h5sparse_format")))[:3]
    ]
    values = form(tuple(_numbers(file, matrix[part]) for part in ("data", "indices", "indptr")), (rows, columns))
    values.check_format()  # scipy would write wherever the indices point
    if (np.diff(values.indptr) < 0).any():
        raise ValueError("the rows of X overlap")
    return values.toarray()


def _numbers(file: "File", dataset: Any) -> np.ndarray:
    values = file.array(dataset)
    if values.dtype.kind not in "iuf":
        raise ValueError(f"{dataset.name} holds no numbers")
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def _table(file: "File", name: str, rows: int, names_only: bool = False) -> pd.DataFrame:
    """obs or var."""
    if name not in file:
        return pd.DataFrame(index=np.arange(rows).astype(str))
    table = file[name]
    if hasattr(table, "shape"):  # before anndata 0.7: records, whose categories are in uns
        records, uns = file.array(table), file.get("uns", {})
        index, *titles = records.dtype.names or ()
        columns = {title: _cells(records[title]) for title in (index, *titles)}
        for title in titles:
            if f"{title}_categories" in uns:
                columns[title] = pd.Categorical.from_codes(columns[title], _column(file, uns[f"{title}_categories"]))
    else:
        index = _text(table.attrs["_index"])
        order = table.attrs["column-order"]
        titles = [_text(title) for title in np.ravel(order)] if np.size(order) and not names_only else []
        columns = {title: _column(file, table[title]) for title in (index, *titles)}
        for title in titles:
            if "categories" in table[title].attrs:  # anndata 0.7
                levels = table["__categories"][title]
                columns[title] = _categorical(columns[title], _column(file, levels), levels)
    if any(len(cells) != rows for cells in columns.values()):
        raise ValueError(f"{name} does not match X")
    names = pd.Index(np.asarray(columns[index], object), name=None if index in ("_index", "index") else index)
    return pd.DataFrame({title: columns[title] for title in titles}, names)


def _column(file: "File", item: Any) -> Any:
    if hasattr(item, "shape"):
        return _cells(np.atleast_1d(file.array(item)))
    if "codes" in item:
        return _categorical(_numbers(file, item["codes"]), _column(file, item["categories"]), item)
    return pd.Series(_column(file, item["values"])).mask(file.array(item["mask"]) != 0).to_numpy()


def _categorical(codes: np.ndarray, levels: np.ndarray, item: Any) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, levels, bool(item.attrs.get("ordered", False)))


def _cells(values: np.ndarray) -> np.ndarray:
    if values.ndim != 1 or values.dtype.kind not in "iufOS":
        raise ValueError("a column holds neither numbers nor text")
    if values.dtype.kind in "OS":
        return np.array([*map(_text, values.tolist())], object)
    truths = "TRUE" in dict(values.dtype.metadata or {}).get("enum", ())
    return values.astype(bool if truths else values.dtype.newbyteorder("="))


def _text(value: str | bytes) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else value
