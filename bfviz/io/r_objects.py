"""R's .rds and .rda files: data frames, matrices and sparse matrices."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bfviz.errors import InputError
from bfviz.io import limits
from bfviz.io.cleaning import text_of
from bfviz.io.dataset import Dataset, listed
from bfviz.io.declared import Declared
from bfviz.io.files import contents, reading
from bfviz.io.labelled import with_labels
from bfviz.io.matrices import compressed, from_matrix
from bfviz.io.options import ReadOptions
from bfviz.notes import Note

Attributes = Mapping[str, Any]
_SECONDS = {"Date": 86_400, "POSIXct": 1}  # in the unit of each of R's times


class _Labelled(NamedTuple):
    """A column that the package haven read from SPSS, Stata or SAS."""

    values: np.ndarray
    declared: Declared


class _Table(NamedTuple):
    frame: pd.DataFrame  # with any row names as its first column
    stated: dict[str, Declared]


class _Sparse(NamedTuple):
    """A dgCMatrix."""

    matrix: Any
    names: list  # of its rows and columns


def read_r(path: Path, options: ReadOptions, notes: list[Note]) -> Dataset:
    """The object that the option `sheet` names, or the largest table. Only a sparse matrix comes oriented."""
    import rdata

    constructors: dict[Any, Any] = {
        "data.frame": _data_frame,
        "factor": _factor,
        "ordered": _factor,
        "haven_labelled": _labelled,
        "dgCMatrix": _sparse,
        **dict.fromkeys(_SECONDS, _times),
    }
    content = contents(path)
    # rdata raises all kinds of error on a damaged file, and warns of each class that it returns as plain values.
    with reading(path, "an R file", Exception), warnings.catch_warnings(action="ignore"):
        parsed = rdata.parser.parse_data(content, extension=".rda" if content.startswith(b"RD") else ".rds")
        found = rdata.conversion.convert(parsed, constructors, default_encoding="utf_8")
        objects = found if isinstance(found, dict) else {path.stem: found}
        tables = {str(name): table for name, value in objects.items() if (table := _as_table(value)) is not None}
    if not tables:
        raise InputError(
            f"{path.name} holds no data frame or matrix. In R, take the table out of the object, as GetAssayData does "
            "for Seurat and assay for Bioconductor, and save that with saveRDS."
        )
    if options.sheet is not None and options.sheet not in tables:
        raise InputError(f"{path.name} has no table {options.sheet!r}. Its tables are {listed(tables, 10)}.")
    name = options.sheet or max(tables, key=lambda name: np.prod(tables[name][0].shape, dtype=float))
    if len(tables) > 1 and not options.sheet:
        other = {"sheet": next(each for each in tables if each != name)}
        fact = f"Read {name}, the largest of the tables {listed(tables)}."
        notes.append(Note("sheet", fact, purpose="To read another", options=other))
    if isinstance(table := tables[name], _Sparse):
        return _from_sparse(table, options, notes)
    limits.check_shape(*table.frame.shape)
    return with_labels(table.frame, table.stated, options, notes)


def _as_table(value: Any) -> _Table | _Sparse | None:
    if isinstance(value, _Table | _Sparse):
        return value
    if getattr(value, "ndim", 0) != 2:
        return None
    names = [value.coords.get(axis) for axis in value.dims] if hasattr(value, "dims") else [None, None]
    values = _plain(getattr(value, "values", value))
    columns = [f"V{i + 1}" for i in range(values.shape[1])] if names[1] is None else map(text_of, names[1].values)
    return _Table(_with_row_names(pd.DataFrame(values, columns=list(columns)), names[0]), {})


def _from_sparse(table: _Sparse, options: ReadOptions, notes: list[Note]) -> Dataset:
    """Genes are the rows, as Seurat and Bioconductor have them."""
    samples = options.samples or "columns"
    matrix, (cells, genes) = (table.matrix.T, table.names[::-1]) if samples == "columns" else table
    cells = pd.RangeIndex(matrix.shape[0]) if cells is None else cells
    genes = [f"V{i + 1}" for i in range(matrix.shape[1])] if genes is None else genes
    data = from_matrix(matrix, cells, genes, options.missing, notes)
    data.samples = samples
    return data


def _data_frame(columns: Any, attributes: Attributes) -> _Table:
    if len(columns) != len(attributes["names"]):
        raise InputError("The data frame has several columns of one name. Rename them in R, as make.unique does.")
    stated = {str(name): each.declared for name, each in columns.items() if isinstance(each, _Labelled)}
    cells = {}
    for name, each in columns.items():
        values = each.values if isinstance(each, _Labelled) else each
        if isinstance(values, pd.Categorical | pd.Index):
            cells[str(name)] = values
        elif getattr(values, "ndim", 0) == 0:  # a list, or a table within the table
            raise InputError(f"The column {name} holds a list. Remove or unnest it in R.")
        else:  # A column may be a matrix, as what scale() returns is.
            parts = _plain(getattr(values, "values", values)).reshape(len(values), -1).T
            cells |= {f"{name}.{i}" if len(parts) > 1 else str(name): part for i, part in enumerate(parts, 1)}
    return _Table(_with_row_names(pd.DataFrame(cells), attributes["row.names"]), stated)


def _with_row_names(frame: pd.DataFrame, names: Any) -> pd.DataFrame:
    if names is not None and (names := np.asarray(names)).dtype.kind in "OU":  # and not R's own row numbers
        frame.insert(0, "", names.astype(object), allow_duplicates=True)
    return frame


def _plain(values: np.ndarray) -> np.ndarray:
    """With NaN for R's NA, and TRUE and FALSE as they are read from text."""
    absent = np.ma.getmaskarray(values)
    values = np.ma.getdata(values)
    if values.dtype.kind == "f":  # R's NA is a signalling NaN, of which NumPy would warn at every use.
        absent = absent | np.isnan(values)
    if values.dtype.kind in "bU":
        values = values.astype(object)
    return np.where(absent, np.nan, values) if absent.any() else values


