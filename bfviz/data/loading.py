"""`bfviz.load`: from a file of any supported format to a Dataset."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

import pandas as pd

from bfviz.data import limits
from bfviz.data.cleaning import MISSING, clean, is_number, text_of, unique_names
from bfviz.data.dataset import Dataset, counted
from bfviz.data.delimited import read_table
from bfviz.data.files import read_lines
from bfviz.data.frequencies import expand, find_counts
from bfviz.data.orientation import orient
from bfviz.errors import InputError

Source = str | os.PathLike | pd.DataFrame


def load(
    path: Source,
    *,
    samples: str | None = None,
    annotations: Source | None = None,
    counts: str | None = None,
    missing_values: Iterable[str | float] | str | None = None,
) -> Dataset:
    notes: list[str] = []
    missing = MISSING
    if isinstance(path, pd.DataFrame):
        data = Dataset(clean(path, missing, notes), notes)
    else:
        data = orient(read_table(read_lines(Path(path)), missing, notes), samples, notes)
        data.name = Path(path).name
    data.frame.columns = unique_names(data.frame.columns, notes)
    if counts := counts or find_counts(data.frame, notes):
        data.frame = expand(data.frame, counts, notes)
    return data
