"""New samples as users give them, and what names each one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bfviz.data import Dataset, Prepared
from bfviz.io.orientation import names_samples

MOST_CARRIED = 10  # Of the columns that the network does not use, up to this many go along with the predictions.


def as_dataset(rows: Any, data: Prepared) -> Dataset:
    """From a path, a frame, a list of records, or one sample as a mapping or a Series."""
    if isinstance(rows, Dataset):
        return rows
    if isinstance(rows, pd.Series) or isinstance(rows, Mapping) and all(map(pd.api.types.is_scalar, rows.values())):
        rows = [rows]
    if isinstance(rows, list | Mapping | np.ndarray):
        rows = pd.DataFrame(rows)
    return data.read_new(rows)


def row_numbers(rows: Dataset) -> np.ndarray:
    """Where each sample stands under its file's header, from 1. Blank rows count."""
    return np.arange(1, len(rows.frame) + 1) if rows.row_numbers is None else rows.row_numbers


def index_of(rows: Dataset) -> pd.Index:
    """A frame's own index. For a file, its column of identifiers wherever that stands, or else its rows from 0."""
    if not (rows.name and isinstance(rows.frame.index, pd.RangeIndex)):
        return rows.frame.index
    for name in filter(names_samples, rows.frame.columns):
        return pd.Index(_as_written(rows.frame[name]))
    return pd.Index(row_numbers(rows) - 1)


def identifiers(rows: Dataset, data: Prepared) -> pd.DataFrame:
    """Each sample's name or number as Sample, and the other columns that could tell whose row it is."""
    frame = rows.frame
    used = {name.casefold() for name in (*data.names, *data.adjusted_for, *rows.alleles)}
    carried = [name for name in frame.columns if names_samples(name) or name.casefold() not in used]
    if len(carried) > MOST_CARRIED:
        by_promise = sorted(carried, key=lambda name: (not names_samples(name), frame[name].dtype.kind == "f"))
        carried = [name for name in by_promise[:MOST_CARRIED] if names_samples(name) or frame[name].dtype.kind != "f"]
    names = row_numbers(rows) if isinstance(frame.index, pd.RangeIndex) else frame.index.to_numpy()
    columns = [pd.Series(names, name="Sample"), *(_as_written(frame[name]).reset_index(drop=True) for name in carried)]
    return pd.concat(columns, axis=1)


def _as_written(cells: pd.Series) -> pd.Series:
    """Whole numbers stay whole, even beside a missing cell."""
    return cells.convert_dtypes() if cells.dtype.kind == "f" else cells