def _factor(codes: np.ndarray, attributes: Attributes) -> pd.Categorical:
    levels = pd.Series(attributes["levels"], dtype=object)  # NA can be one of them.
    cells = levels.reindex(np.ma.filled(codes, 0) - 1)
    return pd.Categorical(cells, levels.dropna(), ordered="ordered" in attributes["class"])


def _times(values: np.ndarray, attributes: Attributes) -> pd.Index:
    seconds = next(_SECONDS[name] for name in attributes["class"] if name in _SECONDS)
    return pd.to_datetime(_plain(values).astype(float) * seconds, unit="s", errors="coerce")


def _labelled(values: np.ndarray, attributes: Attributes) -> _Labelled:
    values, named = _plain(values), attributes.get("labels")
    labels = (
        {} if named is None else dict(zip(named.values.tolist(), named[named.dims[0]].values.tolist(), strict=True))
    )
    codes, bounds = list(attributes.get("na_values", ())), attributes.get("na_range")
    absent = np.isin(values, codes) | (False if bounds is None else (bounds[0] <= values) & (values <= bounds[1]))
    missing = (*map(text_of, codes), *([] if bounds is None else [" to ".join(map(text_of, bounds))]))
    label = text_of(next(iter(attributes.get("label", ())), ""))
    return _Labelled(np.where(absent, np.nan, values), Declared(label=label, value_labels=labels, missing=missing))


def _sparse(slots: Any, attributes: Attributes) -> _Sparse:
    names = slots.Dimnames
    matrix = compressed("csc", np.array(slots.x), np.array(slots.i), np.array(slots.p), slots.Dim)
    return _Sparse(matrix, list(names.values() if isinstance(names, dict) else names))
