"""Files that hold a plain table, which may be data or annotations."""

import os
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from bfviz.errors import InputError
from bfviz.io import (
    arff,
    labelled,
    r_objects,
    sheets,
)
from bfviz.io.dataset import Dataset
from bfviz.io.delimited import read_table
from bfviz.io.files import read_lines
from bfviz.io.options import ReadOptions
from bfviz.notes import Note

Source: TypeAlias = str | os.PathLike | pd.DataFrame

TABLE_READERS = {
    "sheet": sheets.read_sheet,
    "parquet": sheets.read_parquet,
    "r": r_objects.read_r,
    "arff": arff.read_arff,
}


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"The data must be a file's path or a pandas DataFrame, and not {type(path).__name__}.")
    return Path(path).expanduser()


def plain_table(path: Path, kind: str, options: ReadOptions, notes: list[Note]) -> Dataset:
    """A table as the file has it, whichever way round that is."""
    if kind in labelled.PROGRAMS:
        return labelled.read_labelled(path, kind, options, notes)
    if kind in TABLE_READERS:
        return TABLE_READERS[kind](path, options, notes)
    return read_table(read_lines(path), options, notes)
